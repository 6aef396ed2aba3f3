"""Turns a Matter node's reports into observations, and writes into its commands."""

from . import tlv
from .board import ACKNOWLEDGED, ATTRIBUTE, COMMAND
from .capabilities import CAPABILITIES
from .capability_model import Invoke, Store, Toggle
from .inventory import MATTER
from .matter_paths import BOOL, BRIDGED_INFORMATION, REACHABLE
from .matter_values import decoded
from .observations import KNOWN, STALE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .board import Attributes, Board, MatterReport, Plain
    from .capability_model import Capability, Field, MatterPath
    from .inventory import Device, Inventory
    from .matter_commands import MatterCommands
    from .matter_values import ValueType
    from .observations import Observations

    Element = tuple[int, int]  # Cluster and ID.

ACTION = "action"
REFRESH = "refresh"
INTERVAL_S = 120

_TIMED_MS = 10_000
_REACHABILITY = (BRIDGED_INFORMATION, REACHABLE)


def _followed() -> "tuple[dict[Element, ValueType], list[Element]]":
    attributes: dict[Element, ValueType] = {_REACHABILITY: BOOL}
    events: set[Element] = set()
    for capability in CAPABILITIES:
        for field in capability.fields:
            for path in field.matter:
                for attribute, value_type in path.attributes:
                    attributes[path.cluster, attribute] = value_type
                events.update((path.cluster, event) for event in path.events)
    return attributes, sorted(events)


_ATTRIBUTE_TYPES, _EVENTS = _followed()


