"""What the search sends, and how it reads the answers. None of it stores anything on a board."""

import struct
from typing import Any

from hubemu_cpc import (
    SYSTEM_ENDPOINT,
    U_POLL_FINAL,
    Deframer,
    encode_frame,
    holds_menu_choice,
    system,
)

from ..framing import ash
from ..framing.framings import HdlcLite
from ..thread import spinel
from ..zigbee import ezsp

# The application's version comes last: it tells a radio that a host has finished starting.
PROPERTIES = (
    system.PROTOCOL_VERSION,
    system.CAPABILITIES,
    system.CPC_VERSION,
    system.RX_CAPABILITY,
    system.APP_VERSION,
)

_OLDEST_EZSP = 4


def cpc_get(prop: int) -> bytes:
    """With a sequence number for which the checksums hold no menu choice."""
    commands = (system.Command(system.GET, seq, prop) for seq in range(256))
    command = next(each for each in commands if not holds_menu_choice(each))
    return encode_frame(SYSTEM_ENDPOINT, U_POLL_FINAL, command.encode())


def cpc_properties(heard: bytes) -> dict[int | None, bytes]:
    commands = (
        system.decode_command(payload)
        for endpoint, control, payload in Deframer().feed(heard, 0)
        if payload and (endpoint, control) == (SYSTEM_ENDPOINT, U_POLL_FINAL)
    )
    return {each.prop: each.value for each in commands if each and each.kind == system.IS}


def cpc_details(values: dict[int, bytes]) -> dict[str, Any]:
    capabilities = _number(values[system.CAPABILITIES])
    release = (_number(values[system.CPC_VERSION][at : at + 4]) for at in (0, 4, 8))
    return {
        "protocol": _number(values[system.PROTOCOL_VERSION]),
        "cpc_version": ".".join(map(str, release)),
        "app_version": _text(values[system.APP_VERSION]),
        "largest_message": _number(values[system.RX_CAPABILITY]),
        "flow_control": bool(capabilities & system.CAPABILITY_FLOW_CONTROL),
        "security": bool(capabilities & system.CAPABILITY_SECURITY),
    }


def has_ash_reset(heard: bytes) -> bool:
    return any(frame and frame.control == ash.RSTACK for frame in ash.Deframer().feed(heard))


def ezsp_details(heard: bytes) -> dict[str, Any] | None:
    for frame in ash.Deframer().feed(heard):
        if frame and len(frame.data) == 7 and ezsp.is_first(frame.data):
            version, _, stack = struct.unpack_from("<BBH", frame.data, 3)
            return {"ezsp_version": version, "stack_version": ".".join(f"{stack:04x}")}
    return None


def spinel_version(heard: bytes) -> str | None:
    for data in HdlcLite().feed(heard):
        frame = spinel.decode(data or b"")
        if frame and (frame.command, frame.property) == (spinel.IS, spinel.FIRMWARE_VERSION):
            return _text(frame.value)
    return None


def _number(value: bytes) -> int:
    return int.from_bytes(value, "little")


def _text(value: bytes) -> str:
    return value.partition(b"\0")[0].decode(errors="replace")


MENU = b"\r"
FIRST = MENU + cpc_get(PROPERTIES[0])
SECOND = (
    FIRST
    + HdlcLite.encode(spinel.encode(1, spinel.GET, spinel.FIRMWARE_VERSION))
    + ash.CANCEL
    + ash.Frame(ash.RST).encode()
)
EZSP_VERSION = ash.Frame(0, bytes([0, ezsp.COMMAND, 0, _OLDEST_EZSP])).encode()
EZSP_ACK = ash.Frame(ash.ACK | 1).encode()
