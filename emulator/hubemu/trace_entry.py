"""One entry of the trace. Apart from `trace`, so that printing it does not load the emulator."""

from typing import Any, NamedTuple

LAYERS = ("mcp", "effect", "hub", "cpc", "zigbee", "matter", "ble", "device", "fault")


class Entry(NamedTuple):
    """`effect` is the ID of the effect that set it off, and `time` is as `Hub.now`."""

    number: int
    time: float
    layer: str
    device: str | None
    effect: str | None
    text: str
    details: dict[str, Any]

    def as_dict(self) -> dict[str, Any]:
        return self._asdict()

    def __str__(self) -> str:
        effect = "" if self.effect is None else f"..{self.effect[-6:]}"
        device = "" if self.device is None else f"{self.device}: "
        line = f"{self.time:11.6f} {self.layer:<6} {effect:<8} {device}{self.text}"
        if line.isprintable():
            return line
        # Clients choose some of this text.
        return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
