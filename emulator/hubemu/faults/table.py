"""Every fault and its options. Checks, help texts and the docs all follow this table."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from ..errors import HubError
from ..spelling import choose, shown

USUAL_REPEAT_SECONDS = 30

_LONGEST_TEXT = 128


class Option(NamedTuple):
    """A number is within `limits`. A text is one of `choices`, if there are any."""

    name: str
    type: type[int] | type[float] | type[str]
    default: Any
    meaning: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    def checked(self, value: object) -> Any:
        """None stands for the default."""
        if value is None:
            return self.default
        if self.choices:
            return choose(self.name, value, self.choices)
        if self.limits is None:
            if isinstance(value, str) and 0 < len(value) <= _LONGEST_TEXT:
                return value
            raise HubError(f"{self.name} is a name, not {shown(value)}.")
        lowest, highest = self.limits
        is_number = isinstance(value, int | self.type) and not isinstance(value, bool)
        if not (is_number and lowest <= value <= highest):  # type: ignore[operator]
            sort = "a whole number" if self.type is int else "a number"
            raise HubError(f"{self.name} is {sort} from {lowest} to {highest}, not {shown(value)}.")
        return value


class Row(NamedTuple):
    """`counts` is what a fault's `count` and `hits` count. With None, it takes no count."""

    name: str
    layer: Literal["lan", "hub", "radio", "device"]
    summary: str
    counts: str | None
    options: tuple[Option, ...] = ()
    device: Literal["none", "optional", "required"] = "none"

    @property
    def needs_device(self) -> bool:
        return self.device == "required"

    def checked_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every option, with its default unless it is given."""
        names = [option.name for option in self.options]
        values = {choose(f"{self.name} option", name, names): given[name] for name in given}
        return {option.name: option.checked(values.get(option.name)) for option in self.options}


SECONDS = Option("seconds", float, None, "End after this much hub time", (0, 10**10))
COUNT = Option("count", int, None, "End after this many hits", (1, 10**9))

_CALLS = (
    Option(
        "calls",
        str,
        "effects",
        "Hit only calls with an effect, every tool call, or all MCP requests",
        choices=("effects", "tools", "all"),
    ),
    Option("tool", str, None, "Hit every call of this tool, and no other"),
)
_EVERY = Option(
    "every",
    float,
    None,
    f"Seconds between repeats; {USUAL_REPEAT_SECONDS} if only a count or a duration is given",
    (0.1, 10**7),
)
_POOL = Option("pool", str, "internal", "Which heap", choices=("internal", "psram"))
_DIRECTION = Option(
    "direction", str, "both", "Which traffic", choices=("both", "from-hub", "to-hub")
)


def _share(name: str, default: float, meaning: str) -> Option:
    return Option(name, float, default, meaning, (0, 1))


def _of_a_device(name: str, summary: str, counts: str | None, *options: Option) -> Row:
    return Row(name, "device", summary, counts, options, "required")


_ROWS = (
    Row("reply-lost", "lan", "The hub admits a call, and its reply never comes", "replies", _CALLS),
    Row("request-lost", "lan", "A call never reaches the hub", "requests", _CALLS),
    Row(
        "disconnect",
        "lan",
        "The hub admits a call, and the connection ends before its reply",
        "connections",
        _CALLS,
    ),
    Row(
        "latency",
        "lan",
        "All that the hub sends arrives late, in order",
        "replies",
        (Option("delay", float, 0.5, "Real seconds", (0, 600)),),
    ),
    Row(
        "fragmented",
        "lan",
        "All that the hub sends is cut into small TCP writes",
        "replies",
        (
            Option("size", int, 32, "The most bytes in one write", (1, 65536)),
            Option("pause", float, 0.001, "Real seconds between writes", (0, 10)),
        ),
    ),
    Row("slots-full", "lan", "New connections are closed without a word", "connections"),
    Row("power-cut", "hub", "The hub and its radio are off, and boot when it ends", None),
    Row("watchdog", "hub", "The ESP32 resets, with no goodbye to clients", "resets", (_EVERY,)),
    Row(
        "heap-pressure",
        "hub",
        "Little memory is free, so tools answer busy",
        "busy replies",
        (Option("free", int, 7168, "Bytes that stay free", (0, 2**32)), _POOL),
    ),
    Row(
        "heap-fragmented",
        "hub",
        "Much memory is free but no large block, so tools answer busy",
        "busy replies",
        (Option("largest", int, 7168, "Bytes in the largest free block", (256, 2**32)), _POOL),
    ),
    Row(
        "rehomed",
        "hub",
        "The hub is bound to another property, and hides this one's devices",
        "wrong_home replies",
    ),
    Row("key-rotated", "hub", "The LAN key changes, and clients are dropped", None),
    Row("cloud-offline", "hub", "The vendor's HTTP API fails, and local MCP goes on", "requests"),
    Row(
        "uart-noise",
        "radio",
        "Bits flip between the ESP32 and the radio",
        "frames",
        (_share("share", 0.2, "The share of frames that are damaged"), _DIRECTION),
    ),
    Row(
        "uart-cut",
        "radio",
        "Nothing passes between the ESP32 and the radio",
        "frames",
        (_DIRECTION,),
    ),
    Row(
        "second-reader",
        "radio",
        "Another program on the port takes some of the radio's bytes",
        "frames",
        (_share("share", 0.3, "The share of frames that lose bytes"),),
    ),
    Row(
        "ack-lost",
        "radio",
        "CPC acknowledgements are lost, so frames come twice",
        "frames",
        (_share("share", 0.5, "The share of acknowledgements that are lost"), _DIRECTION),
    ),
    Row(
        "bad-crc",
        "radio",
        "CPC frames arrive with a good header and a bad payload CRC",
        "frames",
        (_share("share", 0.2, "The share of frames that are damaged"), _DIRECTION),
    ),
    Row(
        "radio-busy",
        "radio",
        "The radio rejects messages for lack of memory",
        "frames",
        (_share("share", 1, "The share of messages that are rejected"),),
    ),
    Row("system-silent", "radio", "Endpoint 0 hears nothing, and open endpoints go on", "frames"),
    Row("reset-unannounced", "radio", "The radio's word that it has reset is lost", "resets"),
    Row(
        "boot-noise",
        "radio",
        "Stray bytes come with each reset of the radio",
        "resets",
        (Option("size", int, 64, "How many bytes", (1, 4096)),),
    ),
    Row("no-application", "radio", "The radio waits in its bootloader, with nothing to run", None),
    Row("result-lost", "radio", "The radio sends a packet, and never says how it went", "results"),
    Row("radio-reset", "radio", "The radio resets by itself", "resets", (_EVERY,)),
    Row("radio-hang", "radio", "The radio is silent, and resets when it ends", None),
    Row("thread-detached", "radio", "The Thread network is gone, and Zigbee goes on", None),
    Row(
        "packet-loss",
        "radio",
        "Packets are lost on one device's link, or on all",
        "packets",
        (
            _share("share", 0.3, "The share of packets that are lost"),
            _share("repeat", 0, "The share of Matter datagrams that arrive twice"),
            _share("reorder", 0, "The share of Matter datagrams that the next one overtakes"),
            _DIRECTION,
        ),
        "optional",
    ),
    _of_a_device("offline", "The device is out of reach, and reports when it is back", "packets"),
    _of_a_device(
        "slow",
        "The device's traffic arrives late, in order",
        "packets",
        Option("delay", float, 1.5, "Seconds, each way", (0, 30)),
        _DIRECTION,
    ),
    _of_a_device(
        "jammed", "A lock or cover acknowledges, but its motor does not get there", "movements"
    ),
    _of_a_device("ignores-commands", "The device acknowledges, and does nothing", "commands"),
    _of_a_device(
        "flapping",
        "The device goes offline and comes back, again and again",
        "flaps",
        Option("down", float, 30, "Seconds offline", (0.1, 10**7)),
        Option("up", float, 30, "Seconds online", (0.1, 10**7)),
    ),
    _of_a_device(
        "low-battery",
        "The device's battery is nearly empty",
        None,
        Option("level", int, 5, "Percent", (0, 100)),
    ),
    _of_a_device("sensor-error", "The device reports null for what it measures", None),
    _of_a_device(
        "burst",
        "The device repeats its report many times a second",
        "reports",
        Option("rate", float, 20, "Reports a second", (0.1, 100)),
    ),
    _of_a_device("device-reboot", "The device restarts, and loses its sessions", "reboots", _EVERY),
)

FAULTS: Mapping[str, Row] = {row.name: row for row in _ROWS}
