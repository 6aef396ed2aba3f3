"""Writes a file that only its owner can read, whole or not at all."""

import os
from contextlib import suppress
from pathlib import Path

DRAFTS = ".*.new"


def write_private(path: Path, data: bytes) -> None:
    draft = path.with_name(DRAFTS.replace("*", os.urandom(8).hex()))
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    # Some systems cannot open or sync a folder, and the file is in place all the same.
    with suppress(OSError):
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
