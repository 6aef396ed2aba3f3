"""What a maker puts into its devices, and the emulator's own set."""

from random import Random
from typing import NamedTuple

from ..root_ids import TEST_VENDORS
from ..security import der, x509
from ..security.keys import PrivateKey, key_id
from . import declaration

VENDOR = TEST_VENDORS[0]
PRODUCT = 0x8000
VENDOR_OID = "1.3.6.1.4.1.37244.2.1"
PRODUCT_OID = "1.3.6.1.4.1.37244.2.2"

_COMMON_NAME_OID = "2.5.4.3"


class Credentials(NamedTuple):
    """The certificates and the declaration are DER, and `key` is the DAC's 32 secret bytes."""

    paa: bytes
    pai: bytes
    dac: bytes
    key: bytes
    declaration: bytes
    vendor: int
    product: int

    def __repr__(self) -> str:
        return f"<Credentials of vendor {self.vendor:#06x}, product {self.product:#06x}>"


def make_credentials(random: Random) -> Credentials:
    """The root signs the declaration too. Its key, and the PAI's, are then thrown away."""
    paa_key, pai_key, dac_key = (PrivateKey.generate(random) for _ in range(3))
    paa = _name("hubemu test PAA"), paa_key
    pai = _name("hubemu test PAI"), pai_key
    dac = _name("hubemu test DAC", PRODUCT), dac_key
    return Credentials(
        _issue(*paa, *paa, path_length=1),
        _issue(*pai, *paa, path_length=0),
        _issue(*dac, *pai, path_length=None),
        dac_key.secret,
        declaration.sign(declaration.for_testing(VENDOR, PRODUCT), paa_key),
        VENDOR,
        PRODUCT,
    )


def _name(common: str, product: int | None = None) -> bytes:
    parts = {_COMMON_NAME_OID: common, VENDOR_OID: f"{VENDOR:04X}"}
    if product is not None:
        parts[PRODUCT_OID] = f"{product:04X}"
    return x509.name((oid, der.UTF8_STRING, text) for oid, text in parts.items())


def _issue(
    subject: bytes, key: PrivateKey, issuer: bytes, issuer_key: PrivateKey, path_length: int | None
) -> bytes:
    is_ca = path_length is not None
    usages = x509.SIGNS_CERTIFICATES | x509.SIGNS_REVOCATIONS if is_ca else x509.DIGITAL_SIGNATURE
    extensions = (
        x509.basic_constraints(is_ca, path_length),
        x509.key_usage(usages),
        x509.subject_key_id(key_id(key.public)),
        x509.authority_key_id(key_id(issuer_key.public)),
    )
    serial = b"\x01" + key_id(key.public)[:7]
    body = x509.to_be_signed(serial, issuer, subject, key.public, extensions)
    return x509.with_signature(body, issuer_key.sign_der(body))
