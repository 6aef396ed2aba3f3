"""What tools and the page can learn of the home."""

from functools import cache

from hubemu.errors import HubError
from hubemu.spelling import choose

from ..adapter.jsonrpc import Json
from ..remote_hub import find_device
from .home import KNOWN, PRESENCE, Home, Inventory, Reading, known_fields
from .household_clock import HouseholdClock
from .permissions import refusal

_OTHER_SENSORS = ("energy", "button", "battery")
_LIGHT_LEVEL = "sensor.illuminance.lux"


def sensor_types() -> dict[str, str]:
    """Each type's capability."""
    capabilities = [row["capability"] for row in known_fields().values()]
    return {
        name.removeprefix("sensor."): name
        for name in capabilities
        if name.startswith("sensor.") or name in _OTHER_SENSORS
    }


class HomeService:
    def __init__(self, home: Home, clock: HouseholdClock) -> None:
        self._home = home
        self._clock = clock

    def rooms(self) -> Json:
        inventory = self._inventory()
        rooms = [
            {"room_id": devices[0].get("roomId"), "room_name": name}
            | {"devices": [_named(device) for device in devices]}
            for name, devices in inventory.rooms.items()
        ]
        others = [_named(device) for device in inventory.devices if not device.get("roomName")]
        return self._noted({"rooms": rooms, "devices_in_no_room": others})

    def sensors(self, room_name: str | None = None, sensor_type: str | None = None) -> Json:
        inventory, types = self._inventory(), sensor_types()
        wanted = (
            {types[sensor_type]: sensor_type} if sensor_type else {b: a for a, b in types.items()}
        )
        devices = inventory.rooms[_room(inventory, room_name)] if room_name else inventory.devices
        sensors = [
            _named(device)
            | {"room_name": device.get("roomName"), "sensor_type": wanted[capability]}
            | {"readings": self._readings(device, capability)}
            for device in devices
            for capability in device["capabilities"]
            if capability in wanted
        ]
        return self._noted({"sensors": sensors})

    def occupancy(self, room_name: str | None = None) -> Json:
        inventory = self._inventory()
        rooms = [
            {
                "room_name": name,
                "occupancy": self._home.occupancy(name),
                "sensors": [
                    _named(device) | self._readings(device, PRESENCE)[0]
                    for device in inventory.rooms[name]
                    if PRESENCE in device["capabilities"]
                ],
            }
            for name in ([_room(inventory, room_name)] if room_name else inventory.rooms)
        ]
        return self._noted({"rooms": rooms})

    def light_level(self, entity_id: str) -> Json:
        inventory = self._inventory()
        device = inventory.find(entity_id) or find_device(entity_id, inventory.devices)
        if "sensor.illuminance" not in device["capabilities"]:
            hint = "get_sensors with sensor_type illuminance lists those that do."
            raise refusal("unsupported", f"{device['name']} does not measure light. {hint}")
        reading = self._home.readings(device).get(_LIGHT_LEVEL, Reading())
        return self._noted(_named(device) | _shown(_LIGHT_LEVEL, reading))

    def local_datetime(self) -> Json:
        now = self._clock.local()
        return {
            "datetime": now.isoformat(timespec="seconds"),
            "date": f"{now:%Y-%m-%d}",
            "time": f"{now:%H:%M}",
            "weekday": f"{now:%A}",
            "timezone": self._clock.timezone.key,
        }

    def _inventory(self) -> Inventory:
        if self._home.epoch is None:
            raise refusal("hub_unavailable", str(self._home.trouble))
        return self._home.inventory

    def _noted(self, result: Json) -> Json:
        if self._home.is_in_touch():
            return result
        trouble = self._home.trouble or "The hub is slow to answer."
        return result | {"warning": f"No reading is {KNOWN} now. {trouble}"}

    def _readings(self, device: Json, capability: str) -> list[Json]:
        """Those that the device has reported, or else all that it might."""
        readings = self._home.readings(device)
        fields = _fields_of(capability)
        reported = [_shown(field, readings[field]) for field in fields if field in readings]
        return reported or [_shown(field, Reading()) for field in fields]


@cache
def _fields_of(capability: str) -> list[str]:
    return [name for name, row in known_fields().items() if row["capability"] == capability]


def _room(inventory: Inventory, name: str) -> str:
    try:
        return choose("room", name, inventory.rooms)
    except HubError as error:
        raise refusal("unknown_room", str(error)) from None


def _named(device: Json) -> Json:
    return {"deviceId": device["deviceId"], "name": device["name"]}


def _shown(field: str, reading: Reading) -> Json:
    row: Json = {"field": field, "freshness": reading.freshness}
    if reading.value is not None:
        row["value"], row["since"] = reading.value, reading.since
    if unit := known_fields()[field].get("unit"):
        row["unit"] = unit
    return row
