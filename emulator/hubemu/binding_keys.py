"""The keys that this computer shares with radios, one file each.

A board may never be able to bind again, so no file here is ever replaced or removed once it holds a
key. A board has no name on the wire: a host tries the keys in turn.
"""

import json
import os
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from .config import CONFIG_VARIABLE, user_data_folder
from .errors import HubError
from .private_file import write_private

FOLDER_VARIABLE = "HUBEMU_BINDING_KEYS"
FORMAT = 1

_MAX_FILE_BYTES = 65_536
_KEY = re.compile(r"(?:0x)?([0-9a-f]{32})", re.IGNORECASE)
_NO_KEY_YET = "-" * 32


class _Stored(NamedTuple):
    path: Path
    port: str
    key: bytes


class KeySlot:
    """A file with room for a key, so that a full or read-only disk shows before a board binds."""

    def __init__(self, port: str) -> None:
        self._port = port
        name = f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{os.urandom(4).hex()}.json"
        self.path = folder() / name
        self.is_filled = False
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            write_private(self.path, self._encode(_NO_KEY_YET))
        except OSError as error:
            raise HubError(f"Cannot store a key in {self.path.parent}: {error.strerror}.") from None

    def fill(self, key: bytes) -> None:
        """Write over the room that was kept. The key is on the disk when this returns."""
        self.is_filled = True
        with open(self.path, "r+b") as file:
            file.write(self._encode(key.hex()))
            file.flush()
            os.fsync(file.fileno())

    def discard(self) -> None:
        """Remove the file, unless it holds a key."""
        if not self.is_filled:
            self.path.unlink(missing_ok=True)

    def _encode(self, key_text: str) -> bytes:
        return json.dumps({"format": FORMAT, "key": key_text, "port": self._port}).encode() + b"\n"


def folder() -> Path:
    if given := os.environ.get(FOLDER_VARIABLE):
        return Path(given).expanduser().absolute()
    if config := os.environ.get(CONFIG_VARIABLE):
        return Path(config).expanduser().absolute() / "binding-keys"
    return user_data_folder() / "binding-keys"


def stored_keys(port: str) -> list[bytes]:
    """The likeliest first: those stored for this port, and among equals the newest."""
    ranked = sorted(_stored(), key=lambda each: each.port != port)
    return list(dict.fromkeys(each.key for each in ranked))


def file_of(key: bytes) -> Path | None:
    return next((each.path for each in _stored() if each.key == key), None)


def save_key(port: str, key: bytes) -> Path:
    """Return the file that holds the key, which may have been stored before."""
    if known := file_of(key):
        return known
    slot = KeySlot(port)
    try:
        slot.fill(key)
    except OSError as error:
        raise HubError(f"Cannot store a key in {slot.path}: {error.strerror}.") from None
    return slot.path


def read_key_file(path: str | os.PathLike[str]) -> bytes:
    """Takes one of our files, or 32 hexadecimal digits, which is how other hosts keep a key."""
    text = _read(Path(path))
    if text.startswith("{"):
        text = _parse(Path(path), text)[1]
    match = _KEY.fullmatch(text)
    if match is None:
        raise HubError(f"{path} holds no binding key, which is 32 hexadecimal digits.")
    return bytes.fromhex(match[1])


def _stored() -> list[_Stored]:
    place = folder()
    try:
        names = os.listdir(place)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise HubError(f"Cannot read the keys in {place}: {error.strerror}.") from None
    found = []
    for name in sorted(names, reverse=True):
        if name.endswith(".json") and not name.startswith("."):
            port, key_text = _parse(place / name, _read(place / name))
            if key_text != _NO_KEY_YET:
                found.append(_Stored(place / name, port, bytes.fromhex(key_text)))
    return found


def _read(path: Path) -> str:
    try:
        with open(path, "rb") as file:
            return file.read(_MAX_FILE_BYTES).decode("utf-8-sig").strip()
    except OSError as error:
        raise HubError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise HubError(f"{path} is not UTF-8 text. A key file has 32 hexadecimal digits.") from None


def _parse(path: Path, text: str) -> tuple[str, str]:
    try:
        stored = json.loads(text)
        if stored["format"] > FORMAT:
            raise HubError(f"{path} is from a newer release of hubemu.")
        if stored["key"] != _NO_KEY_YET and len(bytes.fromhex(stored["key"])) != 16:
            raise ValueError
        return str(stored["port"]), stored["key"]
    except (ValueError, LookupError, TypeError, RecursionError):
        raise HubError(f"{path} is damaged. Restore it, or move it away.") from None
