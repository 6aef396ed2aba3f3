"""Faults of one device, whichever link it is on."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ..ble.sensor import Sensor
from ..clock import SECOND
from ..errors import HubError
from ..home.bodies import Body, Cover, Lock
from ..home.entry import address_of
from ..home.kinds import KINDS
from ..house import Fixture
from ..link import Direction, Link
from ..matter.network.home_network import address_on
from ..zigbee.node import Node as ZigbeeNode
from .scene import Scene

if TYPE_CHECKING:
    from ..matter.devices.fitting import Fitting


def check(scene: Scene) -> None:
    if scene.row.name in _NEEDS:
        is_fit, lack = _NEEDS[scene.row.name]
        if not is_fit(scene.fixture):
            name = scene.fixture.entry.name
            raise HubError(f"{name!r} {lack}, so {scene.row.name} makes no sense for it.")


class _Outage:
    """Takes a device out of reach and back. It speaks up when the last outage is over."""

    def __init__(self, scene: Scene, on_loss: Callable[[str], None]) -> None:
        self._scene = scene
        self._link = scene.fixture.link
        self._on_loss = on_loss
        self._is_on = False
        scene.at_end(self.end)

    def begin(self) -> None:
        self._is_on = True
        self._link.damage.append(self._lose)
        self._link.outages += 1

    def end(self) -> None:
        if self._is_on:
            self._is_on = False
            self._link.damage.remove(self._lose)
            self._link.outages -= 1
            if not self._link.outages:
                self._speak_up()

    def _lose(self, link: Link, direction: Direction, data: bytes) -> list[bytes]:
        self._on_loss(f"lost a packet {direction}")
        return []

    def _speak_up(self) -> None:
        entry, node = self._scene.fixture.entry, self._scene.fixture.node
        if isinstance(node, ZigbeeNode | Sensor):
            node.rejoin()
        else:
            port = self._scene.world.house.network.devices[address_on(entry.via, address_of(entry))]
            port.announce(port.records)


def _offline(scene: Scene) -> None:
    _Outage(scene, scene.hit).begin()


def _flapping(scene: Scene) -> None:
    outage = _Outage(scene, scene.note)

    def go_down() -> None:
        scene.note("went offline")
        outage.begin()
        scene.later(scene.options["down"], come_back)

    def come_back() -> None:
        outage.end()
        scene.hit("came back")
        scene.later(scene.options["up"], go_down)

    go_down()


def _slow(scene: Scene) -> None:
    def delay(direction: Direction) -> int:
        if not scene.covers(direction):
            return 0
        scene.hit()
        return int(scene.options["delay"] * SECOND)

    scene.hook(scene.fixture.link.delays, delay)


def _jammed(scene: Scene) -> None:
    for body in filter(_has_motor, _bodies(scene.fixture)):
        scene.at_end(body.free_motor)
        scene.hook(body.on_jammed, partial(scene.hit, "stopped the motor"))


def _ignores_commands(scene: Scene) -> None:
    node = scene.fixture.node
    assert not isinstance(node, Sensor)
    listeners = node.on_ignored if isinstance(node, ZigbeeNode) else node.data.on_ignored
    scene.hook(listeners, partial(scene.hit, "ignored a command"))


def _low_battery(scene: Scene) -> None:
    level = scene.options["level"]
    for body in filter(_has_battery, _bodies(scene.fixture)):
        body.drain_battery(level)
        scene.at_end(partial(body.undo_drain, level))


def _sensor_error(scene: Scene) -> None:
    for body in filter(_measures, _bodies(scene.fixture)):
        body.count_sensor_error(1)
        scene.at_end(partial(body.count_sensor_error, -1))


def _burst(scene: Scene) -> None:
    fixture = scene.fixture

    def report() -> None:
        for application in fixture.applications().values():
            application.reporter.report_again(most=1)
        if isinstance(fixture.node, Sensor):
            fixture.node.report_again()
        for fitting in _fittings(fixture):
            for facet in fitting.facets.values():
                for attribute in facet.views:
                    facet.server.changed(attribute)

    scene.repeat(1 / scene.options["rate"], report)


def _device_reboot(scene: Scene) -> None:
    scene.strike(scene.fixture.node.restart)


def _fittings(fixture: Fixture) -> "list[Fitting]":
    return [] if fixture.furnishing is None else list(fixture.furnishing.fittings.values())


def _bodies(fixture: Fixture) -> list[Body]:
    """The endpoints of a clone can share one."""
    shown = [each.body for each in _fittings(fixture)]
    shown += (each.body for each in fixture.applications().values())
    return list(dict.fromkeys(shown)) or [fixture.body]


def _has_battery(body: Body) -> bool:
    return body.on_battery


def _has_motor(body: Body) -> bool:
    return isinstance(body, Lock | Cover)


def _measures(body: Body) -> bool:
    own = (by_key for capability, by_key in body.quantities.items() if capability != "battery")
    return any(quantity.measured for by_key in own for quantity in by_key.values())


def _takes_commands(fixture: Fixture) -> bool:
    """Any Matter endpoint takes some, or writes. A sensor takes none that matter."""
    if fixture.entry.kind not in KINDS:
        return True
    return any(
        not each.startswith(_PASSIVE) for body in _bodies(fixture) for each in body.quantities
    )


def _any_body(test: Callable[[Body], bool]) -> Callable[[Fixture], bool]:
    return lambda fixture: any(map(test, _bodies(fixture)))


_PASSIVE = ("sensor.", "battery", "button")
_NEEDS: dict[str, tuple[Callable[[Fixture], bool], str]] = {
    "jammed": (_any_body(_has_motor), "has no bolt or motor"),
    "ignores-commands": (_takes_commands, "takes no commands"),
    "low-battery": (_any_body(_has_battery), "has no battery"),
    "sensor-error": (_any_body(_measures), "measures no quantity"),
    "burst": (_any_body(lambda body: bool(body.quantities)), "has no value that the hub follows"),
}

STAGERS: dict[str, Callable[[Scene], None]] = {
    "offline": _offline,
    "slow": _slow,
    "jammed": _jammed,
    "ignores-commands": _ignores_commands,
    "flapping": _flapping,
    "low-battery": _low_battery,
    "sensor-error": _sensor_error,
    "burst": _burst,
    "device-reboot": _device_reboot,
}
