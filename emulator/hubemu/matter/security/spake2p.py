"""SPAKE2+ on P-256, with the key schedule of the draft that Matter follows, not RFC 9383's."""

from hashlib import pbkdf2_hmac
from random import Random
from typing import TYPE_CHECKING, NamedTuple

from .keys import (
    ORDER,
    SCALAR_SIZE,
    BadKey,
    PrivateKey,
    derive,
    encode_point,
    load_public,
    mac,
    sha256,
)

if TYPE_CHECKING:
    from Crypto.PublicKey.ECC import EccPoint  # type: ignore[attr-defined]

_M = encode_point(
    0x886E2F97ACE46E55BA9DD7242579F2993B64E16EF3DCAB95AFD497333D8FA12F,
    0x5FF355163E43CE224E0B0E65FF02AC8E5C7BE09419C785E0CA547D55A12E2D20,
)
_N = encode_point(
    0xD8BBD6C639C62937B04D997F38C3770719C629D7014D49A24B4F98BAA1292B49,
    0x07D60AA6BFADE45008A636337F5168C64D9BD36034808CD564490B1E656EDBE7,
)
_STRETCHED_SIZE = SCALAR_SIZE + 8


class Agreement(NamedTuple):
    secret: bytes
    prover_confirmation: bytes
    verifier_confirmation: bytes

    def __repr__(self) -> str:
        return "Agreement(...)"


class Prover:
    """The side that knows the passcode."""

    def __init__(self, passcode: int, salt: bytes, iterations: int, random: Random) -> None:
        self._w0, self._w1 = _stretch(passcode, salt, iterations)
        self._x, self.share = _make_share(self._w0, _M, random)

    def agree(self, context: bytes, share: bytes) -> Agreement:
        peer = _unmask(share, self._w0, _N)
        return _agreement(context, self.share, share, peer * self._x, peer * self._w1, self._w0)


class Verifier:
    """The side that holds only what `make_verifier` gave."""

    def __init__(self, verifier: bytes, random: Random) -> None:
        self._w0 = int.from_bytes(verifier[:SCALAR_SIZE]) % ORDER
        self._l = _point(verifier[SCALAR_SIZE:])
        self._y, self.share = _make_share(self._w0, _N, random)

    def agree(self, context: bytes, share: bytes) -> Agreement:
        peer = _unmask(share, self._w0, _M)
        return _agreement(context, share, self.share, peer * self._y, self._l * self._y, self._w0)


def make_verifier(passcode: int, salt: bytes, iterations: int) -> bytes:
    """The 97 bytes with which a device can check a passcode that it does not hold."""
    w0, w1 = _stretch(passcode, salt, iterations)
    return w0.to_bytes(SCALAR_SIZE) + PrivateKey(w1.to_bytes(SCALAR_SIZE)).public


def _stretch(passcode: int, salt: bytes, iterations: int) -> tuple[int, int]:
    password = passcode.to_bytes(4, "little")
    both = pbkdf2_hmac("sha256", password, salt, iterations, 2 * _STRETCHED_SIZE)
    w0, w1 = both[:_STRETCHED_SIZE], both[_STRETCHED_SIZE:]
    return int.from_bytes(w0) % ORDER, int.from_bytes(w1) % ORDER


def _make_share(w0: int, mask: bytes, random: Random) -> tuple[int, bytes]:
    key = PrivateKey.generate(random)
    share = _point(mask) * w0
    share += _point(key.public)
    return int.from_bytes(key.secret), _encode(share)


def _unmask(share: bytes, w0: int, mask: bytes) -> "EccPoint":
    point = _point(mask) * (ORDER - w0)
    point += _point(share)
    return point


def _agreement(
    context: bytes, x: bytes, y: bytes, z: "EccPoint", v: "EccPoint", w0: int
) -> Agreement:
    items = context, b"", b"", _M, _N, x, y, _encode(z), _encode(v), w0.to_bytes(SCALAR_SIZE)
    digest = sha256(b"".join(len(item).to_bytes(8, "little") + item for item in items))
    keys = derive(digest[:16], b"", b"ConfirmationKeys", 32)
    return Agreement(digest[16:], mac(keys[:16], y), mac(keys[16:], x))


def _point(encoded: bytes) -> "EccPoint":
    # Slow to import, and needed only while commissioning.
    from Crypto.PublicKey.ECC import EccPoint  # type: ignore[attr-defined]

    # EccPoint alone would take zeros, as the point at infinity.
    numbers = load_public(encoded).public_numbers()
    return EccPoint(numbers.x, numbers.y, "p256")


def _encode(point: "EccPoint") -> bytes:
    x, y = map(int, point.xy)
    if not y:
        raise BadKey("a share leads to the point at infinity")
    return encode_point(x, y)
