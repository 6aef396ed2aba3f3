"""Which serial port a command uses."""

from typing import NamedTuple

from hubemu.errors import HubError
from hubemu.state_folder import StateFolder

from ..options import state_path
from .connection import Connection


class Ports(NamedTuple):
    loader: str
    console: str | None  # A line with the console alone.


def locate(serial: str | None) -> Ports:
    if serial is not None:
        return Ports(serial, None)
    access = StateFolder(state_path()).serial_access()
    loader = access and (access.path or access.url)
    if not access or not loader:
        raise HubError("This hub's serial port is not open. `hubctl run` opens up to 100.")
    return Ports(loader, access.console)


def connect(serial: str | None) -> Connection:
    return Connection(locate(serial).loader)
