"""Reads and checks a PAA, PAI or DAC. Slow to import, so it is loaded on first use."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from .errors import AttestationError
from .own_certificates import DAC, PAA, PAI, PRODUCT_OID, VENDOR_OID

_MAX_BYTES = 600
_VENDOR = x509.ObjectIdentifier(VENDOR_OID)
_PRODUCT = x509.ObjectIdentifier(PRODUCT_OID)
_PATH_LENGTHS = {PAA: (1, None), PAI: (0,), DAC: (None,)}


class Certificate:
    """One that could be read, and has a P-256 key. `vendor` and `product` may be None."""

    def __init__(self, der: bytes, role: str) -> None:
        self.role = role
        if len(der) > _MAX_BYTES:
            raise AttestationError(f"The {role} is longer than {_MAX_BYTES} bytes.")
        with _reading(role):
            self.x509 = x509.load_der_x509_certificate(der)
            key = self.x509.public_key()
            self._extensions = {type(each.value): each for each in self.x509.extensions}
            self.subject = _shown(self.x509.subject)
            self.issuer = _shown(self.x509.issuer)
            self.vendor, self.product = self._ids()
        if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name != "secp256r1":
            raise AttestationError(f"The {role}'s key is not on the curve P-256.")
        self.public_key = key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        own = self._extensions.get(x509.SubjectKeyIdentifier)
        issuers = self._extensions.get(x509.AuthorityKeyIdentifier)
        self.key_id: bytes = own.value.digest if own else b""
        self.issuer_key_id: bytes = (issuers and issuers.value.key_identifier) or b""

    def check_profile(self) -> None:
        role = self.role
        limits = self._extensions.get(x509.BasicConstraints)
        usage = self._extensions.get(x509.KeyUsage)
        usages = [_usage(role)] if role == DAC else [_usage(role), _usage(role, signs=True)]
        rules = {
            "X.509 version 3": self.x509.version is x509.Version.v3,
            "an ECDSA signature with SHA-256": self.x509.signature_algorithm_oid
            == x509.SignatureAlgorithmOID.ECDSA_WITH_SHA256,
            "the right basic constraints, marked critical": limits
            and limits.critical
            and limits.value.ca == (role != DAC)
            and limits.value.path_length in _PATH_LENGTHS[role],
            "the right key usage, marked critical": usage
            and usage.critical
            and usage.value in usages,
            "no other critical extension": all(
                each is limits or each is usage or not each.critical
                for each in self._extensions.values()
            ),
            "a subject key ID": len(self.key_id) == 20,
            "an authority key ID": role == PAA or len(self.issuer_key_id) == 20,
            "a vendor ID": role == PAA or self.vendor is not None,
            "a product ID": role != DAC or self.product is not None,
            "no product ID": role != PAA or self.product is None,
        }
        for rule, is_kept in rules.items():
            if not is_kept:
                raise AttestationError(f"The {role} breaks Matter's profile: it must have {rule}.")

    def check_issued_by(self, issuer: "Certificate") -> None:
        problem = f"The {self.role} was not issued by the {issuer.role}"
        if self.issuer_key_id != issuer.key_id or self.x509.issuer != issuer.x509.subject:
            raise AttestationError(f"{problem}: it names another issuer.")
        try:
            self.x509.verify_directly_issued_by(issuer.x509)
        except (InvalidSignature, ValueError, TypeError):
            raise AttestationError(f"{problem}: its signature is wrong.") from None
        for what, own, issuers in (
            ("vendor", self.vendor, issuer.vendor),
            ("product", self.product, issuer.product),
        ):
            if issuers is not None and own != issuers:
                raise AttestationError(
                    f"The {issuer.role} is for {what} {issuers:#06x}, and the {self.role} is not."
                )

    def check_valid_when_issuing(self, dac: "Certificate") -> None:
        """Matter judges a chain at the time the DAC was issued, so a device never expires."""
        with _reading(self.role):
            issued = dac.x509.not_valid_before_utc
            is_valid = self.x509.not_valid_before_utc <= issued <= self.x509.not_valid_after_utc
        if not is_valid:
            raise AttestationError(f"The {self.role} was not valid when the DAC was issued.")

    def _ids(self) -> tuple[int | None, int | None]:
        subject = self.x509.subject
        found = [_values(subject, oid) for oid in (_VENDOR, _PRODUCT)]
        if not any(found):
            # For authorities that cannot write Matter's own attributes.
            name = " ".join(_values(subject, x509.NameOID.COMMON_NAME))
            found = [re.findall(f"{mark}:([0-9A-F]{{4}})", name)[:1] for mark in ("Mvid", "Mpid")]
        if not all(re.fullmatch("([0-9A-F]{4})?", " ".join(values)) for values in found):
            raise AttestationError(f"The {self.role}'s vendor or product ID is malformed.")
        vendor, product = (int(values[0], 16) if values and values[0] else None for values in found)
        return vendor, product


def verify_any(dac: bytes, pai: bytes, roots: Sequence[bytes]) -> tuple[Certificate, Certificate]:
    """The DAC and its root."""
    intermediate, device = Certificate(pai, PAI), Certificate(dac, DAC)
    intermediate.check_profile()
    device.check_profile()
    device.check_issued_by(intermediate)
    intermediate.check_valid_when_issuing(device)
    refusal = AttestationError(
        f"The device's root is not trusted: {intermediate.issuer}, "
        f"key ID {intermediate.issuer_key_id.hex().upper()}."
    )
    # A root that was issued again has the same key ID, so any of several may fit.
    for root in with_key_id(intermediate.issuer_key_id, roots, PAA):
        try:
            root.check_profile()
            intermediate.check_issued_by(root)
            root.check_valid_when_issuing(device)
        except AttestationError as error:
            refusal = error
        else:
            return device, root
    raise refusal


def with_key_id(key_id: bytes, roots: Sequence[bytes], role: str) -> Iterator[Certificate]:
    # Searching the bytes first spares parsing the hundreds of roots that real makers have.
    candidates = (Certificate(root, role) for root in roots if key_id in root)
    return (each for each in candidates if each.key_id == key_id)


def _usage(role: str, signs: bool = False) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=signs or role == DAC,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=role != DAC,
        crl_sign=role != DAC,
        encipher_only=False,
        decipher_only=False,
    )


def _values(subject: x509.Name, oid: x509.ObjectIdentifier) -> list[str]:
    return [str(each.value) for each in subject.get_attributes_for_oid(oid)]


def _shown(subject: x509.Name) -> str:
    """Quoted, since a stranger wrote it."""
    return repr(subject.rfc4514_string({_VENDOR: "VID", _PRODUCT: "PID"}))


@contextmanager
def _reading(role: str) -> Iterator[None]:
    """The library parses each part when it is first asked for."""
    try:
        yield
    except (
        ValueError,
        TypeError,
        KeyError,
        Warning,  # Of a dubious certificate, where warnings are made errors.
        UnsupportedAlgorithm,
        x509.InvalidVersion,
        x509.DuplicateExtension,
        x509.UnsupportedGeneralNameType,
    ):
        raise AttestationError(f"The {role} is not an X.509 certificate.") from None
