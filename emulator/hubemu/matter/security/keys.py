"""P-256 keys, signatures and key derivation.

A public key is an uncompressed point of 65 bytes, and a signature is r and s in 64 bytes.
"""

import hashlib
import hmac
from functools import cached_property
from random import Random

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import (
    decode_dss_signature,
    encode_dss_signature,
)
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from ..errors import MatterError

ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
SCALAR_SIZE = 32
PUBLIC_KEY_SIZE = 65
SIGNATURE_SIZE = 64


class BadKey(MatterError):
    pass


class PrivateKey:
    """Costs nothing until it is used."""

    def __init__(self, secret: bytes) -> None:
        self.secret = secret

    @staticmethod
    def generate(random: Random) -> "PrivateKey":
        return PrivateKey(random.randrange(1, ORDER).to_bytes(SCALAR_SIZE))

    @cached_property
    def public(self) -> bytes:
        numbers = self._key.public_key().public_numbers()
        return encode_point(numbers.x, numbers.y)

    def sign(self, data: bytes) -> bytes:
        return signature_from_der(self.sign_der(data))

    def sign_der(self, data: bytes) -> bytes:
        return self._key.sign(data, ec.ECDSA(SHA256(), deterministic_signing=True))

    def agree(self, public: bytes) -> bytes:
        """The ECDH secret."""
        return self._key.exchange(ec.ECDH(), load_public(public))

    @cached_property
    def _key(self) -> ec.EllipticCurvePrivateKey:
        return ec.derive_private_key(int.from_bytes(self.secret), ec.SECP256R1())


def encode_point(x: int, y: int) -> bytes:
    return b"\x04" + x.to_bytes(SCALAR_SIZE) + y.to_bytes(SCALAR_SIZE)


def load_public(public: bytes) -> ec.EllipticCurvePublicKey:
    if len(public) != PUBLIC_KEY_SIZE or public[0] != 4:
        raise BadKey("a public key is not an uncompressed point")
    try:
        return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), public)
    except ValueError:
        raise BadKey("a public key is not on the curve") from None


def verify(public: bytes, signature: bytes, data: bytes) -> bool:
    if len(signature) != SIGNATURE_SIZE:
        return False
    return verify_der(public, signature_to_der(signature), data)


def verify_der(public: bytes, signature: bytes, data: bytes) -> bool:
    try:
        load_public(public).verify(signature, data, ec.ECDSA(SHA256()))
    except (BadKey, InvalidSignature):
        return False
    return True


def signature_to_der(signature: bytes) -> bytes:
    r, s = signature[:SCALAR_SIZE], signature[SCALAR_SIZE:]
    return encode_dss_signature(int.from_bytes(r), int.from_bytes(s))


def signature_from_der(signature: bytes) -> bytes:
    r, s = decode_dss_signature(signature)
    return r.to_bytes(SCALAR_SIZE) + s.to_bytes(SCALAR_SIZE)


def key_id(public: bytes) -> bytes:
    return hashlib.sha1(public, usedforsecurity=False).digest()


def sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def mac(key: bytes, data: bytes) -> bytes:
    return hmac.digest(key, data, "sha256")


def derive(secret: bytes, salt: bytes, purpose: bytes, size: int) -> bytes:
    return HKDF(SHA256(), size, salt, purpose).derive(secret)
