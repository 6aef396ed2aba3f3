"""The demo home's lamp, which every row reads or switches."""

from functools import cache

from hubemu import Hub
from hubemu.mcp_client import Result

from .driver import ToolCall
from .errors import BenchFailed

_NAME = "Kitchen lamp"
_EFFECT_LIFE_SECONDS = 30


@cache
def read_lamp() -> ToolCall:
    """A right reply has each field of the untouched lamp, as known."""
    with Hub() as hub:
        lamp = hub.device(_NAME)
        truth = {key: (value, "known") for key, value in lamp.state["light"].items()}

    def is_right(result: Result) -> bool:
        fields = result["structuredContent"]["fields"]
        return {field["key"]: (field["value"], field["freshness"]) for field in fields} == truth

    return ToolCall("alyt.read", {"deviceId": lamp.id}, is_right)


class LampSwitch:
    """Toggles the lamp as a test would, and checks afterwards that each toggle went full circle."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._lamp = hub.device(_NAME)
        self._power: bool = self._lamp.state["light"]["power"]
        self._unchecked: list[bool] = []
        self._cursor = 0
        self._new_events()

    def toggle(self) -> None:
        self._power = not self._power
        write = {"command": "set", "capability": "light", "key": "power", "value": self._power}
        self._hub.call("alyt.action", deviceId=self._lamp.id, **self._hub.new_effect(), write=write)
        self._hub.settle()
        self._unchecked.append(self._power)

    def empty_ledger(self) -> None:
        self._hub.advance(_EFFECT_LIFE_SECONDS + 1)

    def check(self) -> None:
        sent, self._unchecked = self._unchecked, []
        carried_out = [command.value for command in self._lamp.commands[-len(sent) :]]
        if carried_out != sent or self._lamp.state["light"]["power"] != self._power:
            raise BenchFailed("The lamp did not carry out every action.")
        # The hub keeps one event for a field, and moves its cursor with each reported change.
        cursor_before = self._cursor
        if not any(
            (event["deviceId"], event["key"], event["value"])
            == (self._lamp.id, "power", self._power)
            and event["cursor"] >= cursor_before + len(sent)
            for event in self._new_events()
        ):
            raise BenchFailed("The hub did not see every report of the lamp.")

    def _new_events(self) -> list[Result]:
        events: list[Result] = []
        while True:
            page = self._hub.call("alyt.events", since=self._cursor)
            events += page["events"]
            self._cursor = page["cursor"]
            if not page["more"]:
                return events
