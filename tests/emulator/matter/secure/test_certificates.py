"""`cryptography.x509` is the independent check of the DER that we build."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509 as independent
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.matter.errors import MatterError
from hubemu.matter.security import der, x509
from hubemu.matter.security.certificates import (
    CAT,
    FABRIC_ID,
    ICAC_ID,
    NODE_ID,
    RCAC_ID,
    Certificate,
    CertificateError,
)
from hubemu.matter.security.chain import BadNodeId, Member, verify_chain, verify_root
from hubemu_firmware import tlv

from .support import EXTENSIONS, ISSUER, SUBJECT, Authority, reissue

AUTHORITY = Authority()
FABRIC = AUTHORITY.fabric(5, cats=[0xABCD0002])
DEEP = AUTHORITY.fabric(5, intermediate=True)
NOT_BEFORE, NOT_AFTER = 4, 5
CONSTRAINTS, USAGES, PURPOSES, KEY_ID, ISSUER_KEY_ID, FUTURE = range(1, 7)
IDS = [(NODE_ID, 5), (FABRIC_ID, 0xFAB)]


def loaded(certificate):
    return independent.load_der_x509_certificate(Certificate(certificate).to_der())


def noc_with(fields=(), extensions=()):
    return reissue(FABRIC.noc, AUTHORITY.key, fields, extensions)


def unknown_extension(critical):
    value = der.element(der.OCTET_STRING, der.integer(7))
    return der.sequence(der.oid("2.999.70000"), der.TRUE if critical else b"", value)


def test_our_chain_is_valid_x509():
    root, intermediate, node = map(loaded, [DEEP.rcac, DEEP.icac, DEEP.noc])
    root.verify_directly_issued_by(root)
    intermediate.verify_directly_issued_by(root)
    node.verify_directly_issued_by(intermediate)
    assert node.not_valid_before_utc == datetime(2021, 1, 1, tzinfo=UTC)
    assert node.not_valid_after_utc.year == 9999
    assert [(each.oid.dotted_string, each.value) for each in loaded(FABRIC.noc).subject] == [
        ("1.3.6.1.4.1.37244.1.1", "0000000000000005"),
        ("1.3.6.1.4.1.37244.1.5", "0000000000000FAB"),
        ("1.3.6.1.4.1.37244.1.6", "ABCD0002"),
    ]


@settings(max_examples=40)
@given(
    st.integers(1, 2**32 - 1),
    st.sampled_from([0x01, 0x60, 0x61, 0x90, 0x110]),
    st.lists(st.integers(1, 6), min_size=1, max_size=6, unique=True),
    st.none() | st.integers(0, 255),
)
def test_dates_and_extensions_are_rebuilt_as_x509_has_them(date, usages, purposes, path_length):
    constraints = {1: True} if path_length is None else {1: True, 2: path_length}
    extensions = {CONSTRAINTS: constraints, USAGES: usages, PURPOSES: purposes}
    read = loaded(noc_with({NOT_AFTER: date}, extensions | {FUTURE: unknown_extension(False)}))
    assert read.not_valid_after_utc == datetime(2000, 1, 1, tzinfo=UTC) + timedelta(seconds=date)
    names = "SERVER_AUTH CLIENT_AUTH CODE_SIGNING EMAIL_PROTECTION TIME_STAMPING OCSP_SIGNING"
    oids = [getattr(independent.ExtendedKeyUsageOID, name) for name in names.split()]
    assert [each.value for each in read.extensions][:3] == [
        independent.BasicConstraints(True, path_length),
        independent.KeyUsage(*(bool(usages >> bit & 1) for bit in range(9))),
        independent.ExtendedKeyUsage([oids[purpose - 1] for purpose in purposes]),
    ]
    assert read.extensions[-1].oid.dotted_string == "2.999.70000"


def test_a_good_chain_says_who_the_node_is():
    assert verify_root(FABRIC.rcac) == AUTHORITY.key.public
    member = Member(FABRIC.key.public, 0xFAB, 5, (0xABCD0002,))
    assert verify_chain(FABRIC.noc, None, FABRIC.rcac) == member
    assert verify_chain(noc_with({NOT_BEFORE: 1, NOT_AFTER: 2}), b"", FABRIC.rcac) == member


@pytest.mark.parametrize(
    ("fields", "extensions", "complaint"),
    [
        ({SUBJECT: IDS[1:]}, {}, "sort of subject"),
        ({SUBJECT: [*IDS, (NODE_ID, 6)]}, {}, "sort of subject"),
        ({SUBJECT: [*IDS, (ICAC_ID, 6)]}, {}, "sort of subject"),
        ({SUBJECT: IDS[:1]}, {}, "fabric ID"),
        ({SUBJECT: [IDS[0], (FABRIC_ID, 0)]}, {}, "fabric ID"),
        ({SUBJECT: [*IDS, (CAT, 0x10000)]}, {}, "tags"),
        ({SUBJECT: [*IDS, (CAT, 0x10001), (CAT, 0x10002)]}, {}, "tags"),
        ({SUBJECT: [*IDS, (CAT, 1 << 32)]}, {}, "invalid attribute"),
        ({SUBJECT: [*IDS, (0x90, "text")]}, {}, "invalid attribute"),
        ({SUBJECT: [*IDS, *[(1, "name")] * 4]}, {}, "1 to 5"),
        ({SUBJECT: [*IDS, (1, "long" * 50)]}, {}, "400 bytes"),
        ({ISSUER: [(RCAC_ID, 2)]}, {}, "another issuer"),
        ({2: 2}, {}, "field 2"),
        ({}, {ISSUER_KEY_ID: bytes(20)}, "another issuer"),
        ({}, {KEY_ID: None}, "field 4"),
        ({}, {CONSTRAINTS: {1: True}}, "key usage"),
        ({}, {CONSTRAINTS: {1: False, 2: 0}}, "key usage"),
        ({}, {USAGES: 0x10}, "key usage"),
        ({}, {USAGES: 0x21}, "key usage"),
        ({}, {PURPOSES: [1]}, "key usage"),
        ({}, {PURPOSES: [1, 2, 7]}, "purpose"),
        ({}, {FUTURE: unknown_extension(True)}, "critical"),
    ],
)
def test_a_node_certificate_must_keep_the_rules(fields, extensions, complaint):
    with pytest.raises(CertificateError, match=complaint):
        verify_chain(noc_with(fields, extensions), None, FABRIC.rcac)


@pytest.mark.parametrize("node_id", [0, 0xFFFF_FFF0_0000_0000])
def test_a_node_id_must_be_operational(node_id):
    with pytest.raises(BadNodeId):
        verify_chain(AUTHORITY.fabric(node_id).noc, None, FABRIC.rcac)


@pytest.mark.parametrize(
    ("subject", "extensions", "complaint"),
    [
        ([(NODE_ID, 1)], {}, "sort of subject"),
        ([(CAT, 0x10001)], {}, "sort of subject"),
        ([(FABRIC_ID, 0)], {}, "fabric ID"),
        ([], {CONSTRAINTS: {1: False}}, "key usage"),
        ([], {USAGES: 0x20}, "key usage"),
        ([], {PURPOSES: [1]}, "key usage"),
        ([], {ISSUER_KEY_ID: bytes(20)}, "another issuer"),
    ],
)
def test_an_authority_must_keep_the_rules(subject, extensions, complaint):
    name = [(RCAC_ID, 1), *subject]
    with pytest.raises(CertificateError, match=f"root.*{complaint}"):
        verify_root(reissue(DEEP.rcac, AUTHORITY.key, {SUBJECT: name, ISSUER: name}, extensions))
    icac = reissue(DEEP.icac, AUTHORITY.key, {SUBJECT: [(ICAC_ID, 7), *subject]}, extensions)
    with pytest.raises(CertificateError, match=f"intermediate.*{complaint}"):
        verify_chain(DEEP.noc, icac, DEEP.rcac)


def test_the_links_of_a_chain_must_fit():
    with pytest.raises(CertificateError, match="another issuer"):
        verify_chain(DEEP.noc, None, DEEP.rcac)
    with pytest.raises(CertificateError, match="wrong signature"):
        verify_chain(DEEP.noc, reissue(DEEP.icac, AUTHORITY.intermediate_key), DEEP.rcac)

    childless = reissue(DEEP.rcac, AUTHORITY.key, (), {CONSTRAINTS: {1: True, 2: 0}})
    with pytest.raises(CertificateError, match="allows no intermediate"):
        verify_chain(DEEP.noc, DEEP.icac, childless)

    name = [(RCAC_ID, 1), (FABRIC_ID, 0xBAD)]
    narrow = reissue(FABRIC.rcac, AUTHORITY.key, {SUBJECT: name, ISSUER: name})
    with pytest.raises(CertificateError, match="different fabrics"):
        verify_chain(noc_with({ISSUER: name}), None, narrow)


def test_no_changed_byte_gets_through():
    for position in range(len(FABRIC.noc)):
        changed = bytearray(FABRIC.noc)
        changed[position] ^= 1
        with pytest.raises(CertificateError):
            verify_chain(bytes(changed), None, FABRIC.rcac)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 2**64 - 1) | st.binary() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.integers(0, 3), inner),
    max_leaves=3,
)


@given(st.sampled_from([ISSUER, SUBJECT, EXTENSIONS]), st.none() | st.integers(0, 255), VALUES)
def test_any_added_member_is_refused_in_good_order(field, tag, value):
    fields = tlv.decode(FABRIC.noc)
    fields[field].pairs.append((tag, value))
    with pytest.raises(CertificateError):
        verify_chain(tlv.encode(fields), None, FABRIC.rcac)


def test_signing_requests_pass_both_ways():
    ours = independent.load_der_x509_csr(x509.make_csr(FABRIC.key))
    assert ours.is_signature_valid

    key = ec.derive_private_key(7, ec.SECP256R1())
    request = independent.CertificateSigningRequestBuilder(independent.Name([]))
    theirs = request.sign(key, SHA256()).public_bytes(Encoding.DER)
    public = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    assert x509.check_csr(theirs) == public
    with pytest.raises(MatterError, match="own key"):
        x509.check_csr(theirs.replace(public, FABRIC.key.public))


@given(st.integers(0, 210), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_request_gives_its_own_key_or_our_error(position, length, replacement):
    csr = x509.make_csr(FABRIC.key)
    with suppress(MatterError):
        damaged = csr[:position] + replacement + csr[position + length :]
        assert x509.check_csr(damaged) == FABRIC.key.public
