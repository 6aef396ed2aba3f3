"""Messages, SPAKE2+, certificates and fabric IDs, against the library of matter.js."""

from operator import itemgetter
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.matter.security import x509
from hubemu.matter.security.certificates import FABRIC_ID, NODE_ID, Certificate
from hubemu.matter.security.chain import Member, verify_chain, verify_root
from hubemu.matter.security.keys import PrivateKey
from hubemu.matter.security.spake2p import Prover, Verifier, make_verifier
from hubemu.matter.transport.message import (
    FROM_INITIATOR,
    RELIABLE,
    decode_body,
    decode_header,
    encode_body,
    encode_header,
)
from tests.emulator.matter.secure.support import SUBJECT, Authority, reissue
from tests.interop import peers

pytestmark = pytest.mark.interop

FABRIC, NODE, CATS = 0xFAB0_0000_0000_001D, 0xDEDE_DEDE_0001_0001, (0xABCD_0002, 0x0001_0001)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    peers.require(peers.NODE_MODULES / "@matter/main")
    script = peers.ROOT / "tests/interop/matter/ask_secure.mjs"
    folder = tmp_path_factory.mktemp("matter-js")
    with peers.conversation(peers.NODE, script, peers.NODE_MODULES, folder) as ask:
        yield lambda *question: from_json(ask(*map(to_json, question)))


def to_json(value):
    if isinstance(value, dict):
        return {key: to_json(each) for key, each in value.items()}
    return {"hex": value.hex()} if isinstance(value, bytes) else value


def from_json(value):
    if isinstance(value, list):
        return [from_json(each) for each in value]
    if isinstance(value, dict) and "hex" in value:
        return bytes.fromhex(value["hex"])
    if isinstance(value, dict):
        return {key: from_json(each) for key, each in value.items()}
    return value


def unsigned(bits):
    return st.integers(0, 2**bits - 1)


HEADERS = st.fixed_dictionaries(
    {
        "sessionId": st.integers(1, 0xFFFF),
        "messageId": unsigned(32),
        "sourceNodeId": st.none() | unsigned(64),
        "destNodeId": st.none() | unsigned(64),
    }
)


def protocol_headers(protocol_bits):
    return st.fixed_dictionaries(
        {
            "isInitiatorMessage": st.booleans(),
            "requiresAck": st.booleans(),
            "exchangeId": unsigned(16),
            "ackedMessageId": st.none() | unsigned(32),
            "protocolId": unsigned(protocol_bits),
            "messageType": unsigned(8),
        }
    )


header_fields = itemgetter("sessionId", "messageId", "sourceNodeId", "destNodeId")
protocol_fields = itemgetter("exchangeId", "ackedMessageId", "protocolId", "messageType")


def flags_of(header):
    return header["isInitiatorMessage"] * FROM_INITIATOR | header["requiresAck"] * RELIABLE


@given(HEADERS, protocol_headers(16), st.binary(max_size=8))
def test_it_reads_our_messages(ask, header, inner, payload):
    body = encode_body(flags_of(inner), *protocol_fields(inner), payload)
    read = ask("decode", encode_header(*header_fields(header)) + body)
    assert {key: read["packetHeader"].get(key) for key in header} == header
    assert {key: read["payloadHeader"].get(key) for key in inner} == inner
    assert read["payload"] == payload


@given(HEADERS, protocol_headers(16) | protocol_headers(31), st.binary(max_size=8))
def test_we_read_its_messages(ask, header, inner, payload):
    datagram = ask("encode", header, inner, payload)
    *fields, size = decode_header(datagram)
    assert tuple(fields) == header_fields(header)
    flags, exchange_id, ack, message = decode_body(datagram[size:])
    assert flags & (FROM_INITIATOR | RELIABLE) == flags_of(inner)
    assert [exchange_id, ack, *message] == [*protocol_fields(inner), payload]


@settings(max_examples=10)
@given(st.integers(1, 99_999_998), st.binary(min_size=16, max_size=32), st.integers(1000, 1500))
def test_spake2p_agrees_in_both_roles(ask, passcode, salt, iterations):
    random, context = Random(passcode), bytes(range(32))
    secrets = passcode, {"salt": salt, "iterations": iterations}, context

    prover = Prover(passcode, salt, iterations, random)
    share, *agreement, stored = ask("check", *secrets, prover.share)
    assert list(prover.agree(context, share)) == agreement
    assert make_verifier(passcode, salt, iterations) == stored

    verifier = Verifier(stored, random)
    share, *agreement = ask("prove", *secrets, verifier.share)
    assert list(verifier.agree(context, share)) == agreement


@pytest.mark.parametrize("intermediate", [False, True])
def test_it_trusts_our_certificates(ask, intermediate):
    fabric = Authority().fabric(NODE, FABRIC, CATS, intermediate)
    assert ask("verify", fabric.noc, fabric.icac, fabric.rcac) == Certificate(fabric.noc).to_der()


@pytest.mark.parametrize("tag", [*range(1, 17), *range(0x81, 0x90)])
def test_each_standard_attribute_has_the_same_der(ask, tag):
    authority = Authority()
    subject = [(FABRIC_ID, FABRIC), (tag, "AB"), (NODE_ID, NODE)]
    noc = reissue(authority.fabric(NODE).noc, authority.key, {SUBJECT: subject})
    assert ask("verify", noc, None, authority.rcac) == Certificate(noc).to_der()


@pytest.mark.parametrize("intermediate", [False, True])
def test_we_trust_what_it_issues_for_our_request(ask, intermediate):
    key = PrivateKey.generate(Random(0))
    noc, icac, rcac = ask("issue", x509.make_csr(key), FABRIC, NODE, CATS, intermediate)
    assert bool(icac) == intermediate
    assert verify_root(rcac) in rcac
    assert verify_chain(noc, icac, rcac) == Member(key.public, FABRIC, NODE, CATS)


def test_we_accept_its_request(ask):
    csr, public = ask("request")
    assert x509.check_csr(csr) == public


def test_a_fabric_has_the_same_derived_ids(ask):
    fabric, random = Authority().fabric(1, FABRIC), bytes(range(32))
    derived = ask("derive", fabric.rcac, fabric.noc, fabric.epoch_key, random, NODE)
    assert derived == [fabric.compressed_id, fabric.ipk, fabric.destination_id(random, NODE)]
    assert fabric.instance_name(NODE) == derived[0].hex().upper() + "-DEDEDEDE00010001"
