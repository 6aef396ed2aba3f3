"""Which hub a client command talks to, and with which key."""

import os
from pathlib import Path
from typing import Protocol

from hubemu.errors import HubError
from hubemu.identity import KEY_VARIABLE
from hubemu.lan.handshake import BadKey, decode_key
from hubemu.lan.listen import DEFAULT_PORT
from hubemu.state_folder import StateFolder

from .options import state_path


class Target(Protocol):
    def locate(self) -> tuple[str, int, str]:
        """Host, port and key. Asked before each connection, since a restarted hub may move."""


class GivenAddress:
    """Any hub. A key from a state folder is never used with it."""

    def __init__(self, host: str, port: int) -> None:
        self._host = host
        self._port = port

    def locate(self) -> tuple[str, int, str]:
        return self._host, self._port, _required_key("With --host or --port,")


class RunningFrom:
    """The hub of a state folder. Its stored key wins over one left in the environment."""

    def __init__(self, path: Path) -> None:
        self._folder = StateFolder(path)

    def locate(self) -> tuple[str, int, str]:
        host, port, key_is_stored = self._folder.running_at()
        key = key_in(self._folder, key_is_stored)
        return host, port, key or _required_key("This run's key is not stored, so")


def key_in(folder: StateFolder, key_is_stored: bool) -> str | None:
    """The running hub's key, unless that is one it was given."""
    return folder.rotated_key() or (folder.identity().key_text if key_is_stored else None)


def choose_target(host: str | None, port: int | None) -> Target:
    if host is None and port is None:
        return RunningFrom(state_path())
    return GivenAddress("127.0.0.1" if host is None else host, port or DEFAULT_PORT)


def exported_key() -> str | None:
    key = os.environ.get(KEY_VARIABLE)
    if not key:
        return None
    try:
        decode_key(key)
    except BadKey:
        raise HubError(f"{KEY_VARIABLE} is not a LAN key, which is 32 bytes in base64.") from None
    return key


def _required_key(reason: str) -> str:
    key = exported_key()
    if key is None:
        raise HubError(f"{reason} the hub's key must be in {KEY_VARIABLE}.")
    return key
