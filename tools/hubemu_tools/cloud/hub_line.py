"""How `hubctl cloud` reaches whichever hub runs from its state folder now."""

import time
from collections import deque
from http.client import HTTPConnection
from pathlib import Path
from selectors import EVENT_READ, DefaultSelector
from typing import Any

from ..control.client import Control

_KEPT_SECONDS = 2  # The hub hangs up after five.
_MOST_KEPT = 8


class HubLine:
    """Keeps connections, as a request needs up to three operations. Any thread may call it."""

    def __init__(self, state: Path) -> None:
        self._state = state
        self._idle: deque[tuple[Control, HTTPConnection, float]] = deque()

    def __call__(self, operation: str, /, **request: Any) -> dict[str, Any]:
        control, connection = self._take()
        try:
            result = control.ask(connection, operation, request)
        except BaseException:
            connection.close()
            raise
        if len(self._idle) < _MOST_KEPT:
            self._idle.append((control, connection, time.monotonic() + _KEPT_SECONDS))
        else:
            connection.close()
        return result

    def close(self) -> None:
        while (idle := self._pop()) is not None:
            idle[1].close()

    def _take(self) -> tuple[Control, HTTPConnection]:
        while (idle := self._pop()) is not None:
            control, connection, kept_until = idle
            if time.monotonic() < kept_until and _is_open(connection):
                return control, connection
            connection.close()
        # Looked up anew, since a hub that is run again has another port and token.
        control = Control.of_running_hub(self._state)
        return control, control.connection()

    def _pop(self) -> tuple[Control, HTTPConnection, float] | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


def _is_open(connection: HTTPConnection) -> bool:
    """All that an idle connection can have to read is its end."""
    if connection.sock is None:
        return False
    with DefaultSelector() as waiting:
        waiting.register(connection.sock, EVENT_READ)
        return not waiting.select(0)
