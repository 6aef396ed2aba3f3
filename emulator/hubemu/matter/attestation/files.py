"""A user's own credentials and trusted roots, from PEM or DER files."""

import binascii
import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from ..security import keys
from .credentials import Credentials
from .declaration import Declaration
from .errors import AttestationError

_SUFFIXES = (".der", ".pem", ".crt", ".cer")
_MAX_FILE_BYTES = 1 << 22
# It must fit one message, beside a nonce.
_MAX_DECLARATION_BYTES = 850
_DER_SEQUENCE = b"\x30"
_PEM = rb"-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \1-----"


def load_credentials(folder: str | PathLike[str]) -> Credentials:
    """From the files paa, pai, dac, dac-key and declaration, each `.der` or `.pem`."""
    from .verification import Chain

    folder = Path(folder)
    paa, pai, dac, key, cms = (
        _only_item(folder, name) for name in ("paa", "pai", "dac", "dac-key", "declaration")
    )
    try:
        chain, declaration, secret = Chain(dac, pai, [paa]), Declaration(cms), _secret_in(key)
        if keys.PrivateKey(secret).public != chain.dac.public_key:
            raise AttestationError("dac-key is not the DAC's key.")
        if len(cms) > _MAX_DECLARATION_BYTES:
            raise AttestationError(f"The declaration has over {_MAX_DECLARATION_BYTES} bytes.")
        is_own = chain.dac.product in declaration.products
        product = chain.dac.product if is_own else declaration.products[0]
        assert product is not None
        chain.check_declaration(declaration, declaration.vendor, product)
    except AttestationError as error:
        raise AttestationError(f"{folder}: {error}") from None
    return Credentials(paa, pai, dac, secret, cms, declaration.vendor, product)


def load_roots(paths: Iterable[str | PathLike[str]]) -> list[bytes]:
    """Each path is a file of certificates, or a folder of such files."""
    roots: dict[bytes, None] = {}
    for path in map(Path, paths):
        roots |= dict.fromkeys(_roots_in_folder(path) if path.is_dir() else _roots_in(path))
    return list(roots)


def _roots_in_folder(folder: Path) -> list[bytes]:
    """What else it holds is passed over, such as a device's own certificates and key."""
    roots, reason = [], ""
    for file in sorted(folder.glob("*")):
        try:
            roots += _roots_in(file) if file.suffix.lower() in _SUFFIXES else []
        except AttestationError as error:
            reason = f" {error}"
    if not roots:
        raise AttestationError(f"{folder} has no root in a {', '.join(_SUFFIXES)} file.{reason}")
    return roots


def _roots_in(file: Path) -> list[bytes]:
    from .certificates import Certificate

    roots = _items(file)
    try:
        for root in roots:
            certificate = Certificate(root, "file's content")
            if certificate.issuer != certificate.subject:
                raise AttestationError(f"This is no root: its issuer is {certificate.issuer}.")
    except AttestationError as error:
        raise AttestationError(f"{file}: {error}") from None
    return roots


def _only_item(folder: Path, name: str) -> bytes:
    if not folder.is_dir():
        raise AttestationError(f"{folder} is not a folder.")
    for suffix in _SUFFIXES:
        if (file := folder / f"{name}{suffix}").exists():
            items = _items(file)
            if len(items) > 1:
                raise AttestationError(f"{file} holds {len(items)} items, and should hold one.")
            return items[0]
    raise AttestationError(f"{folder} has no {name}.der or {name}.pem.")


def _items(file: Path) -> list[bytes]:
    """The DER in it: one item, or those of its PEM blocks."""
    try:
        with file.open("rb") as stream:
            data = stream.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise AttestationError(f"{file} cannot be read: {error.strerror}.") from None
    if len(data) > _MAX_FILE_BYTES:
        raise AttestationError(f"{file} is too large.")
    # OpenSSL writes the curve's name in a block of its own, before a key.
    blocks = [text for label, text in re.findall(_PEM, data) if label != b"EC PARAMETERS"]
    if not blocks and not data.startswith(_DER_SEQUENCE):
        raise AttestationError(f"{file} is neither PEM without a password nor DER.")
    try:
        return [binascii.a2b_base64(text) for text in blocks] or [data]
    except binascii.Error:
        raise AttestationError(f"{file} has a damaged PEM block.") from None


def _secret_in(der: bytes) -> bytes:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
    from cryptography.hazmat.primitives.serialization import load_der_private_key

    try:
        key = load_der_private_key(der, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, EllipticCurvePrivateKey) or key.curve.name != "secp256r1":
        raise AttestationError("dac-key is not a private key on P-256 without a password.")
    return key.private_numbers().private_value.to_bytes(keys.SCALAR_SIZE)
