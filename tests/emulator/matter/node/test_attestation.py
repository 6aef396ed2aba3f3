import base64
import subprocess
import sys
from contextlib import nullcontext
from datetime import datetime
from random import Random

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter.attestation import (
    AttestationError,
    declaration,
    load_credentials,
    load_roots,
    make_credentials,
)
from hubemu.matter.attestation.certificates import verify_any
from hubemu.matter.attestation.declaration import Declaration
from hubemu.matter.attestation.own_certificates import issue, verify_own
from hubemu.matter.attestation.verification import Chain
from hubemu.matter.controller.commissioner import CommissioningError
from hubemu.matter.security.keys import PrivateKey, key_id
from hubemu.matter.security.x509 import split_signature, with_signature
from hubemu_firmware import tlv

from .bench import Bench, credentials

VENDOR, PRODUCT = 0x1234, 0x0042
OIDS = {
    "name": x509.NameOID.COMMON_NAME,
    "vendor": x509.ObjectIdentifier("1.3.6.1.4.1.37244.2.1"),
    "product": x509.ObjectIdentifier("1.3.6.1.4.1.37244.2.2"),
}
NUMBERS = {"paa": 11, "pai": 12, "dac": 13, "stranger": 14}
KEYS = {role: ec.derive_private_key(number, ec.SECP256R1()) for role, number in NUMBERS.items()}
SIGNERS = {role: PrivateKey(number.to_bytes(32)) for role, number in NUMBERS.items()}
SIGNS = x509.KeyUsage(True, *[False] * 8)
ISSUES = x509.KeyUsage(*[False] * 5, True, True, False, False)
PROPER = {
    "paa": {"limits": (True, 1), "usage": ISSUES},
    "pai": {"limits": (True, 0), "usage": ISSUES, "vendor": "1234"},
    "dac": {"limits": (False, None), "usage": SIGNS, "vendor": "1234", "product": "0042"},
}


def makers_chain(**changes):
    """The DAC, PAI and [PAA] of a maker who uses another library than the emulator does."""
    made, above = {}, None
    for role, proper in PROPER.items():
        given = {"name": role, "years": (2020, 2030), "critical": True} | proper
        given |= changes.get(role, {})
        subject = x509.Name(x509.NameAttribute(OIDS[n], given[n]) for n in OIDS if given.get(n))
        key, (issuer, issuer_key) = KEYS[role], above or (subject, KEYS[role])
        start, end = (datetime(year, 1, 1) for year in given["years"])
        builder = x509.CertificateBuilder(issuer, subject, key.public_key(), 1, start, end)
        for extension, critical in [
            (x509.BasicConstraints(*given["limits"]), given["critical"]),
            (given["usage"], True),
            (x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False),
            (x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), False),
            *given.get("more", ()),
        ]:
            builder = builder.add_extension(extension, critical)
        signed = builder.sign(given.get("signer", issuer_key), given.get("hash", hashes.SHA256()))
        made[role], above = signed.public_bytes(serialization.Encoding.DER), (subject, key)
    return made["dac"], made["pai"], [made["paa"]]


def makers_declaration(changes=(), signer="stranger"):
    return declaration.sign(
        declaration.for_testing(VENDOR, PRODUCT) | dict(changes), SIGNERS[signer]
    )


def pem(label, der):
    return b"-----BEGIN %s-----\n%s-----END %s-----\n" % (label, base64.encodebytes(der), label)


def key_file(role, encoding="DER", form="PKCS8", password=b""):
    lock = serialization.NoEncryption()
    if password:
        lock = serialization.BestAvailableEncryption(password)
    encoding, form = (
        getattr(serialization.Encoding, encoding),
        getattr(serialization.PrivateFormat, form),
    )
    return KEYS[role].private_bytes(encoding, form, lock)


@pytest.fixture
def folder(tmp_path):
    dac, pai, [paa] = makers_chain()
    files = {
        "paa.pem": b"Subject: paa\n" + pem(b"CERTIFICATE", paa),
        "pai.der": pai,
        "dac.der": dac,
        "dac-key.pem": pem(b"EC PARAMETERS", b"x") + key_file("dac", "PEM", "TraditionalOpenSSL"),
        "declaration.der": makers_declaration(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


def test_the_emulators_own_set_follows_from_its_seed_and_shows_no_key():
    own = credentials()
    assert make_credentials(Random(1)) == own
    assert not set(make_credentials(Random(2))[:5]) & set(own)
    assert repr(own) == "<Credentials of vendor 0xfff1, product 0x8000>"


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"paa": {"vendor": "1234", "limits": (True, None)}, "pai": {"product": "0042"}},
        {"dac": {"vendor": None, "product": None, "name": "Lamp Mvid:1234 Mpid:0042"}},
        {"dac": {"years": (2021, 2022)}},
    ],
)
def test_a_proper_chain_is_accepted(changes):
    chain = Chain(*makers_chain(**changes))
    assert (chain.dac.vendor, chain.dac.product) == (VENDOR, PRODUCT)


