"""The firmware's source: finding it, reading it, and naming it by content."""

import hashlib
import os
from codecs import BOM_UTF8
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import hubemu_firmware

from ..bounded_file import read_bounded
from .errors import BuildError

PACKAGE = "__init__"
ENTRY = "app"
MAX_IMAGE_MIB = 16
STOCK_FOLDER = Path(hubemu_firmware.__file__).parent

Sources = Mapping[str, bytes]  # By the module's name.


def find_firmware(start: str | os.PathLike[str] | None = None) -> Path:
    """The folder with the modules: `start`, or the usual place in it. By default, from here."""
    try:
        top = Path(start or ".").expanduser()
        for inner in (".", STOCK_FOLDER.name, "firmware", f"firmware/{STOCK_FOLDER.name}"):
            if all((top / inner / f"{name}.py").is_file() for name in (ENTRY, "board")):
                return top / inner
    except (OSError, RuntimeError) as error:
        raise BuildError(f"Cannot read {start}: {getattr(error, 'strerror', error)}") from None
    raise BuildError(
        f"{top.absolute()} holds no firmware (app.py and board.py)."
        " `hubctl build --init DIR` gives you a copy to edit."
    )


def read_sources(folder: Path) -> dict[str, bytes]:
    """The same whichever way an editor saved them. Its lock and backup files are left out."""
    try:
        paths = [path for path in sorted(folder.glob("*.py")) if is_module_name(path.stem)]
        return {path.stem: _normalised(read_bounded(path, MAX_IMAGE_MIB)) for path in paths}
    except OSError as error:
        raise BuildError(f"Cannot read {error.filename}: {error.strerror}") from None


@cache
def stock_sources() -> Sources:
    """Those that were installed with the emulator, as this process first saw them."""
    return read_sources(STOCK_FOLDER)


def digest(sources: Sources) -> str:
    sha256 = hashlib.sha256()
    for name in sorted(sources):
        sha256.update(b"%s %d\n%s" % (name.encode(), len(sources[name]), sources[name]))
    return sha256.hexdigest()


def is_module_name(name: str) -> bool:
    return name.isascii() and name.isidentifier()


def _normalised(source: bytes) -> bytes:
    source = source.removeprefix(BOM_UTF8)
    return source.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in source else source
