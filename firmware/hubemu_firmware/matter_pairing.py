"""Brings the fabric in line with the list that the owner gave, and with the stored nodes."""

from .board import LOG_WARNING
from .inventory import MATTER, in_room_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .app import App
    from .board import Plain

    Done = Callable[[Plain], None]

PAIRING = "pairing"
NO_MEMORY = "The hub is short of memory."

_NO_ROOM = "The hub's storage is full."
_AT_ONCE = 8
_FIRST_REPORT_MS = 60_000


class MatterPairing:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._paired: dict[str, Plain] = {}  # By deviceId, while the owner's list is gone through.
        self._waiting: list[Plain] = []
        # By ticket. A record is None once its device has left the list.
        self._joining: dict[str, tuple[Plain | None, Done | None]] = {}
        self._leaving: dict[str, str] = {}
        self._unheard: dict[str, Done | None] = {}
        self._tickets = 0

    def start(self) -> None:
        """After a boot. A power cut may have come between the controller's records and ours."""
        app = self._app
        on_fabric = set(app.board.matter.nodes())
        for record in app.nodes.all():
            node = record["node"]
            if node not in on_fabric:
                app.nodes.remove(node)
                continue
            on_fabric.remove(node)
            app.matter.follow(node)
            if not app.inventory.at(MATTER, node):
                self._await_first_report(node, None)
        for device in app.inventory.all(MATTER):
            # One that did not fit in memory stayed in storage when its node was removed.
            if app.nodes.get(device.address) is None:
                app.inventory.remove(device)
        for node in sorted(on_fabric):
            self._expel(node)

    def drop_unlisted(self, records: "list[Plain]") -> None:
        app = self._app
        addresses = {record["deviceId"]: record["address"] for record in records}
        self._waiting, self._paired = [], {}
        for record in app.nodes.all():
            if "address" not in record:
                self._bring_along(record)
            elif addresses.get(record["deviceId"]) == record["address"]:
                self._paired[record["deviceId"]] = record
            else:
                app.nodes.remove(record["node"])
                self._expel(record["node"])
        for ticket, (joining, done) in list(self._joining.items()):
            if joining and not done and addresses.get(joining["deviceId"]) != joining["address"]:
                self._joining[ticket] = (None, None)

    def enlist(self, record: "Plain") -> None:
        paired = self._paired.pop(record["deviceId"], None)
        if paired is not None:
            learned = {name: paired[name] for name in ("node", "slot", "first") if name in paired}
            self._app.nodes.store(_storable(record) | learned)
            return
        for ticket, (joining, done) in self._joining.items():
            if joining and joining["deviceId"] == record["deviceId"]:
                self._joining[ticket] = (_storable(record) | {"slot": joining["slot"]}, done)
                return
        self._waiting.append(record | {"slot": self._app.inventory.take_slot()})

    def relocate(self, record: "Plain") -> None:
        for stored in self._stored_as(record):
            self._app.nodes.store(in_room_of(stored, record))

    def delist(self, record: "Plain") -> None:
        app, address = self._app, record["address"]
        self._waiting = [each for each in self._waiting if each["address"] != address]
        for ticket, (joining, _) in list(self._joining.items()):
            if joining and joining.get("address") == address:
                self._joining[ticket] = (None, None)
        for stored in self._stored_as(record):
            for device in app.inventory.at(MATTER, stored["node"]):
                app.observations.stop_timing(device)
            app.nodes.remove(stored["node"])
            self.stop_waiting(stored["node"])
            self._expel(stored["node"])

    def invite(self) -> None:
        # A device that is still on the fabric under a node that is leaving could not join.
        while self._waiting and not self._leaving and len(self._joining) < _AT_ONCE:
            record = self._waiting.pop(0)
            self.commission(record["setupCode"], _storable(record), None)

    def commission(self, code: str, record: "Plain", done: "Done | None") -> None:
        """`done` gets `devices` once they have reported, or an `error`."""
        ticket = self._new_ticket()
        if self._app.board.matter.commission(code, record.get("address", ""), ticket):
            self._joining[ticket] = (record, done)
        else:
            self._failed(record, done, NO_MEMORY)

    def finished(self, ticket: str, result: "Plain") -> None:
        if ticket in self._leaving:
            node = self._leaving.pop(ticket)
            if "error" in result:
                self._forget(node, result["error"])
        elif ticket in self._joining:
            record, done = self._joining.pop(ticket)
            if record is not None and "error" in result:
                self._failed(record, done, result["error"])
            elif record is not None:
                self._adopt(record | {"node": result["node"]}, done)
            elif "error" not in result:
                self._expel(result["node"])
        self.invite()

    def stop_waiting(self, node: str) -> None:
        """The node has reported, or has had its time to."""
        if node not in self._unheard:
            return
        app, done = self._app, self._unheard.pop(node)
        app.board.set_timer(PAIRING + ":" + node, 0, True)  # Nobody need wait for it any more.
        record = app.nodes.get(node)
        if record is not None and not app.inventory.at(MATTER, node):
            app.board.log(LOG_WARNING, "pairing", f"Node {node} has not described itself")
            if "address" not in record:
                app.nodes.described(node, {}, [])  # Unlisted, it could never be removed.
        if done is not None:
            devices = [device.summary() for device in app.inventory.at(MATTER, node)]
            done({"devices": devices} if devices else {"error": "The hub could not keep it."})

    def _stored_as(self, record: "Plain") -> "list[Plain]":
        return [
            each
            for each in self._app.nodes.all()
            if each["node"] == record.get("node") or each.get("address") == record["address"]
        ]

    def _adopt(self, record: "Plain", done: "Done | None") -> None:
        if "address" not in record:
            record = record | self._app.inventory.binding()
        if not self._app.nodes.store(record):
            self._expel(record["node"])
            self._failed(record, done, _NO_ROOM)
            return
        self._app.matter.follow(record["node"])
        self._await_first_report(record["node"], done)

    def _await_first_report(self, node: str, done: "Done | None") -> None:
        self._unheard[node] = done
        self._app.board.set_timer(PAIRING + ":" + node, _FIRST_REPORT_MS, False)

    def _bring_along(self, record: "Plain") -> None:
        """No list names a device that the user paired, so it goes where the hub goes."""
        moved = record | self._app.inventory.binding()
        if moved != record:
            self._app.nodes.store(moved)
            self._warn(f"{record['deviceId']} has moved to the hub's new home")

    def _expel(self, node: str) -> None:
        ticket = self._new_ticket()
        if self._app.board.matter.remove(node, ticket):
            self._leaving[ticket] = node
        else:
            self._forget(node, NO_MEMORY)

    def _forget(self, node: str, cause: str) -> None:
        self._app.board.matter.forget(node)
        self._warn(f"Node {node} is forgotten, but did not leave the fabric: {cause}")

    def _failed(self, record: "Plain", done: "Done | None", cause: str) -> None:
        self._warn(f"Could not pair {record['deviceId']}: {cause}")
        if done is not None:
            done({"error": cause})

    def _new_ticket(self) -> str:
        self._tickets += 1
        return f"{PAIRING}:{self._tickets}"

    def _warn(self, text: str) -> None:
        self._app.board.log(LOG_WARNING, "pairing", text)


def _storable(record: "Plain") -> "Plain":
    return {name: value for name, value in record.items() if name != "setupCode"}
