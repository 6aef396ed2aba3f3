"""`hub.zigbee`: what an owner's app does with the hub's Zigbee network, emulated or real."""

from collections.abc import Callable
from copy import deepcopy
from typing import TYPE_CHECKING, Any, NamedTuple

from .clock import SECOND
from .core import Core
from .errors import HubError
from .home.description import checked_name, room_in
from .house import Fixture, room_record
from .house_core import microseconds
from .matter_hub import paired_id
from .spelling import shown
from .strays import reset_zigbee_stray
from .world import SETTLE_PATIENCE
from .zigbee.host import ZigbeeHost
from .zigbee.joining import PAIRED
from .zigbee.node import Node
from .zigbee.wire import address_of

if TYPE_CHECKING:
    from .device import Device

LONGEST_WINDOW = 254
USUAL_WINDOW = 60

_RADIO_PATIENCE = 10 * SECOND
# How long after the window an interview is still waited for. The hub goes on with it after that.
_INTERVIEW_PATIENCE = 60 * SECOND

Event = dict[str, Any]


class Network(NamedTuple):
    address: str  # The radio's own.
    channel: int
    pan: int
    extended_pan: str
    ezsp_version: int


class Progress(NamedTuple):
    """Each event has an `address` and a `step`. One that is `paired` has `devices` and `unused`."""

    events: list[Event]
    cursor: int
    done: bool


