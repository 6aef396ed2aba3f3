"""The Certification Declaration: which products a device may claim to be, as TLV inside CMS."""

from typing import Any

from hubemu_firmware import tlv

from ..errors import MatterError
from ..root_ids import ROOT_NODE
from ..security import der, x509
from ..security.fields import Fields
from ..security.keys import PrivateKey, key_id
from .errors import AttestationError

_FORMAT, _VENDOR, _PRODUCTS, _DEVICE_TYPE, _CERTIFICATE_ID = range(5)
_SECURITY_LEVEL, _SECURITY_INFORMATION, _VERSION, _CERTIFICATION = range(5, 9)
_ORIGIN_VENDOR, _ORIGIN_PRODUCT, _ROOTS = range(9, 12)
_FOR_TESTING, _OFFICIAL = 0, 2

_CMS_VERSION = 3
_SIGNED_DATA = "1.2.840.113549.1.7.2"
_DATA = "1.2.840.113549.1.7.1"
_SHA_256 = "2.16.840.1.101.3.4.2.1"


class Declaration:
    """One that is well formed.

    `origin` is the vendor and product that the DAC must name, if another maker built the device.
    `roots` are the key IDs of the only PAAs that may vouch for it, or None for any.
    """

    def __init__(self, cms: bytes) -> None:
        try:
            self._unwrap(cms)
            fields = Fields.decode(self.content, "its content")
            fields.number(_FORMAT, 1, 1)
            fields.number(_CERTIFICATION, _FOR_TESTING, _OFFICIAL)
            self.vendor = fields.number(_VENDOR, 0, 0xFFFF)
            self.products = fields.get(_PRODUCTS, list)
            self.roots = fields.get(_ROOTS, list) if _ROOTS in fields else None
            self.origin: tuple[int, int] | None = None
            if _ORIGIN_VENDOR in fields or _ORIGIN_PRODUCT in fields:
                self.origin = fields.get(_ORIGIN_VENDOR, int), fields.get(_ORIGIN_PRODUCT, int)
            if {type(each) for each in self.products} != {int} or max(self.products) > 0xFFFF:
                raise MatterError("its list of products is invalid")
        except MatterError as error:
            raise AttestationError(f"The declaration cannot be read: {error}.") from None

    def _unwrap(self, cms: bytes) -> None:
        sort, wrapped = der.members(cms, count=2)
        signed_data = der.content(wrapped, der.EXPLICIT)
        version, _, encapsulated, signers = der.members(signed_data, count=4)
        content_sort, content = der.members(encapsulated, count=2)
        [signer] = der.members(signers, der.SET, count=1)
        signer_version, signer_id, digest, algorithm, signature = der.members(signer, count=5)
        if (
            (sort, content_sort) != (der.oid(_SIGNED_DATA), der.oid(_DATA))
            or not version == signer_version == der.integer(_CMS_VERSION)
            or der.members(digest)[:1] != [der.oid(_SHA_256)]
            or algorithm != x509.ECDSA_WITH_SHA256
        ):
            raise MatterError("it is not CMS version 3, signed with ECDSA and SHA-256")
        self.content = der.content(der.content(content, der.EXPLICIT), der.OCTET_STRING)
        self.signer_key_id = der.content(signer_id, der.IMPLICIT)
        self.signature = der.content(signature, der.OCTET_STRING)


def for_testing(vendor: int, product: int, origin: tuple[int, int] | None = None) -> dict[int, Any]:
    """The content of one that claims no certification."""
    fields = {
        _FORMAT: 1,
        _VENDOR: vendor,
        _PRODUCTS: [product],
        _DEVICE_TYPE: ROOT_NODE,
        _CERTIFICATE_ID: "HUBEMU-NOTCERTIFIED",  # Always 19 characters.
        _SECURITY_LEVEL: 0,
        _SECURITY_INFORMATION: 0,
        _VERSION: 1,
        _CERTIFICATION: _FOR_TESTING,
    }
    return fields | {_ORIGIN_VENDOR: origin[0], _ORIGIN_PRODUCT: origin[1]} if origin else fields


def sign(fields: dict[int, Any], key: PrivateKey) -> bytes:
    content, digest = tlv.encode(fields), der.sequence(der.oid(_SHA_256))
    signer = der.sequence(
        der.integer(_CMS_VERSION),
        der.element(der.IMPLICIT, key_id(key.public)),
        digest,
        x509.ECDSA_WITH_SHA256,
        der.element(der.OCTET_STRING, key.sign_der(content)),
    )
    signed_data = der.sequence(
        der.integer(_CMS_VERSION),
        der.element(der.SET, digest),
        der.sequence(
            der.oid(_DATA), der.element(der.EXPLICIT, der.element(der.OCTET_STRING, content))
        ),
        der.element(der.SET, signer),
    )
    return der.sequence(der.oid(_SIGNED_DATA), der.element(der.EXPLICIT, signed_data))
