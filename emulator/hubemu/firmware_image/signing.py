"""Ed25519 signatures of images, and public keys as text."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ..errors import HubError

KEY_BYTES = 32

_PURPOSE = b"hubemu app image\0"
# Sets a public key apart from a private one, which is as long.
_PREFIX = "ed25519:"


class SigningKey:
    def __init__(self, seed: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = self._key.public_key().public_bytes_raw()

    def sign(self, message: bytes) -> bytes:
        return self._key.sign(_PURPOSE + message)


def is_signed_by(public: bytes, message: bytes, signature: bytes) -> bool:
    try:
        Ed25519PublicKey.from_public_bytes(public).verify(signature, _PURPOSE + message)
    except (InvalidSignature, ValueError):
        return False
    return True


def key_text(public: bytes) -> str:
    return _PREFIX + public.hex()


def key_from_text(text: str) -> bytes:
    try:
        public = bytes.fromhex(text.strip().removeprefix(_PREFIX))
    except ValueError:
        public = b""
    if not text.strip().startswith(_PREFIX) or len(public) != KEY_BYTES:
        raise HubError(f"A public key is {_PREFIX} and 64 hex digits, as `hubctl trust` prints it.")
    return public
