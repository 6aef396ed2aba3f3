"""A snapshot as bytes: one CBOR map, whose first three members every format keeps in place.

kind      "hubemu snapshot"
format    a number below 24
sha256    of the rest of the file, which is checked before any of it is decoded
content   see `snapshot.py`
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

import cbor2

from .errors import SnapshotError
from .esp32.stored_flash import from_format_1
from .private_file import write_private
from .spelling import shown

FORMAT = 2
MAX_BYTES = 64 * 2**20

_START = b"\xa4\x64kind\x6fhubemu snapshot\x66format"
_DIGEST_KEY = b"\x66sha256\x58\x20"
_CONTENT_KEY = b"\x67content"
_LAST_FORMAT = 23
_MAX_DEPTH = 64
_SCALARS = {type(None), bool, int, float, str, bytes}


def read(path: str | os.PathLike[str]) -> bytes:
    with about(path), open(path, "rb") as file:
        data = file.read(MAX_BYTES + 1)
        _check_start_and_size(data)
    return data


def write(path: str | os.PathLike[str], data: bytes) -> None:
    with about(path):
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_file():
            raise SnapshotError("This is not an ordinary file.")
        write_private(target, data)


@contextmanager
def about(path: object) -> Iterator[None]:
    if not isinstance(path, str | os.PathLike):
        given = "bytes" if isinstance(path, bytes) else shown(path)
        raise SnapshotError(f"A snapshot's file is given by its path, not {given}.")
    try:
        yield
    except OSError as error:
        raise SnapshotError(f"{path}: {error.strerror}.") from None
    except ValueError:
        raise SnapshotError(f"{shown(path)} is not a usable path.") from None
    except SnapshotError as error:
        raise SnapshotError(f"{path}: {error}") from None


def encode(content: dict[str, Any]) -> bytes:
    rest = _CONTENT_KEY + cbor2.dumps(content)
    data = _START + bytes([FORMAT]) + _DIGEST_KEY + sha256(rest).digest() + rest
    _check_start_and_size(data)
    return data


def decode(data: bytes) -> Any:
    """Its content, in the present format."""
    _check_start_and_size(data)
    number, sealed = data[len(_START) : len(_START) + 1], data[len(_START) + 1 :]
    if number and FORMAT < number[0] <= _LAST_FORMAT:
        raise SnapshotError(
            f"This snapshot is from a newer release of hubemu: it has format {number[0]},"
            f" and this release reads {FORMAT}."
        )
    rest = sealed[len(_DIGEST_KEY) + sha256().digest_size :]
    seal = _DIGEST_KEY + sha256(rest).digest()
    if not (number and 1 <= number[0] <= FORMAT) or not sealed.startswith(seal + _CONTENT_KEY):
        raise SnapshotError("This snapshot is damaged: it was cut short or changed.")
    content = decode_plain(rest.removeprefix(_CONTENT_KEY))
    if number[0] == 1:
        content["world"]["flash"] = from_format_1(content["world"]["flash"])
    return content


def decode_plain(data: bytes) -> Any:
    """Raises for the objects and shared references that CBOR's tags can make."""
    value = cbor2.loads(data, value_sharing=False)
    level = [value]
    for _ in range(_MAX_DEPTH):
        inner: list[Any] = []
        for each in level:
            if type(each) is dict:
                inner += each.keys()
                inner += each.values()
            elif type(each) in (list, tuple):
                inner += each
            elif type(each) not in _SCALARS:
                raise ValueError("not plain data")
        if not inner:
            return value
        level = inner
    raise ValueError("nested too deep")


def _check_start_and_size(data: bytes) -> None:
    if not data.startswith(_START):
        raise SnapshotError("This is not a hubemu snapshot.")
    if len(data) > MAX_BYTES:
        raise SnapshotError(f"A snapshot has at most {MAX_BYTES // 2**20} MiB.")
