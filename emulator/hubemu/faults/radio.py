"""Faults of the radio, of the line to it, and of the networks behind it."""

from collections.abc import Callable
from functools import cache, partial

from hubemu_cpc import RESET_POWER_ON, RESET_WATCHDOG

from ..errors import HubError
from ..link import TO_HUB, Direction, Link
from . import cpc_frames
from .scene import Scene

_MATTER = ("wifi", "thread")


def check(scene: Scene) -> None:
    if scene.row.name == "packet-loss":
        options = scene.options
        disorder = options["repeat"] + options["reorder"]
        if options["share"] + disorder > 1 + 1e-9:
            raise HubError("share, repeat and reorder add up to more than 1.")
        if disorder and scene.target is not None and scene.target.entry.via not in _MATTER:
            entry = scene.target.entry
            raise HubError(
                f"{entry.name!r} is via {entry.via}, which rejects duplicates and keeps order."
                " repeat and reorder are for wifi and thread."
            )


def _uart_noise(scene: Scene) -> None:
    def damage(link: Link, direction: Direction, data: bytes) -> list[bytes]:
        if not (
            data and scene.covers(direction) and scene.random.random() < scene.options["share"]
        ):
            return [data]
        damaged = bytearray(data)
        damaged[scene.random.randrange(len(data))] ^= 1 << scene.random.randrange(8)
        scene.hit(f"flipped a bit {direction}")
        return [bytes(damaged)]

    scene.hook(scene.world.uart.link.damage, damage)


def _uart_cut(scene: Scene) -> None:
    def damage(link: Link, direction: Direction, data: bytes) -> list[bytes]:
        if not scene.covers(direction):
            return [data]
        scene.hit(f"lost a frame {direction}")
        return []

    scene.hook(scene.world.uart.link.damage, damage)


def _second_reader(scene: Scene) -> None:
    def damage(link: Link, direction: Direction, data: bytes) -> list[bytes]:
        is_read = data and direction == TO_HUB and scene.active
        if not (is_read and scene.random.random() < scene.options["share"]):
            return [data]
        scene.hit("took bytes")
        return [data[scene.random.randint(1, len(data)) :]]

    scene.hook(scene.world.uart.link.damage, damage)


def _radio_reset(scene: Scene) -> None:
    scene.strike(partial(scene.world.mg24.boot, RESET_WATCHDOG))


def _radio_hang(scene: Scene) -> None:
    scene.world.mg24.hold()
    scene.at_end(partial(scene.world.mg24.release, RESET_WATCHDOG))


def _no_application(scene: Scene) -> None:
    mg24 = scene.world.mg24
    is_reflashed = False

    def on_reflashed() -> None:
        nonlocal is_reflashed
        is_reflashed = True  # Whoever flashed it is still at the menu.
        scene.end()

    def boot() -> None:
        if not is_reflashed:
            mg24.boot(RESET_POWER_ON)

    scene.at_end(boot)
    scene.hook(mg24.on_reflashed, on_reflashed)
    boot()


def _result_lost(scene: Scene) -> None:
    scene.hook(scene.world.mg24.on_result_lost, partial(scene.hit, "kept a result back"))


def _thread_detached(scene: Scene) -> None:
    mesh = scene.world.house.mesh
    mesh.count_outage(1)
    scene.at_end(partial(mesh.count_outage, -1))


def _packet_loss(scene: Scene) -> None:
    lost, repeated, overtaken = (scene.options[each] for each in ("share", "repeat", "reorder"))
    house = scene.world.house
    held: dict[tuple[Link, Direction], list[bytes]] = {}

    @cache
    def owner(link: Link) -> str | None:
        return next((each.entry.id for each in house.by_id.values() if each.link is link), None)

    def damage(is_matter: bool, link: Link, direction: Direction, data: bytes) -> list[bytes]:
        if not scene.covers(direction):
            return [data]
        draw, copies = scene.random.random(), 1
        if draw < lost:
            scene.hit(f"lost a packet {direction}", owner(link))
            return []
        if is_matter and draw < lost + overtaken:
            held.setdefault((link, direction), []).append(data)
            scene.hit(f"held a packet back {direction}", owner(link))
            return []
        if is_matter and draw < lost + overtaken + repeated:
            scene.hit(f"repeated a packet {direction}", owner(link))
            copies = 2
        return [data] * copies + held.pop((link, direction), [])

    if scene.target is None:
        scene.hook(house.air.damage, partial(damage, False))
        scene.hook(house.ble_air.damage, partial(damage, False))
        scene.hook(house.network.damage, partial(damage, True))
    else:
        scene.hook(scene.target.link.damage, partial(damage, scene.target.entry.via in _MATTER))


STAGERS: dict[str, Callable[[Scene], None]] = {
    "uart-noise": _uart_noise,
    "uart-cut": _uart_cut,
    "second-reader": _second_reader,
    **cpc_frames.STAGERS,
    "no-application": _no_application,
    "result-lost": _result_lost,
    "radio-reset": _radio_reset,
    "radio-hang": _radio_hang,
    "thread-detached": _thread_detached,
    "packet-loss": _packet_loss,
}
