"""Operational certificates. They travel as TLV, but are signed over their X.509 form."""

from collections.abc import Sequence
from typing import Any

from hubemu_firmware import tlv

from ..errors import MatterError
from . import der, x509
from .fields import Fields, Malformed
from .keys import PUBLIC_KEY_SIZE, SIGNATURE_SIZE, PrivateKey, key_id, signature_to_der

MAX_SIZE = 400

_SERIAL, _SIGNATURE_ALGORITHM, _ISSUER, _NOT_BEFORE, _NOT_AFTER, _SUBJECT = range(1, 7)
_KEY_ALGORITHM, _CURVE, _PUBLIC_KEY, _EXTENSIONS, _SIGNATURE = range(7, 12)
_ALGORITHMS = {_SIGNATURE_ALGORITHM: 1, _KEY_ALGORITHM: 1, _CURVE: 1}

_CONSTRAINTS, _USAGES, _PURPOSES, _KEY_ID, _ISSUER_KEY_ID, _FUTURE = range(1, 7)
_IS_CA, _PATH_LENGTH = 1, 2
_KEY_ID_SIZE = 20

# Attributes of a name. Matter's own are numbers, which X.509 has as hex digits.
NODE_ID, FIRMWARE_SIGNING_ID, ICAC_ID, RCAC_ID, FABRIC_ID, CAT, VERIFICATION_SIGNER_ID = range(
    17, 24
)
# The last arcs of X.520's, from the common name (tag 1) to the pseudonym (tag 15).
_X520_ARCS = dict(enumerate((3, 4, 5, 6, 7, 8, 10, 11, 12, 41, 42, 43, 44, 46, 65), 1))
_DOMAIN_COMPONENT = 16
_PRINTABLE = 0x80
_MAX_ATTRIBUTES = 5

Name = list[tuple[Any, Any]]


class CertificateError(MatterError):
    pass


class Certificate:
    """One that is well formed. Whether it can be trusted is for `chain.py` to say."""

    def __init__(self, encoded: bytes) -> None:
        if len(encoded) > MAX_SIZE:
            raise CertificateError(f"a certificate has more than {MAX_SIZE} bytes")
        try:
            fields = Fields.decode(encoded, "a certificate")
            for tag, only in _ALGORITHMS.items():
                fields.number(tag, only, only)
            self._serial = fields.octets(_SERIAL, 1, 20)
            self._dates = [fields.number(tag, 0, 0xFFFF_FFFF) for tag in (_NOT_BEFORE, _NOT_AFTER)]
            self.issuer = _checked_name(fields.get(_ISSUER, tlv.Members).pairs)
            self.subject = _checked_name(fields.get(_SUBJECT, tlv.Members).pairs)
            self.public_key = fields.octets(_PUBLIC_KEY, PUBLIC_KEY_SIZE)
            self.signature = fields.octets(_SIGNATURE, SIGNATURE_SIZE)
            self._read_extensions(fields.get(_EXTENSIONS, tlv.Members).pairs)
        except (Malformed, der.DerError) as error:
            raise CertificateError(str(error)) from None

    def values(self, attribute: int) -> list[int]:
        """All that the subject has of one of Matter's own attributes."""
        return [value for tag, value in self.subject if tag == attribute]

    def signed_part(self) -> bytes:
        return x509.to_be_signed(
            self._serial,
            _name_der(self.issuer),
            _name_der(self.subject),
            self.public_key,
            [self._extension_der(*each) for each in self._extensions],
            *self._dates,
        )

    def to_der(self) -> bytes:
        return x509.with_signature(self.signed_part(), signature_to_der(self.signature))

    def _read_extensions(self, pairs: list[tuple[Any, Any]]) -> None:
        self._extensions = pairs
        known = {}
        for tag, value in pairs:
            if tag == _FUTURE and type(value) is bytes:
                if der.TRUE in der.members(value):
                    raise CertificateError("a certificate has an unknown, critical extension")
            elif tag in range(_CONSTRAINTS, _FUTURE) and tag not in known:
                known[tag] = value
            else:
                raise CertificateError("a certificate has an invalid or repeated extension")
        fields = Fields(known, "a certificate's extensions")
        constraints = fields.inner(_CONSTRAINTS)
        self.is_ca = constraints.get(_IS_CA, bool)
        self.path_length = None
        if _PATH_LENGTH in constraints:
            self.path_length = constraints.number(_PATH_LENGTH, 0, 0xFF)
        self.usages = fields.number(_USAGES, 1, 0x1FF)
        self.purposes = fields.get(_PURPOSES, list) if _PURPOSES in fields else []
        if not all(type(each) is int and each in x509.PURPOSE_ARCS for each in self.purposes):
            raise CertificateError("a certificate has an unknown key purpose")
        self.key_id = fields.octets(_KEY_ID, _KEY_ID_SIZE)
        self.issuer_key_id = fields.octets(_ISSUER_KEY_ID, _KEY_ID_SIZE)

    def _extension_der(self, tag: int, value: Any) -> bytes:
        if tag == _CONSTRAINTS:
            return x509.basic_constraints(self.is_ca, self.path_length)
        if tag == _USAGES:
            return x509.key_usage(value)
        if tag == _PURPOSES:
            return x509.extended_key_usage(value)
        if tag == _KEY_ID:
            return x509.subject_key_id(value)
        if tag == _ISSUER_KEY_ID:
            return x509.authority_key_id(value)
        return bytes(value)


