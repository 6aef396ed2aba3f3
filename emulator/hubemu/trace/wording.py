"""Puts each sort of note into words. No frame or payload is ever quoted: it may hold a key."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec

from ..ble import bthome, hci
from ..journal import Attempt
from ..link import FROM_HUB, TO_HUB
from ..thread import spinel
from ..zigbee import ezsp, zcl
from ..zigbee.wire import ZDO_PROFILE, Aps, Malformed, address_of

if TYPE_CHECKING:
    from ..matter.transport.message import Body

HIDDEN = "(hidden)"
# Of the tools' arguments, all but `tlv`. What a client makes up, such as a `pin`, is hidden too.
_SHOWN = frozenset(
    {"deviceId", "epoch", "effectId", "actions", "write", "command", "capability", "key", "value"}
    | {"h", "s", "refresh", "since", "offset", "version", "operation", "cluster", "element"}
    | {"timedMs", "maximumInterval", "slot", "generation"}
)
_LONGEST_TEXT = 80
_DEEPEST_ARGUMENT = 6

_ZCL_COMMANDS = {
    zcl.READ: "read",
    zcl.READ_RESPONSE: "read response",
    zcl.WRITE: "write",
    zcl.WRITE_RESPONSE: "write response",
    zcl.CONFIGURE_REPORTING: "configure reporting",
    zcl.CONFIGURE_REPORTING_RESPONSE: "configure reporting response",
    zcl.REPORT: "report",
    zcl.DEFAULT_RESPONSE: "default response",
}
_SPINEL_COMMANDS = {spinel.GET: "get", spinel.SET: "set", spinel.IS: "is"}
# By protocol and opcode.
_MATTER_MESSAGES = {
    (0, 0x10): "Ack",
    (0, 0x20): "PBKDFParamRequest",
    (0, 0x21): "PBKDFParamResponse",
    (0, 0x22): "Pake1",
    (0, 0x23): "Pake2",
    (0, 0x24): "Pake3",
    (0, 0x30): "Sigma1",
    (0, 0x31): "Sigma2",
    (0, 0x32): "Sigma3",
    (0, 0x40): "StatusReport",
    (1, 0x01): "StatusResponse",
    (1, 0x02): "ReadRequest",
    (1, 0x03): "SubscribeRequest",
    (1, 0x04): "SubscribeResponse",
    (1, 0x05): "ReportData",
    (1, 0x06): "WriteRequest",
    (1, 0x07): "WriteResponse",
    (1, 0x08): "InvokeRequest",
    (1, 0x09): "InvokeResponse",
    (1, 0x0A): "TimedRequest",
}


class Words(NamedTuple):
    """`subject` is a device's ID or its EUI-64."""

    layer: str
    subject: str | None
    text: str
    details: dict[str, Any]


def shown_arguments(value: Any, depth: int = _DEEPEST_ARGUMENT) -> Any:
    if isinstance(value, dict) and depth:
        return {
            name[:_LONGEST_TEXT]: shown_arguments(each, depth - 1) if name in _SHOWN else HIDDEN
            for name, each in value.items()
        }
    if isinstance(value, list) and depth:
        return [shown_arguments(each, depth - 1) for each in value]
    if isinstance(value, dict | list):
        return HIDDEN
    return value[:_LONGEST_TEXT] if isinstance(value, str) else value


def words_for(sort: str, details: tuple[Any, ...], ezsp_version: int) -> Words:
    if sort == "cpc":
        return _cpc(ezsp_version, *details)
    return _WORDINGS[sort](*details)


def _mcp(request: bytes, reply: bytes | None) -> Words:
    message = _object(request)
    method, params = message.get("method"), message.get("params")
    if not isinstance(method, str):
        text, details = f"{len(request)} bytes that are no request", {}
    elif method == "tools/call" and isinstance(params, dict):
        given = params.get("arguments", {})
        arguments = shown_arguments(given) if isinstance(given, dict) else HIDDEN
        tool = shown_arguments(params.get("name"), 0)
        details = {"method": method, "tool": tool, "arguments": arguments}
        text = f"{tool} {_json(_without_ids(arguments))}".removesuffix(" {}")
    else:
        text = method[:_LONGEST_TEXT]
        details = {"method": text}
    device_id = details.get("arguments", {})
    device_id = device_id.get("deviceId") if isinstance(device_id, dict) else None
    if (error := _error_in(reply)) is not None:
        text, details = f"{text}: {error}", details | {"error": error}
    return Words("mcp", device_id if isinstance(device_id, str) else None, text, details)


def _without_ids(arguments: Any) -> Any:
    """An entry gives its device and its effect apart."""
    if not isinstance(arguments, dict):
        return arguments
    return {k: v for k, v in arguments.items() if k not in ("deviceId", "epoch", "effectId")}


def _error_in(reply: bytes | None) -> Any:
    message = _object(reply or b"")
    try:
        if "error" in message:
            return message["error"]["code"]
        if message["result"]["isError"]:
            return _object(message["result"]["content"][0]["text"]).get("error", "refused")
    except (LookupError, TypeError):
        pass
    return None


