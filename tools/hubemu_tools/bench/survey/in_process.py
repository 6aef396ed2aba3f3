"""The features of `Hub`, as a test uses them."""

from tempfile import mkdtemp
from typing import Any

from hubemu import Device, Hub

from .homes import LAMP
from .stage import Feature, Features, Stage
from .tools import all_known, tool_features

_HOUR = 3600


def python(stage: Stage) -> Features:
    def is_whole(hub: Hub) -> bool:
        with hub:
            return bool(hub.call("alyt.enumerate")["total"] >= stage.size)

    yield Feature("Fresh `Hub(home)`", lambda: Hub(stage.home), is_whole)
    with Hub(stage.home) as hub:
        yield from _on_one_hub(stage, hub)
        snapshot = hub.snapshot()
    yield Feature("`Hub(snapshot=...)`", lambda: Hub(snapshot=snapshot), is_whole)
    state = mkdtemp(dir=stage.folder)
    Hub(snapshot=snapshot, state=state).close()
    yield Feature("`Hub(state=...)` again", lambda: Hub(state=state), is_whole)


def _on_one_hub(stage: Stage, hub: Hub) -> Features:
    lamp = hub.device(LAMP)

    def has_level(_: object = None) -> bool:
        hub.settle()
        fields = hub.call("alyt.read", deviceId=lamp.id)["fields"]
        told = {field["key"]: field.get("value") for field in fields}
        return all_known(fields) and told["brightness"] == stage.level

    def change() -> None:
        lamp.set("light", brightness=stage.new_level())
        hub.settle()

    def advance() -> float:
        began = hub.now
        hub.advance(_HOUR)
        return hub.now - began

    def reboot() -> str:
        epoch: str = hub.new_effect()["epoch"]
        hub.reboot()
        hub.settle()
        return epoch

    def fault() -> int:
        with hub.fault("offline", lamp):
            return len(hub.faults)

    def remove(guest: Device) -> bool:
        fields = hub.call("alyt.read", deviceId=guest.id)["fields"]
        hub.remove_device(guest)
        return all_known(fields)

    def call(tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return hub.call(tool, **arguments)

    yield from tool_features(stage, call, has_level)
    yield Feature("Set, and settle", change, has_level)
    yield Feature("Advance an hour", advance, lambda passed: passed >= _HOUR - 0.001)
    yield Feature("Trace, last 100", lambda: hub.trace.entries(last=100), len)
    yield Feature("Trace of one device", lambda: hub.trace.entries(device=lamp), len)
    yield Feature("Start and end a fault", fault, lambda count: (count, hub.faults) == (1, []))
    for via in ("zigbee", "thread"):
        guest = {"name": "Guest", "kind": "light", "via": via}
        yield Feature(f"Add a device via {via}", lambda: hub.add_device(**guest), remove)  # noqa: B023
    yield Feature("Snapshot", hub.snapshot, bool)
    snapshot, level = hub.snapshot(), stage.level

    def is_restored(_: None) -> bool:
        found = lamp.state["light"]["brightness"]
        lamp.set("light", brightness=level + 1)
        return bool(found == level)

    yield Feature("Restore", lambda: hub.restore(snapshot), is_restored)
    change()
    yield Feature(
        "Reboot, and settle", reboot, lambda old: hub.new_effect()["epoch"] != old and has_level()
    )
