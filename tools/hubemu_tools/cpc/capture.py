"""The bridge's capture file."""

import os
from contextlib import suppress
from pathlib import Path

from hubemu.errors import HubError

from .decoding.decoded import Decoded
from .pcapng import MAGIC, Writer

_BINARY = getattr(os, "O_BINARY", 0)


def check_replaceable(path: Path) -> None:
    if path.exists():
        if not path.is_file():
            raise HubError(f"Cannot capture to {path}: it is not a file.")
        with path.open("rb") as file:
            if file.read(len(MAGIC)) not in (b"", MAGIC):
                raise HubError(f"{path} exists and is no capture. Give another name.")


class Capture:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC | _BINARY, 0o600)
            self._file = os.fdopen(descriptor, "wb")
            self._writer = Writer(self._file)
        except OSError as error:
            raise HubError(f"Cannot capture to {path}: {error.strerror}.") from None

    def add(self, endpoint: str, is_sent: bool, decoded: Decoded, seconds: float) -> str | None:
        """Returns why the capture has ended, if it has."""
        packets = ((endpoint, decoded.packet), (f"{endpoint} (carried)", decoded.carried))
        try:
            for interface, packet in packets:
                if packet is not None:
                    link_type, shown, size = packet
                    comment = decoded.text + " (masked)" * (len(shown) < size)
                    self._writer.packet(
                        interface, link_type, seconds, not is_sent, shown, size, comment
                    )
        except OSError as error:
            self.close()
            return f"The capture in {self._path} ends here: {error.strerror}."
        return None

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()
