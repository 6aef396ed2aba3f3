"""Noise_NNpsk0_25519_ChaChaPoly_SHA256 in both roles, with empty handshake payloads.

    -> psk, e
    <- e, ee

Each side calls `write` and `read` once, the initiator in that order, and then `split`.
"""

import hashlib
import hmac
import struct

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

PROTOCOL_NAME = "Noise_NNpsk0_25519_ChaChaPoly_SHA256"
KEY_SIZE = 32
TAG_SIZE = 16

_nonce = struct.Struct("<4xQ").pack


class NoiseError(Exception):
    """The peer's message is malformed."""


class BadTag(NoiseError):
    """The peer has another key, or its message was changed on the way."""


class Cipher:
    """One direction of a conversation."""

    def __init__(self, key: bytes) -> None:
        self._aead = ChaCha20Poly1305(key)
        self._count = 0

    def encrypt(self, plaintext: bytes, associated: bytes | None = None) -> bytes:
        self._count += 1
        return self._aead.encrypt(_nonce(self._count - 1), plaintext, associated)

    def decrypt(self, ciphertext: bytes, associated: bytes | None = None) -> bytes:
        try:
            plaintext = self._aead.decrypt(_nonce(self._count), ciphertext, associated)
        except InvalidTag:
            raise BadTag("a message failed authentication") from None
        self._count += 1
        return plaintext


def _hkdf(chaining_key: bytes, material: bytes, outputs: int) -> list[bytes]:
    secret = hmac.digest(chaining_key, material, "sha256")
    blocks = [b""]
    for number in range(1, outputs + 1):
        blocks.append(hmac.digest(secret, blocks[-1] + bytes((number,)), "sha256"))
    return blocks[1:]


class Handshake:
    def __init__(self, psk: bytes, prologue: bytes, *, initiator: bool) -> None:
        self._initiator = initiator
        self._ephemeral = X25519PrivateKey.generate()
        self._remote = b""
        self._hash = self._chaining_key = hashlib.sha256(PROTOCOL_NAME.encode()).digest()
        self._mix_hash(prologue)
        self._chaining_key, psk_hash, _ = _hkdf(self._chaining_key, psk, 3)
        self._mix_hash(psk_hash)

    def write(self) -> bytes:
        public = self._ephemeral.public_key().public_bytes_raw()
        cipher = self._mix_ephemeral(public, second_message=not self._initiator)
        tag = cipher.encrypt(b"", self._hash)
        self._mix_hash(tag)
        return public + tag

    def read(self, message: bytes) -> None:
        if len(message) != KEY_SIZE + TAG_SIZE:
            raise NoiseError("a handshake message has the wrong size")
        self._remote, tag = message[:KEY_SIZE], message[KEY_SIZE:]
        cipher = self._mix_ephemeral(self._remote, second_message=self._initiator)
        cipher.decrypt(tag, self._hash)
        self._mix_hash(tag)

    def split(self) -> tuple[Cipher, Cipher]:
        """Return this side's sending and receiving ciphers."""
        first, second = map(Cipher, _hkdf(self._chaining_key, b"", 2))
        return (first, second) if self._initiator else (second, first)

    def _mix_ephemeral(self, public: bytes, *, second_message: bool) -> Cipher:
        """Run `e`, then `ee` in the second message, and return the cipher for the payload."""
        self._mix_hash(public)
        cipher = self._mix_key(public)
        if not second_message:
            return cipher
        try:
            shared = self._ephemeral.exchange(X25519PublicKey.from_public_bytes(self._remote))
        except ValueError:
            raise NoiseError("the peer's public key is weak") from None
        return self._mix_key(shared)

    def _mix_hash(self, data: bytes) -> None:
        self._hash = hashlib.sha256(self._hash + data).digest()

    def _mix_key(self, material: bytes) -> Cipher:
        self._chaining_key, key = _hkdf(self._chaining_key, material, 2)
        return Cipher(key)
