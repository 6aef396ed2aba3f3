"""The one gate through which MCP actions and LAN commands reach a device."""

from .board import LOG_INFO
from .errors import Refusal, no_memory, quoted
from .schema import check

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .ble import BleDriver
    from .board import Board, Plain
    from .capability_model import Field
    from .inventory import Device, Inventory
    from .matter import MatterDriver
    from .zigbee import ZigbeeDriver

    Drivers = dict[str, BleDriver | MatterDriver | ZigbeeDriver]


class Control:
    def __init__(self, board: "Board", inventory: "Inventory", drivers: "Drivers") -> None:
        self._board = board
        self._inventory = inventory
        self._drivers = drivers

    def write(self, device_id: str, write: "Plain", effect_id: str) -> None:
        """Queue a command, or raise a Refusal. No observation changes here."""
        device = self._inventory.find(device_id, for_effect=True)
        field = _writable_field(device, write["capability"], write["key"])
        name = write["capability"] + "." + field.key
        if write["command"] != field.command or ("value" in write) != (field.command == "set"):
            needs = "a value" if field.command == "set" else "no value"
            raise Refusal("invalid_argument", f"{name} takes command {field.command} and {needs}.")
        value = None if field.schema is None else check(field.schema, write["value"], name)
        if not self._drivers[device.protocol].write(device, field, value, effect_id):
            raise no_memory()
        self._board.log(LOG_INFO, "control", f"Admitted {name} for {device.id}")

    def refresh(self, device: "Device") -> None:
        if not self._drivers[device.protocol].refresh(device):
            raise no_memory()


def _writable_field(device: "Device", capability_name: str, key: str) -> "Field":
    offered = []
    for capability, field in device.fields:
        if device.takes(capability, field):
            if capability.name == capability_name and field.key == key:
                return field
            offered.append(capability.name + "." + field.key)
    raise Refusal(
        "unsupported",
        f"This device cannot be told {quoted(capability_name + '.' + key)}. It takes "
        + (", ".join(offered) or "no actions")
        + ".",
    )
