"""A folder that keeps one hub between runs, and tells other commands where it is running.

    identity.json   the LAN key and the MAC
    world.cbor      the hub's flash, the radio's memory, the house, its home and its provenance
    address.json    host and port, while the hub runs
    control.json    the control API's port and token, while `hubctl run` serves it
    dashboard.json  the port and the secret with which signed-in browsers find the next run
    cloud.json      the cloud stand-in's port and secret, which count while cloud.lock is locked
    serial.json     the serial port, while it is open
    rotation.json   the LAN key in force, while a fault has replaced it
    lock            locked while the hub runs

Each data file has a `format` number, and is replaced whole or not at all.
"""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .bounded_file import read_bounded
from .errors import HubError
from .identity import Identity
from .private_file import DRAFTS, write_private

FORMAT = 1
WORLD_FORMAT = 2
SIGN_IN_PAGE = "sign-in.html"

_WHILE_RUNNING = ("address.json", "control.json", "serial.json", "rotation.json", SIGN_IN_PAGE)
# Before the first dot, so hidden files count as ours.
_OUR_NAMES = {"identity", "world", "address", "control", "dashboard", "serial", "rotation"}
_OUR_NAMES |= {"cloud", "sign-in", "lock", ""}
_UNEXPECTED_CONTENT = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_MOST_MIB = {".json": 1, ".cbor": 1024}


class Address(NamedTuple):
    host: str
    port: int
    key_is_stored: bool  # False if this run was given a key, which the folder does not hold.


class ControlAccess(NamedTuple):
    port: int
    token: str

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def __repr__(self) -> str:
        return f"<ControlAccess {self.url}>"


class DashboardAccess(NamedTuple):
    port: int
    secret: bytes

    def __repr__(self) -> str:
        return f"<DashboardAccess at port {self.port}>"


class CloudAccess(NamedTuple):
    port: int
    secret: bytes

    def __repr__(self) -> str:
        return f"<CloudAccess at port {self.port}>"


class SerialAccess(NamedTuple):
    path: str | None
    console: str | None
    url: str | None


class StateFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self._lock: Any = None

    def claim(self) -> None:
        """Make the folder, private, and keep other hubs out of it until `release`."""
        with self._file_errors():
            self.path.mkdir(parents=True, exist_ok=True, mode=0o700)
            strangers = {each.name.split(".")[0] for each in self.path.iterdir()} - _OUR_NAMES
            if strangers and not (self.path / "identity.json").exists():
                raise HubError(f"{self.path} holds other files. Give the hub a folder of its own.")
            self.path.chmod(0o700)
            self._lock = self._try_lock(patience=0.2)
        if self._lock is None:
            raise HubError(
                f"Another hub is running from {self.path}. Stop it, or use another state folder."
            )
        self._withdraw()  # What a hub that was killed left behind.

    def release(self) -> None:
        self._withdraw()
        with self._file_errors():
            self._lock.release()

    def identity(self) -> Identity:
        """Made on first use, which needs the folder to be claimed."""
        stored = self._read("identity.json", json.loads)
        if stored is not None:
            with self.damage_in("identity.json"):
                return Identity(bytes.fromhex(stored["key"]), bytes.fromhex(stored["mac"]))
        if self._lock is None:
            raise HubError(f"No hub has run from {self.path}. Start one with `hubctl run`.")
        identity = Identity()
        self._write_json("identity.json", {"key": identity.key.hex(), "mac": identity.mac.hex()})
        return identity

    def read_world(self) -> dict[str, Any] | None:
        stored = self._read_cbor("world.cbor", WORLD_FORMAT)
        with self.damage_in("world.cbor"):
            if stored is not None and stored["format"] == 1:
                from .esp32.stored_flash import from_format_1

                stored["world"]["flash"] = from_format_1(stored["world"]["flash"])
            return stored

    def encode_world(self, world: dict[str, Any]) -> bytes:
        import cbor2

        return cbor2.dumps({"format": WORLD_FORMAT} | world)

    def write_world(self, encoded: bytes) -> None:
        self._write("world.cbor", encoded)

    def publish(self, address: Address) -> None:
        self._write_json("address.json", address._asdict())

    def running_at(self) -> Address:
        stored = self._read("address.json", json.loads)
        if stored is not None:
            # A hub that was killed leaves its address behind, but not its lock.
            with self._file_errors():
                lock = self._try_lock(patience=0)
            if lock is None:
                with self.damage_in("address.json"):
                    return Address(*(stored[name] for name in Address._fields))
            lock.release()
        raise HubError(f"No hub is running from {self.path}. Start one with `hubctl run`.")

    def publish_control(self, access: ControlAccess) -> None:
        self._write_json("control.json", access._asdict())

    def control_access(self) -> ControlAccess | None:
        self.running_at()
        stored = self._read("control.json", json.loads)
        with self.damage_in("control.json"):
            return None if stored is None else ControlAccess(stored["port"], stored["token"])

    def keep_dashboard(self, access: DashboardAccess) -> None:
        self._write_json("dashboard.json", {"port": access.port, "secret": access.secret.hex()})

    def dashboard_access(self) -> DashboardAccess | None:
        stored = self._read("dashboard.json", json.loads)
        if stored is None:
            return None
        with self.damage_in("dashboard.json"):
            return DashboardAccess(int(stored["port"]), bytes.fromhex(stored["secret"]))

    @contextmanager
    def serving_cloud(self, access: CloudAccess) -> Iterator[None]:
        """It has a lock of its own, since it outlasts a restart of the hub."""
        with self._file_errors():
            lock = self._try_lock(patience=0.2, name="cloud.lock")
        if lock is None:
            raise HubError(f"Another `hubctl cloud` is running beside {self.path}.")
        try:
            self._write_json("cloud.json", {"port": access.port, "secret": access.secret.hex()})
            yield
        finally:
            with self._file_errors():
                (self.path / "cloud.json").unlink(missing_ok=True)
                lock.release()

    def cloud_access(self) -> CloudAccess | None:
        stored = self._read("cloud.json", json.loads)
        if stored is None:
            return None
        with self._file_errors():
            if (lock := self._try_lock(patience=0, name="cloud.lock")) is not None:
                lock.release()
                return None
        with self.damage_in("cloud.json"):
            return CloudAccess(int(stored["port"]), bytes.fromhex(stored["secret"]))

    def publish_serial(self, access: SerialAccess) -> None:
        self._write_json("serial.json", access._asdict())

    def serial_access(self) -> SerialAccess | None:
        self.running_at()
        stored = self._read("serial.json", json.loads)
        with self.damage_in("serial.json"):
            return (
                None if stored is None else SerialAccess(*(stored[n] for n in SerialAccess._fields))
            )

    def publish_rotation(self, key_text: str | None) -> None:
        if key_text is not None:
            self._write_json("rotation.json", {"key": key_text})
        else:
            with self._file_errors():
                (self.path / "rotation.json").unlink(missing_ok=True)

    def rotated_key(self) -> str | None:
        stored = self._read("rotation.json", json.loads)
        with self.damage_in("rotation.json"):
            return None if stored is None else str(stored["key"])

    @contextmanager
    def damage_in(self, name: str, *others: type[Exception]) -> Iterator[None]:
        """Turns the errors of reading unexpected content into one that names the file."""
        symptoms: tuple[type[Exception], ...] = (*_UNEXPECTED_CONTENT, *others)
        try:
            yield
        except symptoms:
            raise HubError(
                f"{self.path / name} is damaged. Restore it, or move it away to start afresh."
            ) from None

    def _withdraw(self) -> None:
        with self._file_errors():
            for name in _WHILE_RUNNING:
                (self.path / name).unlink(missing_ok=True)
            for draft in self.path.glob(DRAFTS):
                draft.unlink(missing_ok=True)

    def _try_lock(self, patience: float, name: str = "lock") -> Any:
        import filelock

        lock = filelock.FileLock(self.path / name, thread_local=False)
        try:
            lock.acquire(timeout=patience)
        except filelock.Timeout:
            return None
        return lock

    def _read(
        self, name: str, decode: Callable[[bytes], Any], newest: int = FORMAT
    ) -> dict[str, Any] | None:
        with self._file_errors():
            try:
                data = read_bounded(self.path / name, _MOST_MIB[Path(name).suffix])
            except FileNotFoundError:
                return None
        with self.damage_in(name):
            stored: dict[str, Any] = decode(data)
            if stored["format"] > newest:
                raise HubError(f"{self.path / name} is from a newer release of hubemu.")
        return stored

    def _read_cbor(self, name: str, newest: int) -> dict[str, Any] | None:
        import cbor2

        with self.damage_in(name, cbor2.CBORError):
            return self._read(name, lambda data: cbor2.loads(data, value_sharing=False), newest)

    def _write_json(self, name: str, content: dict[str, Any]) -> None:
        self._write(name, json.dumps({"format": FORMAT} | content).encode())

    def _write(self, name: str, data: bytes) -> None:
        try:
            write_private(self.path / name, data)
        except OSError as error:
            raise HubError(
                f"Cannot save to the state folder {self.path}: {error.strerror}."
                " What was saved before is kept."
            ) from None

    @contextmanager
    def _file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise HubError(f"Cannot use the state folder {self.path}: {error.strerror}.") from None