class HubZigbee:
    """A `device` is a `Device`, or the name or ID of anything that `alyt.enumerate` lists."""

    def __init__(self, core: Core, save: Callable[[], None]) -> None:
        self._core = core
        self._save = save
        self._closes_at = 0

    @property
    def network(self) -> Network | None:
        """None while it is down."""
        with self._core.gate:
            radio = self._host.ezsp
            if not radio.up or (network := radio.network) is None:
                return None
            where = (network.channel, network.pan, address_of(network.extended_pan))
            return Network(address_of(radio.eui64), *where, radio.codec.version)

    def permit_join(
        self,
        seconds: int = USUAL_WINDOW,
        count: int | None = None,
        on_event: Callable[[Event], object] | None = None,
    ) -> list[Event]:
        """Pair what joins in that time, or until `count` have. Gives their `paired` events."""
        if count is not None and (type(count) is not int or count < 1):
            raise HubError(f"count is a whole number from 1, not {shown(count)}.")
        paired: list[Event] = []
        progress = Progress([], self.open(seconds), False)
        try:
            while not progress.done and (count is None or len(paired) < count):
                progress = self.progress(progress.cursor, timeout=1)
                for event in progress.events:
                    paired += [event] if event["step"] == PAIRED else []
                    if on_event is not None:
                        on_event(event)
        finally:
            self.close()
        return paired

    def open(self, seconds: int = USUAL_WINDOW) -> int:
        """Let devices join, and return at once. Gives the cursor for `progress`."""
        if type(seconds) is not int or not 1 <= seconds <= LONGEST_WINDOW:
            raise HubError(
                f"The network opens for 1 to {LONGEST_WINDOW} whole seconds, not {shown(seconds)}."
            )
        self._require_network()
        with self._core.gate:
            world, news = self._core.world, self._host.joining.news
            unpaired = self._unpaired()
            for fixture in unpaired:
                reset_zigbee_stray(world.house, fixture)
            world.esp32.firmware.zigbee_permit(seconds, [each.record() for each in unpaired])
            self._closes_at = world.clock.now + seconds * SECOND
            return max(world.clock.now - 1, news[-1]["time"] if news else 0)

    def close(self) -> None:
        """Let no more devices join. Interviews go on."""
        with self._core.gate:
            self._closes_at = min(self._closes_at, self._core.world.clock.now)
            if self._core.world.esp32.running:
                self._core.world.esp32.firmware.zigbee_permit(0, [])
        self._core.wait_until(lambda: not self._host.ezsp.backlog, _RADIO_PATIENCE)
        self._save()

    def progress(self, cursor: int = 0, timeout: float = 0) -> Progress:
        """What has happened since the cursor, waiting for something if nothing has."""

        if type(cursor) is not int:
            raise HubError(f"A cursor is what `open` or `progress` gave, not {shown(cursor)}.")

        def has_news() -> bool:
            news = self._host.joining.news
            return bool(news and news[-1]["time"] > cursor) or self._is_done()

        self._core.wait_until(has_news, microseconds(timeout))
        with self._core.gate:
            events = deepcopy([each for each in self._host.joining.news if each["time"] > cursor])
            cursor = max([cursor, *(event.pop("time") for event in events)])
            return Progress(events, cursor, self._is_done())

    def rename(
        self, device: "Device | str", name: str | None = None, room: str | None = None
    ) -> dict[str, Any]:
        """Give a real device a name or a room. Gives it as `alyt.enumerate` lists it."""
        device_id, node = self._find(device)
        if not node["unlisted"]:
            raise HubError("The home gives an emulated device its name and room. Change it there.")
        wishes = {} if name is None else {"name": checked_name("name", name)}
        if room is not None:
            wishes |= room_record(room_in(self._core.world.home, room))
        if not wishes:
            raise HubError("Give a name, a room or both.")
        with self._core.gate:
            renamed = self._core.world.esp32.firmware.zigbee_rename(device_id, wishes)
        if renamed is None:
            raise HubError(f"The device was not renamed. {self._core.world.storage_refusal or ''}")
        self._save()
        return renamed

    def remove(self, device: "Device | str", force: bool = False) -> list[dict[str, Any]]:
        """Tell the device to leave the network, and give the endpoints that went with it.

        With `force` the hub forgets a device that does not answer.
        """
        _, node = self._find(device)
        address, is_real = node["address"], node["unlisted"]
        is_in_reach = is_real == self._host.is_real
        if not is_in_reach and not force:
            whose = "a real" if is_real else "the emulated"
            raise HubError(
                f"This device is on {whose} radio's network, which this run does not use."
                " --force forgets it without telling it."
            )
        if not force:
            self._require_network()
        if not (is_in_reach and self._has_left(address)) and not force:
            raise HubError(
                "The device did not agree to leave, and is still paired. Wake it and try again, or"
                " forget it with --force."
            )
        with self._core.gate:
            self._core.world.esp32.require_power()
            devices = self._core.world.esp32.firmware.zigbee_drop(address, is_real)
            if is_in_reach:
                self._host.forget(address)
            if is_real:
                self._host.forget_real(address)
        self._save()
        return list(devices)

    @property
    def _host(self) -> ZigbeeHost:
        return self._core.world.esp32.board.zigbee

    def _has_left(self, address: str) -> bool:
        answers: list[bool] = []

        def is_gone() -> bool:
            return any(answers) or address in host.joining.gone

        with self._core.gate:
            host = self._host
            if not host.ezsp.up:
                return False
            host.joining.ask_to_leave(address, answers.append)
        self._core.wait_until(
            lambda: bool(answers) or is_gone() or self._host is not host, SETTLE_PATIENCE
        )
        with self._core.gate:
            return is_gone()

    def _is_done(self) -> bool:
        overdue = self._core.world.clock.now - self._closes_at
        if self._host.joining.interviews:
            return overdue >= _INTERVIEW_PATIENCE
        if overdue >= 0:
            return True
        # In the emulated house it is known that nothing else will come.
        return not self._host.is_real and self._core.world.clock.is_settled and not self._unpaired()

    def _unpaired(self) -> list[Fixture]:
        world = self._core.world
        installed = world.esp32.firmware.installed()
        return [
            each
            for each in (() if self._host.is_real else world.fixtures)
            if isinstance(each.node, Node) and each.entry.id not in installed
        ]

    def _find(self, device: "Device | str") -> tuple[str, dict[str, Any]]:
        device_id = paired_id(self._core, device)
        with self._core.gate:
            self._core.world.esp32.require_power()
            node = self._core.world.esp32.firmware.zigbee_node(device_id)
        if node is None:
            raise HubError("That is not a Zigbee device.")
        return device_id, node

    def _require_network(self) -> None:
        world = self._core.world
        with self._core.gate:
            world.esp32.require_power()
            port = world.uart.outside
            if port is not None and (lack := port.zigbee_lack()):
                raise HubError(lack)
        if not self._core.wait_until(world.has_radio, _RADIO_PATIENCE):
            why = (port and port.trouble) or "The radio does not answer."
            raise HubError(f"The Zigbee network is down. {why}")
