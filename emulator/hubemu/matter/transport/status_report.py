"""The secure channel's StatusReport, which ends a handshake or a session. It is not TLV."""

from struct import Struct

from .message import SECURE_CHANNEL

STATUS_REPORT = 0x40

_GENERAL_SUCCESS = 0
_GENERAL_FAILURE = 1
_GENERAL_BUSY = 8

ESTABLISHED = 0
NO_SHARED_ROOT = 1
INVALID_PARAMETER = 2
CLOSE_SESSION = 3
BUSY = 4

_GENERAL_CODES = {
    ESTABLISHED: _GENERAL_SUCCESS,
    NO_SHARED_ROOT: _GENERAL_FAILURE,
    INVALID_PARAMETER: _GENERAL_FAILURE,
    CLOSE_SESSION: _GENERAL_SUCCESS,
    BUSY: _GENERAL_BUSY,
}
_FIELDS = Struct("<HIH")
_BUSY_WAIT_MS = 1000


def encode_status(code: int) -> bytes:
    wait = _BUSY_WAIT_MS.to_bytes(2, "little") if code == BUSY else b""
    return _FIELDS.pack(_GENERAL_CODES[code], SECURE_CHANNEL, code) + wait


def decode_status(payload: bytes) -> int | None:
    """The secure channel's code. None for another protocol's, or a success that says it failed."""
    if len(payload) < _FIELDS.size:
        return None
    general, protocol, code = _FIELDS.unpack_from(payload)
    succeeded = _GENERAL_CODES.get(code) == _GENERAL_SUCCESS
    if protocol != SECURE_CHANNEL or succeeded != (general == _GENERAL_SUCCESS):
        return None
    return int(code)


def busy_wait_ms(payload: bytes) -> int:
    """How long a busy peer asks to be left alone."""
    return int.from_bytes(payload[_FIELDS.size : _FIELDS.size + 2], "little")
