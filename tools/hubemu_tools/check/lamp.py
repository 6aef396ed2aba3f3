"""The one device that the check may operate, and the only place where actions are built.

It must be a dimmable light. A relay can be wired to anything, whatever it calls itself. Even to set
a lock, cover or thermostat to its present value may run a motor, end a schedule, or undo what a
person did a moment ago.
"""

import os
import time
from contextlib import suppress
from typing import Any

from hubemu.errors import HubError, ToolError
from hubemu.mcp_client import effect_identity

from ..adapter.jsonrpc import Json
from ..remote_hub import HubReader, UnknownShape, find_device
from .survey import Survey
from .tool_rules import code_of
from .vendor import WRAP_MS
from .verdicts import Skipped

_HARMLESS = ("light", "energy", "battery")
_DIMMING_STEP = 10
_ATTEMPTS_TO_RESTORE = 3
_POLLS = 20


class Lamp:
    """Raises `HubError` for a device that must not be operated, and `Skipped` for a foreign hub."""

    def __init__(self, hub: Survey, name_or_id: str) -> None:
        self.hub = hub
        self.refusals: list[tuple[str, ToolError, str]] = []  # With the code that our hub gives.
        self.admission: Json | None = None
        self.may_be_changed = False
        for tool in ("alyt.enumerate", "alyt.read", "alyt.action"):
            hub.require_our_schema(tool)
        self._reader = HubReader(hub.read)
        try:
            device = find_device(name_or_id, self._reader.devices())
            self._id = device["deviceId"]
            fields = self._reader.fields(self._id)
        except UnknownShape:
            raise Skipped("the hub's results are not like ours, so no device is chosen") from None
        except ToolError as refusal:
            raise HubError(
                f"The hub refused a read: {code_of(refusal)}. Nothing was operated."
            ) from None
        self._before = _light_values(fields)
        _refuse_unless_harmless(device, fields, self._before)
        # To dim a dark lamp would switch it on, and to go back to brightness 0 may switch it off.
        brightness = self._before["brightness"]
        self._key, self._other = "power", not self._before["power"]
        if self._before["power"] and brightness >= 1:
            step = _DIMMING_STEP if brightness <= 50 else -_DIMMING_STEP
            self._key, self._other = "brightness", brightness + step

    @property
    def warning(self) -> str:
        """For when it `may_be_changed`."""
        setting = f"light.{self._key}={str(self._before[self._key]).lower()}"
        return f"The light may not be back at {setting}. Look at it."

    def idle_actions(
        self, count: int = 1, age_ms: int = 0, other_epoch: bool = False
    ) -> list[Json]:
        """Actions that set the power as it is, so that nothing changes if they are admitted."""
        self._require_untouched()
        epoch, now = self.hub.clock()
        if other_epoch:
            epoch = f"{int(epoch, 16) ^ 1:016x}"
        power = self._before["power"]
        return [self._action("power", power, epoch, now - age_ms) for _ in range(count)]

    def change_and_restore(self) -> bool:
        """Whether the change was reported. It is undone whatever happens, Ctrl-C included."""
        self._require_untouched()
        change = self._action(self._key, self._other, *self.hub.clock())
        seen = False
        self.may_be_changed = True
        try:
            self.hub.operate("alyt.action", change)
            seen = self._comes_to_be(self._other)
        finally:
            self._restore(change_was_seen=seen)
        return seen

    def _restore(self, change_was_seen: bool) -> None:
        """If the change was never seen it may be yet to come, and the old value proves nothing."""
        value = self._before[self._key]
        self.hub.session.close()  # Ctrl-C may have cut a message in two.
        for attempt in range(_ATTEMPTS_TO_RESTORE):
            time.sleep(attempt * self.hub.session.timeout / 5)
            self.hub.session.try_again()
            with suppress(Skipped, HubError):
                self.hub.operate("alyt.action", self._action(self._key, value, *self.hub.clock()))
                if not change_was_seen:
                    return
                if self._comes_to_be(value):
                    self.may_be_changed = False
                    return

    def _comes_to_be(self, value: Any) -> bool:
        for _ in range(_POLLS):
            if self._values().get(self._key) == value:
                return True
            time.sleep(self.hub.session.timeout / _POLLS)
        return False

    def _require_untouched(self) -> None:
        if self._values() != self._before:
            raise Skipped("the light has changed or gone silent, so it is left alone")

    def _values(self) -> Json:
        try:
            return _light_values(self._reader.fields(self._id))
        except HubError:
            return {}

    def _action(self, key: str, value: Any, epoch: str, made_ms: int) -> Json:
        facts = {"epoch": epoch, "nowMonotonicMs": made_ms % WRAP_MS}
        write = {"command": "set", "capability": "light", "key": key, "value": value}
        return {"deviceId": self._id, **effect_identity(facts, os.urandom(8)), "write": write}


def _light_values(fields: list[Json]) -> Json:
    return {
        field["key"]: field.get("value")
        for field in fields
        if field["capability"] == "light"
        and field["key"] in ("power", "brightness")
        and field["freshness"] == "known"
    }


def _refuse_unless_harmless(device: Json, fields: list[Json], values: Json) -> None:
    capabilities = {*device.get("capabilities", ()), *(field["capability"] for field in fields)}
    is_dimmable = any(
        (each["capability"], each["key"]) == ("light", "brightness") for each in fields
    )
    if not is_dimmable or any(
        each not in _HARMLESS and not each.startswith("sensor.") for each in capabilities
    ):
        raise HubError(
            f"--operate takes only a dimmable light, and {device['name']!r} is something else."
            " Nothing was operated."
        )
    if type(values.get("power")) is not bool or values.get("brightness") not in range(101):
        raise HubError(
            f"The hub does not know the power and brightness of {device['name']!r} now, so it could"
            " not be put back. Nothing was operated."
        )
