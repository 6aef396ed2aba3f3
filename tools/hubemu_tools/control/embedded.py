"""Where the hubs of `hubctl mcp --embedded`, which store nothing, tell of their control API.

Each takes the first free one of some numbered state folders. So a client that starts its server
again gets the same folder, and an open dashboard finds the new hub.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hubemu.errors import HubError
from hubemu.state_folder import Address, StateFolder

from .server import serving

if TYPE_CHECKING:
    from hubemu import Hub

MAX_EMBEDDED = 32


@contextmanager
def serving_embedded(hub: "Hub", state: Path) -> Iterator[None]:
    folder = _claim_one(state)
    try:
        with serving(hub, folder.path):
            folder.publish(Address(hub.host, hub.port, key_is_stored=False))
            yield
    finally:
        folder.release()
        _tidy(folder.path, state)


def running_embedded(state: Path) -> list[Path]:
    return [each for each in _places(state) if is_running(each)]


def is_running(state: Path) -> bool:
    try:
        StateFolder(state).running_at()
    except HubError:
        return False
    return True


def _places(state: Path) -> list[Path]:
    return [state / ".embedded" / str(number) for number in range(1, MAX_EMBEDDED + 1)]


def _claim_one(state: Path) -> StateFolder:
    failure = HubError(f"{MAX_EMBEDDED} embedded hubs are running already.")
    for place in _places(state):
        if not is_running(place):
            folder = StateFolder(place)
            try:
                folder.claim()
                return folder
            except HubError as error:  # Another may have been quicker.
                failure = error
    raise failure


def _tidy(place: Path, state: Path) -> None:
    """Only what is empty goes, so a folder stays for the browsers that have signed in."""
    with suppress(OSError):
        if {each.name for each in place.iterdir()} <= {"lock"}:
            (place / "lock").unlink(missing_ok=True)
            for folder in (place, place.parent, state):
                folder.rmdir()
