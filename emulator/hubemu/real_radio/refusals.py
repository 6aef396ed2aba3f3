"""What a hub on a real board cannot do, and why."""

from ..device import Device
from ..errors import HubError
from ..faults.table import FAULTS
from ..spelling import choose

# These act on the hub's own end of the serial line.
_ON_THE_LINE = ("uart-noise", "uart-cut")


def check_fault(name: str, device: Device | None) -> None:
    row = FAULTS[choose("fault", name, FAULTS)]
    if isinstance(device, Device):
        if device.via != "wifi":
            raise HubError(
                f"{device.name!r} is via {device.via}, and out of a real radio's reach, so a fault"
                " on it would do nothing."
            )
    elif row.name == "power-cut" or (row.layer == "radio" and row.name not in _ON_THE_LINE):
        raise HubError(
            f"{row.name} needs the emulated radio, and this hub has a real one. Its line takes"
            f" {' and '.join(_ON_THE_LINE)}; `hubctl cpc serve` offers a radio that takes them all."
        )
