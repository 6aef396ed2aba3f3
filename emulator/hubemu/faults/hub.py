"""Faults of the hub itself: its power, its memory, its binding, its key and its cloud."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from uuid import UUID

from hubemu_cpc import RESET_POWER_ON

from ..esp32.chip import Esp32
from ..esp32.heap import Heap
from ..esp32.resets import WATCHDOG
from ..lan_port import Serve
from .scene import Scene

_PIN_BYTES = 64

Stretches = list[tuple[int, int]]


def check(scene: Scene) -> None:
    """Any hub can have any of these."""


def _power_cut(scene: Scene) -> None:
    world = scene.world
    scene.esp32.hold()
    world.mg24.hold()

    def power_on() -> None:
        world.mg24.release(RESET_POWER_ON)
        scene.esp32.release()

    scene.at_end(power_on)


def _watchdog(scene: Scene) -> None:
    scene.strike(partial(scene.esp32.reset, WATCHDOG))


def _take_heap(
    wanted: Callable[[Scene, Stretches], Iterator[tuple[int, int]]], scene: Scene
) -> None:
    esp32, pool = scene.esp32, scene.options["pool"]
    heap: Heap = esp32.board.heap
    blocks: list[int] = []

    def take() -> None:
        nonlocal heap
        if heap is not esp32.board.heap:
            heap = esp32.board.heap
            blocks.clear()
        for address, size in wanted(scene, heap.stretches(pool)):
            blocks.append(heap.allocate_at(pool, address, size))

    def give_back() -> None:
        for block in reversed(blocks):
            heap.free(block)
        for other_fault in esp32.on_hang_up:
            other_fault()

    scene.at_end(give_back)
    scene.hook(esp32.on_boot, take)
    scene.hook(esp32.on_hang_up, take)
    _count_refusals(scene, "busy")
    take()


def _all_but_a_little(scene: Scene, stretches: Stretches) -> Iterator[tuple[int, int]]:
    to_leave = scene.options["free"]
    for address, size in sorted(stretches, key=lambda stretch: -stretch[1]):
        left = min(size, to_leave)
        to_leave -= left
        if left < size:
            yield address + left, size - left


def _pins(scene: Scene, stretches: Stretches) -> Iterator[tuple[int, int]]:
    largest = scene.options["largest"]
    for address, size in stretches:
        for offset in range(largest, size, largest + _PIN_BYTES):
            yield address + offset, min(_PIN_BYTES, size - offset)


def _rehomed(scene: Scene) -> None:
    esp32 = scene.esp32
    # One for the whole hub, so that overlapping faults agree.
    elsewhere = str(UUID(int=UUID(scene.world.house.home.property).int ^ 0xFFFFFFFF))

    def come_back() -> None:
        is_over = all(getattr(each, "func", None) is not _rehome for each in esp32.on_boot)
        _rehome(esp32, None if is_over else elsewhere)

    scene.at_end(come_back)
    scene.hook(esp32.on_boot, partial(_rehome, esp32, elsewhere))
    _count_refusals(scene, "wrong_home")
    _rehome(esp32, elsewhere)


def _rehome(esp32: Esp32, property_id: str | None) -> None:
    if esp32.running:
        esp32.firmware.rehome(property_id)


def _key_rotated(scene: Scene) -> None:
    key = os.urandom(32)
    scene.lan.add_key(key)
    scene.at_end(partial(scene.lan.withdraw_key, key))


def _cloud_offline(scene: Scene) -> None:
    """Nothing on the hub changes. The cloud stand-in asks `Faults.strike` at each request."""


def _count_refusals(scene: Scene, code: str) -> None:
    # A tool's JSON is inside a string. A name that held this would have its backslashes doubled.
    mark = rb"\"error\":\"%b\"" % code.encode()

    def watch(serve: Serve, request: bytes) -> bytes:
        reply = serve(request)
        if mark in reply:
            scene.hit()
        return reply

    scene.hook(scene.lan.meddlers, watch)


STAGERS: dict[str, Callable[[Scene], None]] = {
    "power-cut": _power_cut,
    "watchdog": _watchdog,
    "heap-pressure": partial(_take_heap, _all_but_a_little),
    "heap-fragmented": partial(_take_heap, _pins),
    "rehomed": _rehomed,
    "key-rotated": _key_rotated,
    "cloud-offline": _cloud_offline,
}
