"""Faults that pick out CPC frames on the UART by their headers, which are never encrypted."""

from collections.abc import Callable
from typing import NamedTuple

from hubemu_cpc import (
    REJECT_OUT_OF_MEMORY,
    S_ACK,
    S_REJECT,
    S_TYPE_MASK,
    SEQ_SHIFT,
    SYSTEM_ENDPOINT,
    U_INFORMATION,
    Deframer,
    encode_frame,
)

from ..link import FROM_HUB, TO_HUB, Direction, Link
from .scene import Scene


class _Frame(NamedTuple):
    direction: Direction
    endpoint: int
    control: int
    has_payload: bool
    data: bytes  # All of it.

    @property
    def is_numbered(self) -> bool:
        return self.control < S_ACK

    @property
    def announces_reset(self) -> bool:
        return self.direction == TO_HUB and self.control == U_INFORMATION


def _replace_frames(
    scene: Scene, is_target: Callable[[_Frame], bool], replace: Callable[[_Frame], bytes], text: str
) -> None:
    """Other bytes pass, and so does a frame that a host has written in pieces."""

    def damage(link: Link, direction: Direction, data: bytes) -> list[bytes]:
        done, rest = b"", data
        for endpoint, control, payload in Deframer().feed(data, 0):
            if payload is None:
                continue
            whole = encode_frame(endpoint, control, payload)
            before, _, rest = rest.partition(whole)
            frame = _Frame(direction, endpoint, control, bool(payload), whole)
            is_hit = scene.covers(direction) and is_target(frame)
            if is_hit and scene.random.random() < scene.options.get("share", 1):
                whole = replace(frame)
                scene.hit(f"{text} {direction}")
            done += before + whole
        return [done + rest] if done or rest else []

    scene.hook(scene.world.uart.link.damage, damage)


def _lose(frame: _Frame) -> bytes:
    return b""


def _ack_lost(scene: Scene) -> None:
    _replace_frames(scene, lambda frame: frame.control & S_TYPE_MASK == S_ACK, _lose, "lost an ack")


def _bad_crc(scene: Scene) -> None:
    def spoil(frame: _Frame) -> bytes:
        return frame.data[:-1] + bytes([frame.data[-1] ^ 0xFF])

    _replace_frames(scene, lambda frame: frame.has_payload, spoil, "spoilt a CRC")


def _radio_busy(scene: Scene) -> None:
    world = scene.world

    def is_message(frame: _Frame) -> bool:
        is_heard = frame.direction == FROM_HUB and world.mg24.running == "application"
        return is_heard and frame.is_numbered and frame.endpoint in world.mg24.endpoints

    def reject(frame: _Frame) -> bytes:
        control = S_REJECT | frame.control >> SEQ_SHIFT  # It still expects this frame.
        world.uart.write(
            TO_HUB, encode_frame(frame.endpoint, control, bytes([REJECT_OUT_OF_MEMORY]))
        )
        return b""

    _replace_frames(scene, is_message, reject, "rejected a message")


def _system_silent(scene: Scene) -> None:
    def is_command(frame: _Frame) -> bool:
        return frame.direction == FROM_HUB and frame.endpoint == SYSTEM_ENDPOINT

    _replace_frames(scene, is_command, _lose, "ignored a frame")


def _reset_unannounced(scene: Scene) -> None:
    _replace_frames(scene, lambda frame: frame.announces_reset, _lose, "lost an announcement")


def _boot_noise(scene: Scene) -> None:
    def surround(frame: _Frame) -> bytes:
        noise = scene.random.randbytes(scene.options["size"])
        half = len(noise) // 2
        return noise[half:] + frame.data + noise[:half]

    _replace_frames(scene, lambda frame: frame.announces_reset, surround, "made noise")


STAGERS: dict[str, Callable[[Scene], None]] = {
    "ack-lost": _ack_lost,
    "bad-crc": _bad_crc,
    "radio-busy": _radio_busy,
    "system-silent": _system_silent,
    "reset-unannounced": _reset_unannounced,
    "boot-noise": _boot_noise,
}
