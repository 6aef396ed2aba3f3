"""The firmware's entry points, and the wiring between its parts."""

from .contract import SERVICE_NAME
from .control import Control
from .dispatcher import Dispatcher
from .effects import LEDGER_TIMER, Epoch, Ledger
from .entities import Entities
from .inventory import Inventory
from .observations import SILENCE_TIMER, Observations
from .pairing import Pairing
from .zigbee import ZigbeeDriver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Board, Firmware, Plain, Record


class App:
    def __init__(self, board: "Board") -> None:
        self.board = board
        self.epoch = Epoch(board)
        self.ledger = Ledger(board, self.epoch)
        self.inventory = Inventory(board)
        self._entities = Entities(self)
        self.observations = Observations(board, self.inventory, self._entities.changed)
        self.zigbee = ZigbeeDriver(board, self.observations)
        self.control = Control(board, self.inventory, self.zigbee)
        self._pairing = Pairing(self)
        self._dispatcher = Dispatcher(self)

    def retain(self) -> "Plain":
        # The ledger stays behind: a copy has a new epoch, in which no old ID is valid.
        return {"observations": self.observations.retain(), "zigbee": self.zigbee.retain()}

    def on_timer(self, name: str) -> None:
        kind, _, subject = name.partition(":")
        if kind == SILENCE_TIMER:
            self.observations.fell_silent(subject)
            self.zigbee.fell_silent(subject)
        elif kind == LEDGER_TIMER:
            self.ledger.sweep()

    def provision(self, binding: "Plain", records: "list[Plain]") -> None:
        self._pairing.provision(binding, records)

    def installed(self) -> "list[str]":
        return [device.id for device in self.inventory.all()]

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
        self._pairing.invite()
        # Reports may have been missed while the radio was away.
        for device in self.inventory.all():
            self.zigbee.refresh(device)

    def zigbee_joined(self, address: str, sleepy: bool, endpoints: "list[Plain]") -> None:
        self._pairing.zigbee_joined(address, sleepy, endpoints)

    def zigbee_attributes(
        self, address: str, endpoint: int, cluster: int, records: "list[Record]"
    ) -> None:
        device = self.inventory.at(address)
        if device is not None and device.record["endpoint"] == endpoint:
            self.zigbee.receive(device, cluster, records)

    def zigbee_may_command(self, address: str, ticket: str) -> bool:
        # A client that is told its ID has expired must be able to count on nothing more being sent.
        if ticket and not self.ledger.holds(ticket):
            return False
        device = self.inventory.at(address)
        return device is not None and self.inventory.in_this_home(device)

    def command_progress(self, ticket: str, outcome: str) -> None:
        self.ledger.note(ticket, outcome)


def boot(board: "Board", retained: "Plain | None") -> "Firmware":
    """Start afresh, or as the copy of a hub that gave `retained`."""
    app = App(board)
    if retained is not None:
        app.observations.resume(retained["observations"])
        app.zigbee.resume(retained["zigbee"])
    return app