@pytest.mark.parametrize(
    ("role", "change", "cause"),
    [
        ("dac", {"signer": KEYS["stranger"]}, "DAC was not issued by the PAI"),
        ("pai", {"signer": KEYS["stranger"]}, "PAI was not issued by the PAA"),
        ("dac", {"limits": (True, 0)}, "DAC .* basic constraints"),
        ("dac", {"critical": False}, "DAC .* basic constraints"),
        ("pai", {"limits": (True, 1)}, "PAI .* basic constraints"),
        ("paa", {"limits": (True, 0)}, "PAA .* basic constraints"),
        ("dac", {"usage": ISSUES}, "DAC .* key usage"),
        ("pai", {"usage": SIGNS}, "PAI .* key usage"),
        ("dac", {"hash": hashes.SHA384()}, "SHA-256"),
        ("dac", {"more": [(x509.OCSPNoCheck(), True)]}, "no other critical"),
        ("dac", {"product": None}, "DAC .* a product ID"),
        ("pai", {"vendor": None}, "PAI .* a vendor ID"),
        ("paa", {"product": "0042"}, "PAA .* no product ID"),
        ("dac", {"vendor": "12ab"}, "malformed"),
        ("dac", {"vendor": "FFF1"}, "PAI is for vendor 0x1234"),
        ("pai", {"product": "0043"}, "PAI is for product 0x0043"),
        ("paa", {"vendor": "FFF1"}, "PAA is for vendor 0xfff1"),
        ("pai", {"years": (2021, 2030)}, "PAI was not valid"),
        ("paa", {"years": (2010, 2019)}, "PAA was not valid"),
    ],
)
def test_a_faulty_chain_is_refused_with_the_cause(role, change, cause):
    with pytest.raises(AttestationError, match=cause):
        Chain(*makers_chain(**{role: change}))


def test_the_library_agrees_about_the_emulators_own_chain():
    own = credentials()
    chain = own.dac, own.pai, [*makers_chain()[2], make_credentials(Random(2)).paa, own.paa]
    for ours, theirs in zip(verify_own(*chain), verify_any(*chain), strict=True):
        for name in ("public_key", "key_id", "vendor", "product"):
            assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize(
    ("forged", "cause"),
    [
        ("dac", "DAC was not issued by the PAI: its signature is wrong"),
        ("pai", "PAI was not issued by the PAA: its signature is wrong"),
    ],
)
def test_a_certificate_that_only_looks_like_the_emulators_is_refused(forged, cause):
    made = {
        role: issue(role.upper(), SIGNERS[role], SIGNERS[issuer])
        for role, issuer in [("paa", "paa"), ("pai", "paa"), ("dac", "pai")]
    }
    assert verify_own(made["dac"], made["pai"], [made["paa"]])
    body, _ = split_signature(made[forged])
    made[forged] = with_signature(body, SIGNERS["stranger"].sign_der(body))
    with pytest.raises(AttestationError, match=cause):
        Chain(made["dac"], made["pai"], [made["paa"]])


def test_a_hub_starts_without_the_slow_x509_library():
    script = "import hubemu, sys; hubemu.Hub(clock='frozen').close(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "hubemu.matter.attestation.verification" in modules
    assert "cryptography.x509" not in modules


def test_a_root_that_was_issued_again_does_not_hide_the_right_one():
    dac, pai, roots = makers_chain()
    later = makers_chain(paa={"years": (2025, 2040)})[2]
    assert Chain(dac, pai, later + roots).paa.x509.not_valid_before_utc.year == 2020


@pytest.mark.parametrize(
    ("changes", "claimed", "cause"),
    [
        ({}, (VENDOR, PRODUCT), None),
        ({1: 5, 2: [6, 7], 9: VENDOR, 10: PRODUCT}, (5, 7), None),
        ({11: [key_id(SIGNERS["paa"].public)]}, (VENDOR, PRODUCT), None),
        ({}, (5, PRODUCT), "says it is vendor 0x0005"),
        ({}, (VENDOR, 7), "product 0x0007, which its declaration"),
        ({1: 5}, (5, PRODUCT), "DAC is for vendor 0x1234"),
        ({2: [7]}, (VENDOR, 7), "DAC is for"),
        ({9: VENDOR, 10: 7}, (VENDOR, PRODUCT), "DAC is for"),
        ({9: VENDOR}, (VENDOR, PRODUCT), "field 10"),
        ({11: [bytes(20)]}, (VENDOR, PRODUCT), "does not allow the root 'CN=paa'"),
        ({0: 2}, (VENDOR, PRODUCT), "field 0"),
        ({2: []}, (VENDOR, PRODUCT), "list of products"),
    ],
)
def test_the_declaration_ties_the_device_to_its_certificates(changes, claimed, cause):
    chain, cms = Chain(*makers_chain()), makers_declaration(changes)
    with pytest.raises(AttestationError, match=cause) if cause else nullcontext():
        chain.check_declaration(Declaration(cms), *claimed)


