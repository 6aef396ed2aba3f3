"""The firmware's entry points, and the wiring between its parts."""

from .ble import BleDriver
from .contract import SERVICE_NAME
from .control import Control
from .dispatcher import Dispatcher
from .effects import LEDGER_TIMER, Epoch, Ledger
from .entities import Entities
from .inventory import BLE, MATTER, ZIGBEE, Inventory
from .matter import ACTION, REFRESH, MatterDriver
from .matter_commands import MatterCommands
from .matter_handles import HANDLE, Handles
from .matter_jobs import JOB, Jobs
from .matter_nodes import Nodes
from .matter_pairing import PAIRING, MatterPairing
from .observations import SILENCE_TIMER, Observations
from .zigbee import POLL_TIMER, ZigbeeDriver
from .zigbee_pairing import ZigbeePairing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Board, Firmware, MatterReport, Plain, Record
    from .control import Drivers


class App:
    def __init__(self, board: "Board") -> None:
        self.board = board
        self.epoch = Epoch(board)
        self.ledger = Ledger(board, self.epoch)
        self.inventory = Inventory(board)
        self._entities = Entities(self)
        self.observations = Observations(board, self.inventory, self._entities.changed)
        self.zigbee = ZigbeeDriver(board, self.inventory, self.observations)
        self.matter_commands = MatterCommands(board, self.inventory, self.ledger)
        self.matter = MatterDriver(board, self.inventory, self.observations, self.matter_commands)
        self.handles = Handles(board, self.inventory, self.matter_commands)
        self.nodes = Nodes(self)
        self.matter_pairing = MatterPairing(self)
        self._jobs = Jobs(self)
        self.ble = BleDriver(self)
        self._drivers: Drivers = {ZIGBEE: self.zigbee, MATTER: self.matter, BLE: self.ble}
        self.control = Control(board, self.inventory, self._drivers)
        self._zigbee_pairing = ZigbeePairing(self)
        self._pairings: dict[str, ZigbeePairing | MatterPairing | BleDriver]
        self._pairings = {ZIGBEE: self._zigbee_pairing, MATTER: self.matter_pairing, BLE: self.ble}
        self._dispatcher = Dispatcher(self)

    def retain(self) -> "Plain":
        # The ledger and the handles stay behind: a copy has a new epoch, in which none is valid.
        return {
            "observations": self.observations.retain(),
            "zigbee": self.zigbee.retain(),
            "matter": self.matter.retain(),
            "ble": self.ble.retain(),
        }

    def on_timer(self, name: str) -> None:
        kind, _, subject = name.partition(":")
        if kind == SILENCE_TIMER:
            device = self.inventory.get(subject)
            if device is not None:
                self._drivers[device.protocol].fell_silent(device)
        elif kind == POLL_TIMER:
            device = self.inventory.get(subject)
            if device is not None:
                self.zigbee.poll(device)
        elif kind == LEDGER_TIMER:
            self.ledger.sweep()
        elif kind == HANDLE:
            self.handles.expire(int(subject))
        elif kind == PAIRING:
            self.matter_pairing.stop_waiting(subject)

    def provision(self, binding: "Plain", records: "list[Plain]") -> None:
        self.inventory.bind(binding["tenant"], binding["property"])
        pairings = self._pairings
        for protocol in (ZIGBEE, MATTER, BLE):
            listed = [record for record in records if record["protocol"] == protocol]
            pairings[protocol].drop_unlisted(listed)
        for record in records:
            pairings[record["protocol"]].enlist(record)
        for protocol in (ZIGBEE, MATTER, BLE):
            pairings[protocol].invite()

    def enlist(self, record: "Plain") -> None:
        pairing = self._pairings[record["protocol"]]
        pairing.enlist(record)
        pairing.invite()

    def relocate(self, record: "Plain") -> None:
        self._pairings[record["protocol"]].relocate(record)

    def delist(self, record: "Plain") -> None:
        self._pairings[record["protocol"]].delist(record)

    def rehome(self, property_id: "str | None") -> None:
        self.inventory.serve(property_id)
        for device in self.inventory.visible():
            self.observations.retell(device)

    def installed(self) -> "dict[str, str]":
        return {device.id: device.name for device in self.inventory.all()}

    def endpoints(self, device_id: str) -> "list[Plain]":
        device = self.inventory.get(device_id)
        beside = self.inventory.at(device.protocol, device.address) if device else []
        return [
            {"endpoint": each.record.get("endpoint"), "deviceId": each.id, "name": each.name}
            for each in beside
        ]

    def services(self) -> "list[str]":
        return [] if self.board.settings["mcp"] == "none" else [SERVICE_NAME]

    def mcp_request(self, connection: int, request: bytes) -> bytes:
        return self._dispatcher.handle(connection, request)

    def connection_closed(self, connection: int) -> None:
        self._dispatcher.forget(connection)

    def device_info(self) -> "Plain":
        return self._entities.device_info()

    def entities(self) -> "list[tuple[str, Plain]]":
        return self._entities.listing()

    def entity_state(self, key: int) -> "tuple[str, Plain] | None":
        return self._entities.state(key)

    def entity_command(self, entity_type: str, command: "Plain") -> None:
        self._entities.command(entity_type, command)

    def zigbee_up(self) -> None:
        self._zigbee_pairing.invite(or_close=True)
        self.zigbee.start()

    def zigbee_permit(self, seconds: int, records: "list[Plain]") -> None:
        self._zigbee_pairing.permit(seconds, records)

    def zigbee_joined(self, address: str, sleepy: bool, endpoints: "list[Plain]") -> "Plain | None":
        return self._zigbee_pairing.joined(address, sleepy, endpoints)

    def zigbee_found(self, address: str, sleepy: bool, endpoints: "list[Plain]") -> "Plain | None":
        return self._zigbee_pairing.found(address, sleepy, endpoints)

    def zigbee_node(self, device_id: str) -> "Plain | None":
        return self._zigbee_pairing.node_of(device_id)

    def zigbee_rename(self, device_id: str, wishes: "Plain") -> "Plain | None":
        return self._zigbee_pairing.rename(device_id, wishes)

    def zigbee_drop(self, address: str, unlisted: bool) -> "list[Plain]":
        return self._zigbee_pairing.remove(address, unlisted)

    def zigbee_unreported(
        self, address: str, endpoint: int, cluster: int, attributes: "list[int]"
    ) -> None:
        for device in self.inventory.at(ZIGBEE, address):
            if device.record["endpoint"] == endpoint:
                self.zigbee.unreported(device, cluster, attributes)

    def zigbee_attributes(
        self, address: str, endpoint: int, cluster: int, records: "list[Record]"
    ) -> None:
        for device in self.inventory.at(ZIGBEE, address):
            if device.record["endpoint"] == endpoint:
                self.zigbee.receive(device, cluster, records)

    def zigbee_may_command(self, address: str, ticket: str) -> bool:
        devices = self.inventory.at(ZIGBEE, address)
        return self.ledger.allows_sending(ticket) and any(map(self.inventory.in_this_home, devices))

    def command_progress(self, ticket: str, outcome: str) -> None:
        self.ledger.note(ticket, outcome)
        self.zigbee.command_progress(ticket, outcome)

    def ble_advert(self, address: str, advert: bytes) -> None:
        self.ble.hear(address, advert)

    def matter_pair(self, code: str, record: "Plain") -> int:
        return self._jobs.pair(code, record)

    def matter_share(self, device_id: str, seconds: int) -> int:
        return self._jobs.share(device_id, seconds)

    def matter_remove(self, device_id: str, force: bool) -> int:
        return self._jobs.remove(device_id, force)

    def matter_job(self, job: int) -> "Plain | None":
        return self._jobs.take_result(job)

    def matter_described(self, node: str, about: "Plain", endpoints: "list[Plain]") -> None:
        self.nodes.described(node, about, endpoints)

    def matter_reports(self, node: str, ticket: str, reports: "list[MatterReport]") -> None:
        kind, _, subject = ticket.partition(":")
        if kind == HANDLE:
            self.handles.receive(ticket, reports)
        elif kind == REFRESH:
            self.matter.refreshed(subject, reports)
        elif not ticket and self.nodes.get(node) is not None:
            self.matter.reported(node, reports)
            self.matter_pairing.stop_waiting(node)

    def matter_lapsed(self, node: str) -> None:
        self.matter.lapsed(node)

    def matter_may_command(self, node: str, ticket: str) -> bool:
        return self.matter_commands.may_send(ticket)

    def matter_finished(self, ticket: str, outcome: str, result: "Plain") -> None:
        self.matter_commands.finished(ticket, outcome)
        kind, _, subject = ticket.partition(":")
        if kind == HANDLE:
            self.handles.finished(ticket, outcome, result)
        elif kind == ACTION:
            self.matter.action_finished(subject, outcome)
        elif kind == REFRESH:
            self.matter.refresh_finished(subject)
        elif kind == PAIRING:
            self.matter_pairing.finished(ticket, result)
        elif kind == JOB:
            self._jobs.finished(int(subject), result)


def boot(board: "Board", retained: "Plain | None") -> "Firmware":
    """Start afresh, or as the copy of a hub that gave `retained`."""
    app = App(board)
    if retained is None:
        app.matter_pairing.start()
        app.ble.start()
    else:
        app.observations.resume(retained["observations"])
        app.zigbee.resume(retained["zigbee"])
        app.matter.resume(retained["matter"])
        app.ble.resume(retained["ble"])
    return app
