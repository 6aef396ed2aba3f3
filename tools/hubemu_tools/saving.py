"""Keeps the state folders of running hubs and radios up to date, in case they are killed."""

from collections.abc import Sequence
from itertools import cycle
from queue import SimpleQueue
from typing import Protocol

from hubemu.errors import HubError

from .output import note
from .stopping import is_asked_to_stop

SAVE_EVERY_SECONDS = 30

_LEAST_GAP_SECONDS = 0.1  # In a large fleet, which would otherwise do little else.


class Stored(Protocol):
    def save(self) -> None: ...


def save_until_stopped(
    running: Sequence[Stored], stop_requests: SimpleQueue[None], round_seconds: float
) -> None:
    """They take turns, spread over each round."""
    gap = max(round_seconds / len(running), _LEAST_GAP_SECONDS)
    for each in cycle(running):
        if is_asked_to_stop(stop_requests, gap):
            return
        try:
            each.save()
        except HubError as error:
            note(f"The state was not saved. {error}")
