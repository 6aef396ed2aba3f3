"""Which other program has a serial port open. A lock stops only those that take it too."""

import os
from contextlib import suppress
from pathlib import Path


def other_user(port: str) -> str | None:
    """Only Linux tells, and only of the processes that this user may look at."""
    device = os.path.realpath(port)
    if not device.startswith("/dev/") or not Path(device).is_char_device():
        return None
    is_pty = device.startswith("/dev/pts/")
    if not is_pty and not device.startswith(("/dev/tty", "/dev/rfcomm")):
        return None
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            files = _open_files(process)
            # Whoever makes a pty may hold both its ends.
            made_it = is_pty and any(each.endswith("/ptmx") for each in files)
            if device in files and not made_it and int(process.name) != os.getpid():
                name = (process / "comm").read_text(errors="replace").strip()
                return f"{name} (process {process.name})"
    return None


def _open_files(process: Path) -> set[str]:
    files = set()
    with os.scandir(process / "fd") as entries:
        for entry in entries:
            with suppress(OSError):
                files.add(os.readlink(entry))
    return files