def _attempt(attempt: Attempt) -> Words:
    text = "admitted" if attempt.error is None else f"refused: {attempt.error}"
    details = {"admitted": attempt.error is None, "error": attempt.error}
    return Words("effect", attempt.device_id or None, text, details)


def _cpc(ezsp_version: int, direction: str, endpoint: int, data: bytes) -> Words:
    if endpoint == ezsp.CPC_ENDPOINT:
        name = f"EZSP {_ezsp_name(ezsp.codec(ezsp_version), data)}"
    elif endpoint == hci.CPC_ENDPOINT:
        name = f"HCI {hci.name_of(data)}"
    else:
        frames = [spinel.decode(data)] if direction == FROM_HUB else spinel.frames_in(data)
        name = "Spinel " + ", ".join(_spinel_name(frame) for frame in frames if frame)
    details = {"direction": direction, "endpoint": endpoint, "frame": name, "bytes": len(data)}
    return Words("cpc", None, f"{direction} endpoint {endpoint}: {name}", details)


def _ezsp_name(codec: ezsp.Codec, data: bytes) -> str:
    try:
        return "version" if data[2:3] == b"\0" else codec.decode(data)[2]
    except Malformed:
        return "frame"


def _spinel_name(frame: spinel.Frame) -> str:
    if frame.property == spinel.NETWORK_STREAM:
        return "IPv6 packet"
    return f"{_SPINEL_COMMANDS.get(frame.command, frame.command)} {frame.property or 0:#04x}"


def _zigbee(direction: str, eui64: bytes, aps: Aps, message: bytes) -> Words:
    name = "ZDO" if aps.profile == ZDO_PROFILE else _zcl_name(message)
    details = {"direction": direction, "cluster": aps.cluster, "message": name}
    return Words("zigbee", address_of(eui64), f"{direction} {aps.cluster:#06x} {name}", details)


def _zcl_name(message: bytes) -> str:
    try:
        frame = zcl.decode(message)
    except Malformed:
        return "malformed"
    by_number = f"command {frame.command:#04x}"
    is_global = not frame.control & zcl.CLUSTER_SPECIFIC
    return _ZCL_COMMANDS.get(frame.command, by_number) if is_global else by_number


def _ble(eui64: str, data: bytes) -> Words:
    packet_id = bthome.packet_id_in(data)
    name = "advert" if packet_id is None else f"BTHome packet {packet_id}"
    details = {"direction": TO_HUB, "message": name, "bytes": len(data)}
    return Words("ble", eui64, f"{TO_HUB} {name}", details)


def _matter(receiver: str, sender: str, counter: int, body: "Body", is_new: bool) -> Words:
    """A device's stack is named after its EUI-64, and an address in the process ends in one."""
    protocol, opcode, _ = body[3]
    eui64 = receiver.partition("/")[2] or None
    via, _, rest = sender.partition(":")
    if via == "udp":
        direction = f"from {rest}"
    else:
        direction, eui64 = (FROM_HUB, eui64) if eui64 else ("to-hub", rest)
    name = _MATTER_MESSAGES.get((protocol, opcode), f"protocol {protocol} opcode {opcode:#04x}")
    details = {"direction": direction, "message": name, "duplicate": not is_new}
    return Words("matter", eui64, f"{direction} {name}{'' if is_new else ', a duplicate'}", details)


def _value(verb: str) -> Callable[[str, str, str, Any], Words]:
    def words(eui64: str, capability: str, key: str, value: Any) -> Words:
        text = f"{verb} {capability}.{key}" + ("" if value is None else f" = {_json(value)}")
        return Words("device", eui64, text, {"capability": capability, "key": key, "value": value})

    return words


def _invoked(eui64: str, cluster: str, command: str, status: int) -> Words:
    text = f"{cluster}.{command}: {'done' if not status else f'status {status:#04x}'}"
    return Words("device", eui64, text, {"cluster": cluster, "command": command, "status": status})


def _observation(device_id: str, capability: str, key: str, value: Any, freshness: str) -> Words:
    details = {"capability": capability, "key": key, "value": value, "freshness": freshness}
    return Words("hub", device_id, f"{capability}.{key} = {_json(value)}, {freshness}", details)


def _object(data: bytes | str) -> dict[str, Any]:
    try:
        return msgspec.json.decode(data, type=dict[str, Any])
    except (ValueError, RecursionError):
        return {}


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


_WORDINGS: dict[str, Callable[..., Words]] = {
    "mcp": _mcp,
    "attempt": _attempt,
    "outcome": lambda device_id, outcome: Words("effect", device_id, outcome, {"outcome": outcome}),
    "cpc timeout": lambda way: Words("cpc", None, f"{way} no answer in time", {"direction": way}),
    "zigbee": _zigbee,
    "ble": _ble,
    "matter": _matter,
    "command": _value("carried out"),
    "change": _value("now"),
    "invoked": _invoked,
    "written": lambda eui64, cluster, attribute: Words(
        "device",
        eui64,
        f"{cluster}.{attribute} written",
        {"cluster": cluster, "attribute": attribute},
    ),
    "observation": _observation,
    "log": lambda tag, text: Words("hub", None, f"{tag}: {text}", {"tag": tag}),
    "fault": lambda text, device_id: Words("fault", device_id, text, {}),
}
