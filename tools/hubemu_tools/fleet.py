"""Many hubs in one process, each with a numbered state folder inside the fleet's."""

import gc
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import Any, Self

from hubemu import Hub, HubError, Snapshot
from hubemu.home.description import as_document, load_home

MOST_WITH_SERIAL_PORTS = 100  # Each takes two of the system's few ptys.
MOST_ANNOUNCED = 32  # Each has an mDNS responder, with its own thread.
MOST_ON_WINDOWS = 200  # Its event loop watches 512 sockets.

_FILES_PER_HUB = 5  # The lock, two listeners, and a client of each.
_FILES_PER_SERIAL_PORT = 4
_FILES_PER_LOOP = 3
_SPARE_FILES = 100
_CLOSERS = 8  # Closing is mostly waiting for the disk.


class Fleet:
    """`settings` are those of `Hub`. Ports and seeds count up from theirs."""

    def __init__(self, folder: Path, size: int, settings: dict[str, Any]) -> None:
        self.hubs: dict[Path, Hub] = {}
        self.has_serial_ports = size <= MOST_WITH_SERIAL_PORTS and sys.platform != "win32"
        self._folders = [folder / str(number) for number in range(1, size + 1)]
        self._settings = dict(settings)
        self._port_step = int(settings["port"] != 0 and settings["host"] != "auto")
        self._paired: Snapshot | None = None
        self._check_addresses(size)
        self._make_room_for_files(size)
        # Read once: the file may be a pipe, or be edited meanwhile.
        if "home" in settings:
            self._settings["home"] = as_document(load_home(settings["home"]))
        if "snapshot" in settings:
            self._settings["snapshot"] = Snapshot.load(settings["snapshot"])
        _prepare_folder(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with ThreadPoolExecutor(_CLOSERS) as closers:
            closings = [closers.submit(hub.close) for hub in self.hubs.values()]
        for closing in closings:
            closing.result()

    def boot(self) -> Iterator[int]:
        """Gives the number of each hub as it is up."""
        for index, folder in enumerate(self._folders):
            try:
                self._boot_one(index, folder)
            except HubError as error:
                raise HubError(f"Hub {index + 1}: {error}") from None
            # Else each full collection would walk through all the hubs so far.
            gc.collect()
            gc.freeze()
            yield index + 1

    def _boot_one(self, index: int, folder: Path) -> None:
        """Only the first new hub pairs the home. The other new ones start from its snapshot."""
        own = self._settings | {"port": self._settings["port"] + index * self._port_step}
        if "seed" in own:
            own["seed"] += index
        is_new = "snapshot" not in own and not (folder / "world.cbor").exists()
        if is_new and self._paired is not None:
            own |= {"home": None, "snapshot": self._paired}
        hub = self.hubs[folder] = Hub(state=folder, **own)
        if is_new and self._paired is None and folder != self._folders[-1]:
            self._paired = hub.snapshot()

    def _check_addresses(self, size: int) -> None:
        host, first = self._settings["host"], self._settings["port"]
        if first + (size - 1) * self._port_step > 0xFFFF:
            raise HubError(f"{size} ports from {first} on go past 65535. Give a lower --port.")
        if size > MOST_ANNOUNCED and ("advertise" in self._settings or _is_announced(host)):
            raise HubError(
                f"At most {MOST_ANNOUNCED} hubs can be announced by mDNS, as --advertise and an"
                " IPv4 --host beyond loopback ask. Keep a larger fleet on loopback."
            )

    def _make_room_for_files(self, size: int) -> None:
        if sys.platform == "win32":
            if size > MOST_ON_WINDOWS:
                raise HubError(f"On Windows a fleet has at most {MOST_ON_WINDOWS} hubs.")
        else:
            import resource

            each = _FILES_PER_HUB + _FILES_PER_SERIAL_PORT * self.has_serial_ports
            each += _FILES_PER_LOOP * ("firmware" in self._settings)
            needed = _SPARE_FILES + size * each
            soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
            # macOS refuses its own hard limit, which is infinite.
            for wanted in (hard, max(soft, needed)):
                with suppress(ValueError, OSError):
                    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
                    soft = wanted
                    break
            if soft != resource.RLIM_INFINITY and soft < needed:
                raise HubError(
                    f"{size} hubs need {needed} open files, and the limit is {soft}."
                    " Raise it (`ulimit -Hn`), or run fewer."
                )


def _is_announced(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host not in ("auto", "localhost")
    return address.version == 4 and not address.is_loopback


def _prepare_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        names = [each.name for each in folder.iterdir()]
    except OSError as error:
        raise HubError(f"Cannot use the state folder {folder}: {error.strerror}.") from None
    if not all(name.isdecimal() or name.startswith(".") for name in names):
        held = "a single hub" if "identity.json" in names else "other files"
        raise HubError(f"{folder} holds {held}. Give the fleet a folder of its own.")
