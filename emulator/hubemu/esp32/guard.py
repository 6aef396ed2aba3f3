"""Stands between the chip and the firmware of one boot, and catches its crashes.

No exception is thrown through the protocol hosts. When a callback of theirs crashes, the firmware
falls silent, they finish the step that they are in, and the chip resets before time moves on.
"""

from collections.abc import Callable
from typing import Any

from ..errors import HubError
from .crash import Crash, FirmwareCrashed, hang, panic, wrong_answer
from .watchdog import Bite, Watchdog

_CALLBACKS = frozenset(
    {
        "on_timer",
        "rehome",
        "zigbee_up",
        "zigbee_joined",
        "zigbee_found",
        "zigbee_unreported",
        "zigbee_attributes",
        "zigbee_may_command",
        "command_progress",
        "ble_advert",
        "matter_described",
        "matter_reports",
        "matter_lapsed",
        "matter_may_command",
        "matter_finished",
    }
)
# What the chip goes on to use. Any other answer would fail there, far from its cause.
_ANSWERS: dict[str, tuple[type, ...]] = {
    "mcp_request": (bytes,),
    "installed": (dict,),
    "endpoints": (list,),
    "device_info": (dict,),
    "services": (list, tuple),
    "entities": (list, tuple),
    "entity_state": (tuple, list, type(None)),
}
# What stands for the answer of firmware that has stopped. Any other call is refused.
_SILENCE: dict[str, Callable[[], object]] = {
    "installed": dict,
    "endpoints": list,
    "device_info": dict,
    "services": list,
    "entities": list,
    **dict.fromkeys(
        ("entity_state", "entity_command", "connection_closed", *_CALLBACKS), lambda: None
    ),
}


class Guard:
    """Has the methods of a `Firmware`. `on_crash` is told whether other code is in mid-step."""

    def __init__(self, watchdog: Watchdog, on_crash: Callable[[Crash, bool], None]) -> None:
        self._watchdog = watchdog
        self._on_crash = on_crash
        self._app: Any = None
        self._why_stopped = "The firmware has not started."

    def start(self, boot: Callable[..., object], *arguments: object) -> Crash | None:
        try:
            self._app = self._watchdog.run(boot, arguments)
        except BaseException as error:
            return self._crash_from("boot", error)
        return None

    def stop(self, why: str) -> None:
        self._app, self._why_stopped = None, why

    def __getattr__(self, name: str) -> Any:
        if name == "endpoints" and self._app is not None and not hasattr(self._app, name):
            return lambda device_id: []  # Firmware of an earlier release.
        if name.startswith("_") or not callable(getattr(self._app, name, callable)):
            return getattr(self._app, name)
        watchdog, wanted = self._watchdog, _ANSWERS.get(name, (object,))

        def enter(*arguments: object) -> object:
            if self._app is None:
                return _silence(name, HubError(self._why_stopped))
            is_nested = watchdog.thread is not None  # A user's hook has called the hub.
            try:
                answer = watchdog.run(getattr(self._app, name), arguments)
                if isinstance(answer, wanted):
                    return answer
                crash = wrong_answer(name, answer, wanted[0])
            except BaseException as error:
                if is_nested and isinstance(error, Bite):
                    raise
                crash = self._crash_from(name, error)
            self._on_crash(crash, name in _CALLBACKS or is_nested)
            return _silence(name, FirmwareCrashed(f"The firmware crashed: {crash.summary}."))

        setattr(self, name, enter)
        return enter

    def _crash_from(self, entry: str, error: BaseException) -> Crash:
        if isinstance(error, Bite):
            return hang(entry, self._watchdog.recover(), self._watchdog.seconds)
        crash = panic(entry, error)
        if crash is None:
            raise error
        return crash


def _silence(name: str, refusal: HubError) -> object:
    if name not in _SILENCE:
        raise refusal
    return _SILENCE[name]()
