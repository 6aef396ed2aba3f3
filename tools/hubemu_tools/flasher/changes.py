"""Notices that firmware has been edited.

It compares content, so it makes no difference whether an editor writes in place, renames a new file
over the old, or leaves swap and backup files about.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

from hubemu.errors import HubError
from hubemu.firmware_image.format import read_file
from hubemu.firmware_image.sources import find_firmware, read_sources

POLL_SECONDS = 0.05


def changes(source: Path, pause: Callable[[float], None]) -> Iterator[None]:
    """Yields at once, and then whenever the content has changed and has held still for a poll."""
    handled = latest = _content(source)
    yield
    while True:
        pause(POLL_SECONDS)
        earlier, latest = latest, _content(source)
        if latest is not None and latest == earlier != handled:
            handled = latest
            yield


def _content(source: Path) -> object:
    try:
        return read_sources(find_firmware(source)) if source.is_dir() else read_file(source)
    except (HubError, OSError):
        return None  # Half-way through being saved.
