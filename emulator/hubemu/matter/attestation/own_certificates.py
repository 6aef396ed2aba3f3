"""The emulator's own PAA, PAI and DAC, which differ from world to world only in their keys.

So one is checked without reading it: it must be, byte for byte, what we would issue for its key,
and bear its issuer's signature. That spares importing the X.509 library when a hub starts.
"""

from collections.abc import Iterable

from ..root_ids import TEST_VENDORS
from ..security import der, x509
from ..security.keys import PrivateKey, key_id, verify_der

PAA, PAI, DAC = "PAA", "PAI", "DAC"

VENDOR = TEST_VENDORS[0]
PRODUCT = 0x8000
VENDOR_OID = "1.3.6.1.4.1.37244.2.1"
PRODUCT_OID = "1.3.6.1.4.1.37244.2.2"

_COMMON_NAME_OID = "2.5.4.3"
_ISSUERS = {PAA: PAA, PAI: PAA, DAC: PAI}
_PATH_LENGTHS = {PAA: 1, PAI: 0, DAC: None}
_FIELDS, _KEY_FIELD = 8, 6


class OwnCertificate:
    def __init__(self, role: str, public_key: bytes) -> None:
        self.public_key = public_key
        self.key_id = key_id(public_key)
        self.subject = repr(_common_name(role))
        self.vendor = VENDOR
        self.product = PRODUCT if role == DAC else None


def issue(role: str, key: PrivateKey, issuer: PrivateKey) -> bytes:
    body = _body(role, key.public, issuer.public)
    return x509.with_signature(body, issuer.sign_der(body))


def is_own_dac(certificate: bytes) -> bool:
    """By its name alone."""
    return _name(DAC) in certificate


def verify_own(
    dac: bytes, pai: bytes, roots: Iterable[bytes]
) -> tuple[OwnCertificate, OwnCertificate] | None:
    """The DAC and its root. None for any other chain, whether good or bad."""
    name = _common_name(PAA).encode()
    for root in roots if name in pai else ():
        if (
            (paa_key := _certified_key(root, PAA))
            and (pai_key := _certified_key(pai, PAI, paa_key))
            and (dac_key := _certified_key(dac, DAC, pai_key))
        ):
            return OwnCertificate(DAC, dac_key), OwnCertificate(PAA, paa_key)
    return None


def _certified_key(certificate: bytes, role: str, issuer_key: bytes | None = None) -> bytes | None:
    try:
        body, signature = x509.split_signature(certificate)
        key = x509.read_public_key(der.members(body, count=_FIELDS)[_KEY_FIELD])
    except der.DerError:
        return None
    issuer_key = issuer_key or key
    is_ours = certificate == x509.with_signature(_body(role, key, issuer_key), signature)
    return key if is_ours and verify_der(issuer_key, signature, body) else None


def _body(role: str, key: bytes, issuer_key: bytes) -> bytes:
    is_ca = role != DAC
    usages = x509.SIGNS_CERTIFICATES | x509.SIGNS_REVOCATIONS if is_ca else x509.DIGITAL_SIGNATURE
    extensions = (
        x509.basic_constraints(is_ca, _PATH_LENGTHS[role]),
        x509.key_usage(usages),
        x509.subject_key_id(key_id(key)),
        x509.authority_key_id(key_id(issuer_key)),
    )
    return x509.to_be_signed(
        x509.serial_for(key), _name(_ISSUERS[role]), _name(role), key, extensions
    )


def _name(role: str) -> bytes:
    parts = {_COMMON_NAME_OID: _common_name(role), VENDOR_OID: f"{VENDOR:04X}"}
    if role == DAC:
        parts[PRODUCT_OID] = f"{PRODUCT:04X}"
    return x509.name((oid, der.UTF8_STRING, text) for oid, text in parts.items())


def _common_name(role: str) -> str:
    return f"hubemu test {role}"
