"""One session's key, and AES-256-GCM with it. Imported only when a session starts."""

from hashlib import sha256

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from ._frames import CRC_SIZE, HEADER_SIZE, TAG_SIZE, encode_header
from ._security import RANDOM_SIZE
from ._system import U8, U32

_HALF = RANDOM_SIZE // 2
_FULL_TAG_SIZE = 16
_FROM_PRIMARY = 1 << 31


class Session:
    def __init__(
        self, binding_key: bytes, primary_random: bytes, secondary_random: bytes, is_primary: bool
    ) -> None:
        ids = sha256(primary_random[:_HALF] + secondary_random[:_HALF]).digest()
        primary, secondary = (ids[0:7], _FROM_PRIMARY), (ids[8:15], 0)
        self._ours, self._theirs = (primary, secondary) if is_primary else (secondary, primary)
        key = sha256(primary_random[_HALF:] + secondary_random[_HALF:] + binding_key).digest()
        self._sealer = AESGCM(key)
        self._aes = algorithms.AES(key)  # `AESGCM` cannot check a shortened tag.

    def seal(self, endpoint: int, counter: int, control: int, data: bytes) -> bytes:
        """`control` has its ack bits zeroed."""
        nonce = _nonce(endpoint, self._ours, counter)
        header = _covered_header(endpoint, len(data) + TAG_SIZE, control)
        return self._sealer.encrypt(nonce, data, header)[: TAG_SIZE - _FULL_TAG_SIZE]

    def unseal(self, endpoint: int, counter: int, control: int, sealed: bytes) -> bytes | None:
        """Return None unless the peer sealed this with this counter and header."""
        if len(sealed) < TAG_SIZE:
            return None
        mode = modes.GCM(_nonce(endpoint, self._theirs, counter), sealed[-TAG_SIZE:], TAG_SIZE)
        decryptor = Cipher(self._aes, mode).decryptor()
        decryptor.authenticate_additional_data(_covered_header(endpoint, len(sealed), control))
        try:
            return decryptor.update(sealed[:-TAG_SIZE]) + decryptor.finalize()
        except InvalidTag:
            return None


def _nonce(endpoint: int, sender: tuple[bytes, int], counter: int) -> bytes:
    return U8.pack(endpoint) + sender[0] + U32.pack(counter | sender[1])


def _covered_header(endpoint: int, sealed_size: int, control: int) -> bytes:
    return encode_header(endpoint, sealed_size + CRC_SIZE, control)[: HEADER_SIZE - CRC_SIZE]
