"""GBL files of version 3: a list of `tag | length | data`, the last of which holds a CRC-32."""

import json
import re
import zlib
from struct import Struct

from ..errors import HubError

# Above the flash of any chip that takes version 3.
MAX_FILE_BYTES = 4 * 1024 * 1024
MAX_TAGS = 4096
MAX_METADATA_BYTES = 64 * 1024

# As the bootloader prints them after `file error`.
HEADER_EXPECTED = 0x41
BAD_CRC = 0x43
BAD_STRUCTURE = 0x4F
NO_KEY = 0x50

_HEADER = 0x03A617EB
_APPLICATION_INFO = 0xF40A0AF4
_BOOTLOADER = 0xF50909F5
_METADATA = 0xF60808F6
_END = 0xFC0404FC
# Plain twice, LZ4, LZMA, and a delta in those three forms.
_PROGRAM = {0xFE0101FE, 0xFD0303FD, 0xFD0505FD, 0xFD0707FD, 0xF80A0AF8, 0xF80B0BF8, 0xF80C0CF8}
_SECURE_ELEMENT = 0x5EA617EB
_ENCRYPTED_DATA = 0xF90707F9
_PAYLOADS = {*_PROGRAM, _BOOTLOADER, _SECURE_ELEMENT, _ENCRYPTED_DATA}

_LENGTHS = {_HEADER: 8, _APPLICATION_INFO: 28, _END: 4}
_SHORTEST = {_BOOTLOADER: 8, _SECURE_ELEMENT: 8} | dict.fromkeys(_PROGRAM, 4)
_FORMAT_MAJOR = 3
_IS_ENCRYPTED = 0x001
_IS_SIGNED = 0x100
_CRC_RESIDUE = 0x2144DF1C
_TWO_WORDS = Struct("<II")
# Of Nabu Casa's builds, in the order in which their flasher prefers them.
_VERSION_KEYS = ("cpc_version", "ezsp_version", "ot_rcp_version", "sdk_version")


class BadGbl(HubError):
    def __init__(self, code: int, problem: str) -> None:
        super().__init__(problem)
        self.code = code


class Reader:
    """Takes a file in pieces, as a bootloader does. It checks no signature and no address.

    `has_payload` is true from the first tag that would overwrite the application.
    """

    def __init__(self) -> None:
        self.is_complete = False
        self.is_encrypted = False
        self.is_signed = False
        self.has_payload = False
        self.has_application = False
        self.bootloader_version: int | None = None
        self.size = 0  # Up to the end of the last whole tag.
        self._number: int | None = None
        self._named_version: str | None = None
        self._data = bytearray()
        self._tags = 0

    @property
    def app_version(self) -> str | None:
        """That of the metadata, or else the number in the application's info."""
        return self._named_version or (None if self._number is None else str(self._number))

    def feed(self, piece: bytes) -> None:
        """What follows the end tag is padding."""
        if self.is_complete:
            return
        data = self._data
        data += piece
        while not self.is_complete and len(data) >= (start := self.size + _TWO_WORDS.size):
            tag, length = _TWO_WORDS.unpack_from(data, self.size)
            self._begin(tag, length)
            if len(data) < start + length:
                return
            self.size = start + length
            self._tags += 1
            self._take(tag, bytes(data[start : self.size]))

    def finish(self) -> None:
        if not self._tags:
            raise BadGbl(HEADER_EXPECTED, "it has no GBL header")
        if not self.is_complete:
            raise BadGbl(BAD_STRUCTURE, "it is cut short, and has no end tag")

    def _begin(self, tag: int, length: int) -> None:
        if not self._tags and tag != _HEADER:
            raise BadGbl(HEADER_EXPECTED, "it does not begin with the header of GBL version 3")
        if length != _LENGTHS.get(tag, length) or length < _SHORTEST.get(tag, 0):
            raise BadGbl(BAD_STRUCTURE, f"its tag {tag:#010x} cannot be {length} bytes long")
        if self.size + _TWO_WORDS.size + length > MAX_FILE_BYTES:
            raise BadGbl(BAD_STRUCTURE, f"its tags add up to more than {MAX_FILE_BYTES >> 20} MiB")
        if self._tags == MAX_TAGS:
            raise BadGbl(BAD_STRUCTURE, f"it has more than {MAX_TAGS} tags")
        self.has_payload |= tag in _PAYLOADS
        self.has_application |= tag in _PROGRAM

    def _take(self, tag: int, body: bytes) -> None:
        if tag == _HEADER:
            version, flags = _TWO_WORDS.unpack(body)
            if version >> 24 != _FORMAT_MAJOR:
                raise BadGbl(HEADER_EXPECTED, f"its header has version {version >> 24}, not 3")
            self.is_encrypted = bool(flags & _IS_ENCRYPTED)
            self.is_signed = bool(flags & _IS_SIGNED)
        elif tag == _APPLICATION_INFO:
            self._number = _TWO_WORDS.unpack_from(body)[1]
        elif tag == _BOOTLOADER:
            self.bootloader_version = _TWO_WORDS.unpack_from(body)[0]
        elif tag == _METADATA and len(body) <= MAX_METADATA_BYTES:
            self._named_version = self._named_version or _version_in(body)
        elif tag == _END:
            if zlib.crc32(self._data[: self.size]) != _CRC_RESIDUE:
                raise BadGbl(BAD_CRC, "its CRC is wrong, so it is damaged")
            self.is_complete = True


def read(data: bytes) -> Reader:
    reader = Reader()
    reader.feed(data)
    reader.finish()
    return reader


def _version_in(metadata: bytes) -> str | None:
    """A vendor may put anything there."""
    try:
        named = json.loads(metadata)
    except (ValueError, RecursionError):
        return None
    versions = map(named.get, _VERSION_KEYS) if isinstance(named, dict) else ()
    return next(
        (v for v in versions if isinstance(v, str) and re.fullmatch("[ -~]{1,64}", v)), None
    )