def issue_root(key: PrivateKey, root_id: int = 1) -> bytes:
    name = [(RCAC_ID, root_id)]
    extensions = [
        (_CONSTRAINTS, {_IS_CA: True}),
        (_USAGES, x509.SIGNS_CERTIFICATES | x509.SIGNS_REVOCATIONS),
    ]
    return _issue(name, key_id(key.public), key, name, key.public, extensions)


def issue_noc(
    issuer: bytes,
    issuer_key: PrivateKey,
    public_key: bytes,
    fabric_id: int,
    node_id: int,
    cats: Sequence[int] = (),
) -> bytes:
    """`issuer` is the certificate of the root or of an intermediate."""
    authority = Certificate(issuer)
    subject = [(NODE_ID, node_id), (FABRIC_ID, fabric_id), *((CAT, cat) for cat in cats)]
    extensions = [
        (_CONSTRAINTS, {_IS_CA: False}),
        (_USAGES, x509.DIGITAL_SIGNATURE),
        (_PURPOSES, [x509.CLIENT_AUTH, x509.SERVER_AUTH]),
    ]
    return _issue(authority.subject, authority.key_id, issuer_key, subject, public_key, extensions)


def sign(fields: dict[int, Any], issuer_key: PrivateKey) -> bytes:
    """A certificate from its other TLV fields."""
    draft = Certificate(tlv.encode({**fields, _SIGNATURE: bytes(SIGNATURE_SIZE)}))
    return tlv.encode({**fields, _SIGNATURE: issuer_key.sign(draft.signed_part())})


def _issue(
    issuer: Name,
    issuer_key_id: bytes,
    issuer_key: PrivateKey,
    subject: Name,
    public_key: bytes,
    extensions: list[Any],
) -> bytes:
    own_id = key_id(public_key)
    fields = {
        **_ALGORITHMS,
        _SERIAL: x509.serial_for(public_key),
        _ISSUER: tlv.Members(issuer),
        _NOT_BEFORE: x509.START_OF_2021,
        _NOT_AFTER: x509.NEVER,
        _SUBJECT: tlv.Members(subject),
        _PUBLIC_KEY: public_key,
        _EXTENSIONS: tlv.Members([*extensions, (_KEY_ID, own_id), (_ISSUER_KEY_ID, issuer_key_id)]),
    }
    return sign(fields, issuer_key)


def _checked_name(name: Name) -> Name:
    if not 1 <= len(name) <= _MAX_ATTRIBUTES:
        raise CertificateError(f"a certificate's names need 1 to {_MAX_ATTRIBUTES} attributes")
    for tag, value in name:
        if type(tag) is not int:
            valid = False
        elif NODE_ID <= tag <= VERIFICATION_SIGNER_ID:
            valid = type(value) is int and not (tag == CAT and value >> 32)
        else:
            known = tag == _DOMAIN_COMPONENT or tag & ~_PRINTABLE in _X520_ARCS
            valid = known and type(value) is str
        if not valid:
            raise CertificateError("a certificate's name has an invalid attribute")
    return name


def _name_der(name: Name) -> bytes:
    return x509.name(_attribute(tag, value) for tag, value in name)


def _attribute(tag: int, value: int | str) -> tuple[str, int, str]:
    if isinstance(value, int):
        digits = f"{value:08X}" if tag == CAT else f"{value:016X}"
        return f"1.3.6.1.4.1.37244.1.{tag - NODE_ID + 1}", der.UTF8_STRING, digits
    if tag == _DOMAIN_COMPONENT:
        return "0.9.2342.19200300.100.1.25", der.IA5_STRING, value
    sort = der.PRINTABLE_STRING if tag & _PRINTABLE else der.UTF8_STRING
    return f"2.5.4.{_X520_ARCS[tag & ~_PRINTABLE]}", sort, value
