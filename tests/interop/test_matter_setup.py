"""Setup codes and attestation, against the library of matter.js."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter.attestation import AttestationError, load_credentials, load_roots
from hubemu.matter.attestation.verification import Chain
from hubemu.matter.security.keys import verify
from hubemu.matter.setup_code import manual, parse, qr
from tests.emulator.matter.node.bench import Bench, credentials
from tests.emulator.matter.node.test_setup_code import codes
from tests.interop import peers

pytestmark = pytest.mark.interop

# matter.js reads only codes whose vendor can exist.
branded_codes = codes.filter(lambda code: 0 < code.vendor <= 0xFFF4 and code.product)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    peers.require(peers.NODE_MODULES / "@matter/main")
    script = peers.ROOT / "tests/interop/matter/ask_setup.mjs"
    folder = tmp_path_factory.mktemp("matter-js")
    with peers.conversation(peers.NODE, script, peers.NODE_MODULES, folder) as ask:
        yield ask


def as_json(**octets):
    return {name: {"hex": value.hex()} for name, value in octets.items()}


def secrets(code):
    return {"passcode": code.passcode, "discriminator": code.discriminator}


def brand(code):
    return {"vendorId": code.vendor, "productId": code.product}


@given(branded_codes)
def test_manual_codes_agree(ask, code):
    named = brand(code) if code.custom_flow else {}
    assert ask("writeManual", secrets(code) | named) == manual(code)
    ours = parse(manual(code))
    theirs = {"passcode": ours.passcode, "shortDiscriminator": ours.discriminator >> 8}
    assert ask("readManual", manual(code)) == theirs | (brand(ours) if named else {})


@given(codes, st.text("ABC123", min_size=1, max_size=32))
def test_qr_codes_agree_and_a_serial_number_is_passed_over(ask, code, serial):
    fields = {"flowType": code.custom_flow, "discoveryCapabilities": code.discovery}
    fields |= secrets(code) | brand(code)
    assert ask("writeQr", fields) == qr(code)
    assert parse(ask("writeQr", fields, serial)) == code


def test_matter_js_accepts_a_nodes_attestation_under_the_emulators_root(ask):
    bench, own, nonce = Bench(), credentials(), bytes(range(32))
    admin = bench.admin()
    admin.pase(bench.passcode)
    response = admin.credentials("AttestationRequest", AttestationNonce=nonce)
    answers = {
        "dac": admin.credentials("CertificateChainRequest", CertificateType=1)["Certificate"],
        "pai": admin.credentials("CertificateChainRequest", CertificateType=2)["Certificate"],
        "attestationElements": response["AttestationElements"],
        "attestationSignature": response["AttestationSignature"],
        "attestationNonce": nonce,
    }
    context = as_json(root=own.paa, attestationChallenge=admin.session.challenge)
    assert ask("validate", context, as_json(**answers) | brand(own)) == ["CertificationTypeTest"]


def test_a_node_proves_a_fabrics_vendor_over_what_matter_js_expects(ask):
    bench, statement, challenge = Bench(), bytes(range(85)), bytes(range(32))
    owner = bench.owner()
    owner.credentials("SetVidVerificationStatement", VendorId=9, VidVerificationStatement=statement)
    proof = owner.credentials(
        "SignVidVerificationRequest", FabricIndex=1, ClientChallenge=challenge
    )
    fabric = bench.node.fabrics.get(1)
    binding = as_json(rootPublicKey=fabric.root_key, vidVerificationStatement=statement)
    binding |= {"fabricId": fabric.fabric_id, "rootVendorId": 9}
    challenges = as_json(clientChallenge=challenge, attChallenge=owner.session.challenge)
    expected = ask("vendorProof", challenges | {"fabricIndex": 1, "fabric": binding})
    assert verify(fabric.key.public, proof["Signature"], bytes.fromhex(expected["hex"]))


def test_the_sdks_test_credentials_are_accepted_only_with_their_root(attestation):
    theirs = load_credentials(attestation)
    assert (theirs.vendor, theirs.product) == (0xFFF1, 0x8000)
    with pytest.raises(AttestationError, match=r"not trusted: 'CN=Matter Test PAA', key ID 785CE7"):
        Chain(theirs.dac, theirs.pai, [credentials().paa])
    bench = Bench(own=theirs)
    bench.admin().commission(bench.passcode, load_roots([attestation]))
    assert len(bench.node.fabrics) == 1
