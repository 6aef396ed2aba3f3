"""What an agent does with the hub's tools, over whatever carries them."""

import os
from collections.abc import Callable
from typing import Any

from hubemu.mcp_client import Result, effect_identity

from ...remote_hub import HubReader
from .homes import LAMP
from .stage import Feature, Features, Stage

Call = Callable[[str, dict[str, Any]], Result]


def tool_features(stage: Stage, call: Call, has_level: Callable[[Any], bool]) -> Features:
    reader = HubReader(call)
    devices = reader.devices()
    [lamp_id] = [each["deviceId"] for each in devices if each["name"] == LAMP]
    latest = call("alyt.events", {})

    def read_all() -> list[Result]:
        return [field for device in devices for field in reader.fields(device["deviceId"])]

    def is_whole(fields: list[Result]) -> bool:
        return sum(field["freshness"] == "known" for field in fields) >= stage.size

    def act() -> Result:
        write = {"command": "set", "capability": "light", "key": "brightness"}
        action = {"deviceId": lamp_id, "write": write | {"value": stage.new_level()}}
        return call("alyt.action", action | effect_identity(latest, os.urandom(8)))

    def has_acted(result: Result) -> bool:
        latest.update(result)
        return has_level(result)

    def events(since: int) -> list[Result]:
        found = []
        while True:
            page = reader.events({"since": since})
            found += page["events"]
            since = page["cursor"]
            if not page["more"]:
                latest.update(page)
                return found

    yield Feature("Enumerate", reader.devices, lambda found: len(found) >= stage.size)
    yield Feature("Read one device", lambda: reader.fields(lamp_id), all_known)
    yield Feature("Read all devices", read_all, is_whole)
    yield Feature("All events", lambda: events(0), is_whole)
    yield Feature("Poll events", lambda: events(latest["cursor"]), lambda new: not is_whole(new))
    yield Feature("Act", act, has_acted)


def all_known(fields: list[Result]) -> bool:
    return {field["freshness"] for field in fields} == {"known"}