def test_a_declaration_that_names_a_trusted_signer_must_have_its_signature():
    altered = makers_declaration(signer="paa").replace(b"NOTCERT", b"NOWCERT")
    with pytest.raises(AttestationError, match="declaration's signature is wrong"):
        Chain(*makers_chain()).check_declaration(Declaration(altered), VENDOR, PRODUCT)


def test_an_answer_must_be_for_this_session_and_this_question():
    chain, elements = Chain(*makers_chain()), tlv.encode({1: b"payload", 2: b"nonce"})
    signature = SIGNERS["dac"].sign(elements + b"challenge")
    assert chain.open(elements, signature, b"challenge", b"nonce") == b"payload"
    with pytest.raises(AttestationError, match="for this session"):
        chain.open(elements, signature, b"another", b"nonce")
    with pytest.raises(AttestationError, match="another nonce"):
        chain.open(elements, signature, b"challenge", b"another")


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"key": SIGNERS["stranger"].secret}, "DAC's key"), ({"product": 1}, "does not cover")],
)
def test_the_commissioner_refuses_a_device_with_borrowed_certificates(change, cause):
    bench = Bench(own=credentials()._replace(**change))
    with pytest.raises(CommissioningError, match=f"at attestation.*{cause}"):
        bench.owner()


@given(st.sampled_from(["dac", "pai", "declaration"]), st.integers(0, 600), st.binary(max_size=3))
def test_damage_is_refused_or_changes_nothing_that_was_signed(part, at, patch):
    own = credentials()
    whole = getattr(own, part)
    at %= len(whole)
    damaged = own._replace(**{part: whole[:at] + patch + whole[at + max(1, len(patch)) :]})
    try:
        chain = Chain(damaged.dac, damaged.pai, [own.paa])
        declared = Declaration(damaged.declaration)
        chain.check_declaration(declared, own.vendor, own.product)
    except AttestationError:
        return
    assert x509.load_der_x509_certificate(damaged.dac).tbs_certificate_bytes in own.dac
    assert x509.load_der_x509_certificate(damaged.pai).tbs_certificate_bytes in own.pai
    assert declared.content in own.declaration


def test_a_users_own_set_is_what_devices_then_show(folder):
    bench = Bench(own=load_credentials(folder))
    admin = bench.admin()
    admin.commission(bench.passcode, load_roots([folder]))
    assert admin.read("BasicInformation", "VendorId") == VENDOR


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("dac.der", None, r"has no dac\.der or dac\.pem"),
        ("dac.der", b"", "neither PEM"),
        ("dac.der", b"0\x00", "DAC is not an X.509"),
        ("dac.der", credentials().dac, "DAC was not issued by the PAI"),
        ("paa.pem", credentials().paa, "root is not trusted"),
        ("paa.pem", pem(b"CERTIFICATE", b"0") * 2, "holds 2 items"),
        ("paa.pem", pem(b"CERTIFICATE", b"0").replace(b"==", b""), "damaged PEM"),
        ("dac-key.pem", key_file("pai"), "not the DAC's key"),
        ("dac-key.pem", key_file("dac", "PEM", password=b"secret"), "without a password"),
        ("declaration.der", credentials().declaration, "declaration does not cover"),
        ("declaration.der", credentials().dac, "declaration cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_set_is_refused_with_the_cause(folder, name, content, cause):
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(AttestationError, match=cause) as refusal:
        load_credentials(folder)
    assert str(folder) in str(refusal.value)


def test_roots_come_from_bundles_and_folders_once_each(folder, tmp_path_factory):
    [makers], bundle = load_roots([folder]), tmp_path_factory.mktemp("roots") / "all.txt"
    bundle.write_bytes(pem(b"CERTIFICATE", credentials().paa) + pem(b"CERTIFICATE", makers))
    assert load_roots([str(bundle), folder]) == [credentials().paa, makers]
    for path, cause in [
        (bundle.parent, "has no root"),
        (folder / "pai.der", "no root: its issuer is 'CN=paa'"),
        (folder / "missing.pem", "No such file"),
    ]:
        with pytest.raises(AttestationError, match=cause):
            load_roots([path])
