"""An ESP32-S3 app image whose one segment holds the firmware's modules, as source.

    header       24 bytes, then the segment's address and length
    descriptor   256 bytes. In place of the ELF's hash it has that of the sources
    manifest     magic, format, `Board` version, the signer's key (zeros if unsigned)
    modules      each: lengths of name and source, name, source. Nothing is compressed
    signature    Ed25519, over all that is above
    trailer      padding, checksum and SHA-256, as in any app image

No date or path goes in, so the same sources and key give the same bytes.
"""

import hashlib
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from ..esp32.checksum import checksum
from .errors import BadImage
from .sources import MAX_IMAGE_MIB, Sources, digest, is_module_name

if TYPE_CHECKING:
    from .signing import SigningKey

HEADER_BYTES = 24
MAX_TEXT_BYTES = 31
MAX_IMAGE_BYTES = MAX_IMAGE_MIB << 20

_MAGIC = 0xE9
_ESP32_S3 = 9
_DIO, _16_MB_80_MHZ, _NO_WRITE_PROTECT_PIN = 2, 0x4F, 0xEE
_ADDRESS = 0x3C000020
_DESCRIPTOR_MAGIC = 0xABCD5432
_LOG2_PAGE_SIZE = 16
_MANIFEST_MAGIC = b"hubemufw"
_FORMAT = 1
_NO_KEY = bytes(32)
_SIGNATURE_BYTES = 64
_SHA256_BYTES = 32

_HEADER = struct.Struct("<BBBBIB3xHBHH4xB")
_SEGMENT = struct.Struct("<II")
_DESCRIPTOR = struct.Struct("<II8x32s32s32x32s32sHHB75x")
_MANIFEST = struct.Struct("<8sHHI32s")
_MODULE = struct.Struct("<HI")


class AppImage(NamedTuple):
    """What an image says of itself. Only `verify` tells whether to believe it."""

    project: str
    version: str
    board_version: int
    sha256: str  # Of the sources, as in the contract.
    modules: Sources
    signer: bytes | None
    signature: bytes
    signed_part: bytes
    data: bytes

    @property
    def size(self) -> int:
        return len(self.data)

    def __repr__(self) -> str:
        return f"<AppImage {self.project} {self.version} {self.sha256[:12]}>"


def encode(
    sources: Sources, project: str, version: str, board_version: int, key: "SigningKey | None"
) -> bytes:
    texts = (version.encode(), project.encode(), b"hubemu", bytes.fromhex(digest(sources)))
    signer = _NO_KEY if key is None else key.public
    parts = [
        _DESCRIPTOR.pack(_DESCRIPTOR_MAGIC, 0, *texts, 0, 0xFFFF, _LOG2_PAGE_SIZE),
        _MANIFEST.pack(_MANIFEST_MAGIC, _FORMAT, board_version, len(sources), signer),
    ]
    for name, source in sorted(sources.items()):
        parts += (_MODULE.pack(len(name), len(source)), name.encode(), source)
    body = b"".join(parts)
    body += bytes(-len(body) % 4)
    header = _header(len(body) + _SIGNATURE_BYTES)
    signature = bytes(_SIGNATURE_BYTES) if key is None else key.sign(header + body)
    return _sealed(body + signature)


def bootloader_bytes() -> bytes:
    """What stands at offset 0. It is a valid image, but the emulator does not run it."""
    return _sealed(b"hubemu bootloader".ljust(32, b"\0"))


def measure(head: bytes) -> int:
    """The size of one of our images, from its first 32 bytes."""
    if len(head) < HEADER_BYTES + _SEGMENT.size or head[0] != _MAGIC:
        raise BadImage(f"This is no app image (invalid header: 0x{head[:4][::-1].hex() or 0}).")
    _, segments, _, _, _, _, chip, *_, has_hash = _HEADER.unpack_from(head)
    if chip != _ESP32_S3:
        raise BadImage(f"This image is for chip {chip}, not for an ESP32-S3.")
    if segments != 1 or has_hash != 1:
        raise _not_ours()
    end = HEADER_BYTES + _SEGMENT.size + int(_SEGMENT.unpack_from(head, HEADER_BYTES)[1])
    return (end | 15) + 1 + _SHA256_BYTES


