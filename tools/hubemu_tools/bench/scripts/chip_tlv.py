"""The official Matter SDK's TLV decoder, which loads no native code and uses no network."""
# mypy: disable-error-code="import-not-found"

from typing import Any

from chip.tlv import TLVReader, TLVWriter

from .decoding import time_decoding
from .serve import serve


def time(data: str, count: int) -> float | None:
    return time_decoding(_decode, _encode, bytes.fromhex(data), count)


def _decode(data: bytes) -> Any:
    return TLVReader(data).get()["Any"]


def _encode(value: Any) -> bytes:
    writer = TLVWriter()
    writer.put(None, value)
    return bytes(writer.encoding)


if __name__ == "__main__":
    serve(time)