class MatterDriver:
    def __init__(
        self,
        board: "Board",
        inventory: "Inventory",
        observations: "Observations",
        commands: "MatterCommands",
    ) -> None:
        self._board = board
        self._inventory = inventory
        self._observations = observations
        self._commands = commands
        self._subscribed: set[str] = set()
        # By node, then endpoint and cluster: the IDs of the devices that rest on it.
        self._routes: dict[str, dict[tuple[int, int], list[str]]] = {}
        # By device, then cluster. Some fields follow from several attributes.
        self._heard: dict[str, dict[int, Attributes]] = {}
        # Written, and not heard since. A setpoint goes to the mode that was set just before it.
        self._told: dict[str, dict[int, Attributes]] = {}
        # By device that is being read: what its subscription has reported meanwhile.
        self._overtaken: dict[str, set[Element]] = {}
        self._actions = 0

    def follow(self, node: str) -> None:
        self._board.matter.follow(node, sorted(_ATTRIBUTE_TYPES), _EVENTS, INTERVAL_S)

    def rewire(self, node: str) -> None:
        """The node's devices have changed."""
        self._routes.pop(node, None)

    def forget(self, device: "Device") -> None:
        self._observations.forget(device)
        self._drop_attributes(device)

    def lapsed(self, node: str) -> None:
        self._subscribed.discard(node)
        for device in self._inventory.at(MATTER, node):
            self.fell_silent(device)

    def fell_silent(self, device: "Device") -> None:
        if device.address not in self._subscribed:
            self._observations.fell_silent(device.id)
            self._drop_attributes(device)

    def reported(self, node: str, reports: "list[MatterReport]") -> None:
        """From the node's subscription, which vouches for each value until it lapses."""
        self._subscribed.add(node)
        by_device: dict[str, list[MatterReport]] = {}
        for report in reports:
            for device_id in self._routes_of(node).get(report[:2], ()):
                by_device.setdefault(device_id, []).append(report)
        for device_id in sorted(by_device):
            if device_id in self._overtaken:
                self._overtaken[device_id].update(each[1:3] for each in by_device[device_id])
            self._receive(self._inventory.get(device_id), by_device[device_id])

    def refresh(self, device: "Device") -> bool:
        sources = sorted(_sources(device))
        if not sources or device.id in self._overtaken:
            return True
        # Whole clusters, since a node need not take more than nine paths in a read.
        paths = [(endpoint, cluster, None) for endpoint, cluster in sources]
        ticket = REFRESH + ":" + device.id
        queued = self._board.matter.read(device.address, ATTRIBUTE, paths, None, ticket)
        if queued:
            self._overtaken[device.id] = set()
        return queued

    def refreshed(self, device_id: str, reports: "list[MatterReport]") -> None:
        device = self._inventory.get(device_id)
        if device is None:
            return
        # A delayed answer must not undo a later report, which would never be repeated.
        sources, overtaken = _sources(device), self._overtaken.get(device_id, ())
        news = [each for each in reports if each[:2] in sources and each[1:3] not in overtaken]
        self._receive(device, [each for each in news if each[5] is not None])
        if device.address not in self._subscribed:
            self._observations.heard_from(device)  # No lapse will come to make these stale.

    def refresh_finished(self, device_id: str) -> None:
        self._overtaken.pop(device_id, None)

    def write(self, device: "Device", field: "Field", value: "Any", effect_id: str) -> bool:
        capability = next(owner for owner, each in device.fields if each is field)
        path = _path(device, capability, field)
        ticket = self._queue(device, path, value, effect_id)
        switch = _power_path(device, capability) if ticket and path.needs_power else None
        if switch is not None and switch.cluster != path.cluster:
            ticket = self._queue(device, switch, value > 0, effect_id, ticket)
        return bool(ticket)

    def action_finished(self, subject: str, outcome: str) -> None:
        if outcome != ACKNOWLEDGED:
            self._told.pop(subject.rpartition(":")[0], None)

    def retain(self) -> "Plain":
        return {"heard": self._heard, "told": self._told, "subscribed": sorted(self._subscribed)}

    def resume(self, retained: "Plain") -> None:
        self._heard, self._told = retained["heard"], retained["told"]
        self._subscribed = set(retained["subscribed"])

    def _queue(
        self, device: "Device", path: "MatterPath", value: "Any", effect_id: str, after: str = ""
    ) -> str:
        """The command's ticket. Empty if there is no memory."""
        how, sort, raw = path.write, COMMAND, 0
        told = self._told.setdefault(device.id, {}).setdefault(path.cluster, {})
        if isinstance(how, Store):
            heard = self._heard.get(device.id, {}).get(path.cluster, {})
            element, raw = how.encode(value, heard | told)
            sort, content = ATTRIBUTE, _ATTRIBUTE_TYPES[path.cluster, element].encodable(raw)
        elif isinstance(how, Toggle):
            element, content = how.on if value else how.off, {}
        else:
            assert isinstance(how, Invoke)
            element, content = how.command, {} if how.payload is None else how.payload(value)
        self._actions += 1
        ticket = f"{ACTION}:{device.id}:{self._actions}"
        timed_ms = _TIMED_MS if path.timed else 0
        target, payload = (path.cluster, element), tlv.encode(content)
        if not self._commands.queue(
            device, sort, target, payload, timed_ms, effect_id, ticket, after
        ):
            return ""
        if sort == ATTRIBUTE:
            told[element] = raw
        return ticket

    def _receive(self, device: "Device | None", reports: "list[MatterReport]") -> None:
        if device is None:
            return
        heard = self._heard.setdefault(device.id, {})
        told = self._told.get(device.id, {})
        touched = set()
        for _, cluster, element, _, _, data, event_number in reports:
            value_type = _ATTRIBUTE_TYPES.get((cluster, element))
            if event_number is not None:
                self._occurred(device, cluster, element, decoded(data))
            elif value_type is not None:
                # Ignoring a bad value would leave the one before it known for good.
                heard.setdefault(cluster, {})[element] = value_type.plain(decoded(data))
                told.get(cluster, {}).pop(element, None)
                touched.add((cluster, element))
        reachable = heard.get(BRIDGED_INFORMATION, {}).get(REACHABLE) is not False
        if not reachable:
            self._observations.fell_silent(device.id)
        for observation in self._observations.of(device):
            path = _path(device, observation.capability, observation.field)
            if path.decode is not None and (
                _REACHABILITY in touched
                or any((path.cluster, each) in touched for each, _ in path.attributes)
            ):
                try:
                    value = path.decode(heard[path.cluster])
                except KeyError:
                    value = None
                self._observations.report(observation, value, KNOWN if reachable else STALE)

    def _occurred(self, device: "Device", cluster: int, event: int, fields: "Any") -> None:
        for observation in self._observations.of(device):
            path = _path(device, observation.capability, observation.field)
            if path.cluster == cluster and event in path.events:
                value = path.events[event](fields)
                if value is not None:
                    self._observations.report(observation, value)

    def _routes_of(self, node: str) -> "dict[tuple[int, int], list[str]]":
        if node not in self._routes:
            routes = self._routes[node] = {}
            for device in self._inventory.at(MATTER, node):
                for source in _sources(device):
                    routes.setdefault(source, []).append(device.id)
        return self._routes[node]

    def _drop_attributes(self, device: "Device") -> None:
        self._heard.pop(device.id, None)
        self._told.pop(device.id, None)


def _path(device: "Device", capability: "Capability", field: "Field") -> "MatterPath":
    name = device.record["paths"][capability.name + "." + field.key][1]
    for path in field.matter:
        if path.name == name:
            return path
    return field.matter[0]  # Other firmware stored the name. The node's description will mend it.


def _power_path(device: "Device", capability: "Capability") -> "MatterPath | None":
    for owner, field in device.fields:
        if owner is capability and field.key == "power" and device.takes(owner, field):
            return _path(device, owner, field)
    return None


def _sources(device: "Device") -> "set[tuple[int, int]]":
    """The endpoints and clusters on which a device's fields rest."""
    places = device.record["paths"]
    sources = {
        (places[capability.name + "." + field.key][0], _path(device, capability, field).cluster)
        for capability, field in device.fields
    }
    if sources and "bridged" in device.record:
        sources.add((device.record["bridged"], BRIDGED_INFORMATION))
    return sources
