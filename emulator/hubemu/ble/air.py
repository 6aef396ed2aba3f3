"""The advertising channels. They carry one way only, and nothing is acknowledged."""

from typing import TYPE_CHECKING, Protocol

from ..clock import MS, Clock
from ..link import TO_HUB, Damage
from .hci import Advert

if TYPE_CHECKING:
    from .sensor import Sensor

LONGEST_ADVERT = 31
_AIRTIME = 2 * MS  # For all three channels.


class Listener(Protocol):
    def hear(self, advert: Advert) -> None: ...


class BleAir:
    def __init__(self, clock: Clock) -> None:
        self.damage: list[Damage] = []
        self.listener: Listener | None = None
        self.sensors: dict[str, Sensor] = {}
        self._clock = clock
        self._timers = clock.timers("ble air", self._arrive)
        self._free_at = 0

    def add(self, sensor: "Sensor") -> None:
        sensor.link.medium = self.damage
        self.sensors[sensor.address] = sensor

    def remove(self, sensor: "Sensor") -> None:
        """What it has on the air is then lost."""
        del self.sensors[sensor.address]

    def scan_began(self) -> None:
        """Real sensors repeat themselves every few seconds, which a new scanner soon hears.

        Of those repeats, only this first one is played out: the rest would tell it nothing.
        """
        for sensor in self.sensors.values():
            sensor.report_again()

    def broadcast(self, sensor: "Sensor", data: bytes, background: bool) -> None:
        now = self._clock.now
        self._free_at = max(now, self._free_at) + _AIRTIME
        arrival = sensor.link.arrival(TO_HUB, self._free_at)
        self._timers.post("advert", arrival - now, (sensor, data), background)

    def _arrive(self, name: str, payload: "tuple[Sensor, bytes]") -> None:
        sensor, sent = payload
        if self.sensors.get(sensor.address) is sensor:
            for data in sensor.link.carry(TO_HUB, sent):
                self._clock.note("ble", sensor.serial, data)
                if self.listener is not None:
                    self.listener.hear(Advert(sensor.address, data[:LONGEST_ADVERT]))
