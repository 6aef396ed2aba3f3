"""The parts of an X.509 certificate or signing request, in the one profile that Matter allows."""

from collections.abc import Iterable
from time import gmtime, strftime

from . import der
from .keys import PUBLIC_KEY_SIZE, PrivateKey, key_id, verify_der

ECDSA_WITH_SHA256 = der.sequence(der.oid("1.2.840.10045.4.3.2"))
_P256_KEY = der.sequence(der.oid("1.2.840.10045.2.1"), der.oid("1.2.840.10045.3.1.7"))

SUBJECT_KEY_ID = der.oid("2.5.29.14")
KEY_USAGE = der.oid("2.5.29.15")
BASIC_CONSTRAINTS = der.oid("2.5.29.19")
AUTHORITY_KEY_ID = der.oid("2.5.29.35")
EXTENDED_KEY_USAGE = der.oid("2.5.29.37")

# Key usages.
DIGITAL_SIGNATURE = 0x01
SIGNS_CERTIFICATES = 0x20
SIGNS_REVOCATIONS = 0x40

# Key purposes, as Matter numbers them, and the last arc of each one's OID.
SERVER_AUTH = 1
CLIENT_AUTH = 2
PURPOSE_ARCS = {SERVER_AUTH: 1, CLIENT_AUTH: 2, 3: 3, 4: 4, 5: 8, 6: 9}

# Matter's dates are seconds since 2000. The hub has no calendar, so ours are fixed.
START_OF_2021 = 662_774_400
NEVER = 0
_UNIX_TIME_OF_2000 = 946_684_800
_LAST_SHORT_YEAR = 2049


def name(attributes: Iterable[tuple[str, int, str]]) -> bytes:
    """From each attribute's OID, type of string and text."""
    return der.sequence(
        *(
            der.element(der.SET, der.sequence(der.oid(oid), der.element(tag, text.encode())))
            for oid, tag, text in attributes
        )
    )


def serial_for(public: bytes) -> bytes:
    """As distinct as the keys, with no count to keep. The first byte keeps it positive."""
    return b"\x01" + key_id(public)[:7]


def public_key_info(public: bytes) -> bytes:
    return der.sequence(_P256_KEY, der.bit_string(public))


def read_public_key(info: bytes) -> bytes:
    public = info[-PUBLIC_KEY_SIZE:]
    if info != public_key_info(public):
        raise der.DerError("a public key is not an uncompressed P-256 key")
    return public


def basic_constraints(is_ca: bool, path_length: int | None = None) -> bytes:
    limit = b"" if path_length is None else der.integer(path_length)
    return _extension(BASIC_CONSTRAINTS, True, der.sequence(der.TRUE if is_ca else b"", limit))


def key_usage(usages: int) -> bytes:
    # The first usage is the highest bit, and zeros at the end are left off.
    size = (usages.bit_length() + 7) // 8
    bits = int(f"{usages:0{8 * size}b}"[::-1], 2).to_bytes(size)
    return _extension(KEY_USAGE, True, der.bit_string(bits, -usages.bit_length() % 8))


def extended_key_usage(purposes: Iterable[int]) -> bytes:
    oids = (der.oid(f"1.3.6.1.5.5.7.3.{PURPOSE_ARCS[purpose]}") for purpose in purposes)
    return _extension(EXTENDED_KEY_USAGE, True, der.sequence(*oids))


def subject_key_id(id: bytes) -> bytes:
    return _extension(SUBJECT_KEY_ID, False, der.element(der.OCTET_STRING, id))


def authority_key_id(id: bytes) -> bytes:
    return _extension(AUTHORITY_KEY_ID, False, der.sequence(der.element(der.IMPLICIT, id)))


def to_be_signed(
    serial: bytes,
    issuer: bytes,
    subject: bytes,
    public: bytes,
    extensions: Iterable[bytes],
    not_before: int = START_OF_2021,
    not_after: int = NEVER,
) -> bytes:
    return der.sequence(
        der.element(der.EXPLICIT, der.integer(2)),
        der.element(der.INTEGER, serial),
        ECDSA_WITH_SHA256,
        issuer,
        der.sequence(_date(not_before), _date(not_after)),
        subject,
        public_key_info(public),
        der.element(der.EXPLICIT + 3, der.sequence(*extensions)),
    )


def with_signature(body: bytes, der_signature: bytes) -> bytes:
    return der.sequence(body, ECDSA_WITH_SHA256, der.bit_string(der_signature))


def split_signature(signed: bytes) -> tuple[bytes, bytes]:
    """The body of a certificate or request, and its signature in DER."""
    body, algorithm, signature = der.members(signed, count=3)
    if algorithm != ECDSA_WITH_SHA256:
        raise der.DerError("a signature is not ECDSA with SHA-256")
    return body, der.content(signature, der.BIT_STRING)[1:]


def make_csr(key: PrivateKey) -> bytes:
    """A PKCS #10 request. Only its key counts: the commissioner chooses the subject."""
    subject = name([("2.5.4.10", der.UTF8_STRING, "CSR")])
    no_attributes = der.element(der.EXPLICIT)
    body = der.sequence(der.integer(0), subject, public_key_info(key.public), no_attributes)
    return with_signature(body, key.sign_der(body))


def check_csr(csr: bytes) -> bytes:
    """The public key of a request that is signed with it."""
    body, signature = split_signature(csr)
    version, _, key_info, _ = der.members(body, count=4)
    public = read_public_key(key_info)
    if version != der.integer(0) or not verify_der(public, signature, body):
        raise der.DerError("the signing request is not signed with its own key")
    return public


def _extension(oid: bytes, critical: bool, value: bytes) -> bytes:
    return der.sequence(oid, der.TRUE if critical else b"", der.element(der.OCTET_STRING, value))


def _date(seconds: int) -> bytes:
    if seconds == NEVER:
        return der.element(der.GENERALIZED_TIME, b"99991231235959Z")
    date = gmtime(_UNIX_TIME_OF_2000 + seconds)
    text = strftime("%Y%m%d%H%M%SZ", date).encode()
    if date.tm_year > _LAST_SHORT_YEAR:
        return der.element(der.GENERALIZED_TIME, text)
    return der.element(der.UTC_TIME, text[2:])