def parse(data: bytes) -> AppImage:
    """Checks that it is whole, and runs nothing. What follows the image is ignored."""
    size = measure(data)
    if size > len(data):
        raise BadImage(f"The image is cut short: it has {len(data)} of {size} bytes.")
    data = bytes(data[:size])
    start = HEADER_BYTES + _SEGMENT.size
    end = start + _SEGMENT.unpack_from(data, HEADER_BYTES)[1]
    if checksum(data[start:end]) != data[-_SHA256_BYTES - 1]:
        raise BadImage("The image is damaged: its checksum is wrong.")
    if hashlib.sha256(data[:-_SHA256_BYTES]).digest() != data[-_SHA256_BYTES:]:
        raise BadImage("The image is damaged: its SHA-256 is wrong.")
    signed = data[: max(end - _SIGNATURE_BYTES, 0)]
    try:
        magic, _, version, project, *_ = _DESCRIPTOR.unpack_from(signed, start)
        start += _DESCRIPTOR.size
        ours, format, board_version, count, signer = _MANIFEST.unpack_from(signed, start)
        if (magic, ours) != (_DESCRIPTOR_MAGIC, _MANIFEST_MAGIC):
            raise _not_ours()
        if format != _FORMAT:
            raise BadImage("This image is from a newer release of hubemu.")
        modules = _modules(signed, start + _MANIFEST.size, count)
    except (struct.error, ValueError):
        raise _not_ours() from None
    return AppImage(
        _text(project),
        _text(version),
        board_version,
        digest(modules),
        modules,
        None if signer == _NO_KEY else signer,
        data[len(signed) : end],
        signed,
        data,
    )


def _header(length: int) -> bytes:
    flash = (_DIO, _16_MB_80_MHZ, _ADDRESS, _NO_WRITE_PROTECT_PIN)
    header = _HEADER.pack(_MAGIC, 1, *flash, _ESP32_S3, 0, 0, 0xFFFF, True)
    return header + _SEGMENT.pack(_ADDRESS, length)


def _sealed(segment: bytes) -> bytes:
    image = _header(len(segment)) + segment
    image += bytes(~len(image) % 16) + bytes([checksum(segment)])
    return image + hashlib.sha256(image).digest()


def _modules(data: bytes, offset: int, count: int) -> Sources:
    modules: dict[str, bytes] = {}
    for _ in range(count):
        name_length, length = _MODULE.unpack_from(data, offset)
        start = offset + _MODULE.size + name_length
        name, offset = data[start - name_length : start].decode(), start + length
        if not is_module_name(name) or name in modules or offset > len(data):
            raise _not_ours()
        modules[name] = data[start:offset]
    return modules


def _text(field: bytes) -> str:
    text = field.partition(b"\0")[0].decode(errors="replace")
    return "".join(each if each.isprintable() else "?" for each in text)


def _not_ours() -> BadImage:
    return BadImage(
        "This image holds no hubemu firmware, and machine code cannot run here."
        " Make one with `hubctl build`."
    )


def read_file(path: str | os.PathLike[str]) -> bytes:
    with open(os.path.expanduser(path), "rb") as file:
        return file.read(MAX_IMAGE_BYTES)


@contextmanager
def about_file(path: str | os.PathLike[str]) -> Iterator[None]:
    """Has errors name the file."""
    try:
        yield
    except OSError as error:
        raise BadImage(f"{os.fspath(path)}: {error.strerror}.") from None
    except BadImage as error:
        raise BadImage(f"{os.fspath(path)}: {error}") from None
