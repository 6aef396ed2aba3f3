"""The messages of endpoint 1, `body length | id | body`, and the key exchange of a binding."""

from collections.abc import Callable
from struct import Struct

from ._errors import CpcUsageError

Random = Callable[[int], bytes]

KEY_SIZE = 16
PUBLIC_KEY_SIZE = 32
RANDOM_SIZE = 64

BIND = 1
PLAINTEXT_KEY = 2
PUBLIC_KEY = 3
START_SESSION = 4
UNBIND = 5
REPLY = 0x8000  # plus the request's id

# By request: the size of its body, and that of its reply after the status.
SIZES = {
    BIND: (1, 0),
    PLAINTEXT_KEY: (KEY_SIZE, 0),
    PUBLIC_KEY: (PUBLIC_KEY_SIZE, PUBLIC_KEY_SIZE),
    START_SESSION: (RANDOM_SIZE, RANDOM_SIZE),
    UNBIND: (0, 0),
}
METHODS = {"plaintext": b"\0", "ecdh": b"\1"}

OK = 0
FAILED = 0x01
DENIED = 0x08
NOT_SUPPORTED = 0x0F
NOT_BOUND = 0x11
ALREADY_BOUND = 0x12
WRONG_METHOD = 0x24

# The values of property 0x301.
NO_SESSION = 2
SESSION_UP = 5

_HEADER = Struct("<HH")


def encode_message(message_id: int, body: bytes) -> bytes:
    return _HEADER.pack(len(body), message_id) + body


def decode_message(payload: bytes) -> tuple[int, bytes] | None:
    """Return the id and the body, or None if the payload is malformed."""
    if len(payload) < _HEADER.size:
        return None
    length, message_id = _HEADER.unpack_from(payload)
    body = payload[_HEADER.size :]
    return (message_id, body) if length == len(body) else None


def checked_key(key: bytes) -> bytes:
    if not isinstance(key, bytes) or len(key) != KEY_SIZE:
        raise CpcUsageError(f"a binding key must be {KEY_SIZE} bytes")
    return key


class KeyExchange:
    """X25519, with the public keys and the shared secret in the reverse of RFC 7748's order."""

    def __init__(self, random: Random) -> None:
        from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

        self._private = X25519PrivateKey.from_private_bytes(random(PUBLIC_KEY_SIZE))
        self.public_key = self._private.public_key().public_bytes_raw()[::-1]

    def binding_key(self, peer_key: bytes) -> bytes | None:
        """Return None if the peer's key is one of the few that give no secret."""
        from hashlib import sha256

        from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

        try:
            secret = self._private.exchange(X25519PublicKey.from_public_bytes(peer_key[::-1]))
        except ValueError:
            return None
        return sha256(secret[::-1]).digest()[:KEY_SIZE]
