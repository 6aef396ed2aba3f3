"""Matter writes and invocations, from their admission to their outcome."""

from .board import ACKNOWLEDGED, DROPPED, SENT, UNPROVEN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Board
    from .effects import Ledger
    from .inventory import Device, Inventory


class _Command:
    def __init__(self, device: "Device", effect_id: str) -> None:
        self.device_id = device.id
        self.place = _place(device)
        self.effect_id = effect_id
        self.sent = False
        # An effect may take two commands. This is the second's ticket, on both.
        self.second = ""


class MatterCommands:
    def __init__(self, board: "Board", inventory: "Inventory", ledger: "Ledger") -> None:
        self._board = board
        self._inventory = inventory
        self._ledger = ledger
        self._by_ticket: dict[str, _Command] = {}

    def queue(
        self,
        device: "Device",
        sort: str,
        element: "tuple[int, int]",
        payload: bytes,
        timed_ms: int,
        effect_id: str,
        ticket: str,
        after: str = "",
    ) -> bool:
        """`element` is a cluster and an ID in it. False if there is no memory.

        `after` is the ticket of the effect's first command. Both are queued, or neither.
        """
        path = (device.record["endpoint"], element[0], element[1])
        queued = self._board.matter.command(device.address, sort, path, payload, timed_ms, ticket)
        if queued:
            self._by_ticket[ticket] = _Command(device, effect_id)
        if after and queued:
            self._by_ticket[after].second = self._by_ticket[ticket].second = ticket
        elif after:
            self._cancel(after)
        return queued

    def is_pending(self, ticket: str) -> bool:
        return ticket in self._by_ticket

    def may_send(self, ticket: str) -> bool:
        command = self._by_ticket.get(ticket)
        if command is None or not self._ledger.allows_sending(command.effect_id):
            return False
        device = self._inventory.get(command.device_id)
        # A bridge may since have given the endpoint's number to another device.
        if device is None or _place(device) != command.place:
            return False
        command.sent = self._inventory.in_this_home(device)
        if command.sent and command.second != ticket:
            self._ledger.note(command.effect_id, SENT)
        return command.sent

    def withdraw(self, ticket: str) -> str:
        """Gives the outcome so far. One that has left goes on, for the ledger to learn its end."""
        if self._by_ticket[ticket].sent:
            return SENT
        self._ledger.note(self._cancel(ticket).effect_id, DROPPED)
        return DROPPED

    def finished(self, ticket: str, outcome: str) -> None:
        command = self._by_ticket.pop(ticket, None)
        if command is None:
            return
        if command.second == ticket:
            outcome = outcome if outcome == ACKNOWLEDGED else UNPROVEN  # Half of it has run.
        elif command.second:
            if outcome == ACKNOWLEDGED:
                return
            self._cancel(command.second)
        self._ledger.note(command.effect_id, outcome)

    def _cancel(self, ticket: str) -> _Command:
        self._board.matter.cancel(ticket)
        return self._by_ticket.pop(ticket)


def _place(device: "Device") -> "tuple[str, int]":
    return device.address, device.record["endpoint"]
