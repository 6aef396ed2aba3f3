"""What the user asks of the fabric: to pair, share or remove a node."""

from .inventory import MATTER
from .matter_naming import as_uuid, clean_name
from .matter_pairing import NO_MEMORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .app import App
    from .board import Plain

JOB = "job"

_RESULTS_KEPT = 16


class Jobs:
    def __init__(self, app: "App") -> None:
        self._app = app
        self._last = 0
        # What turns the controller's result into the job's.
        self._running: dict[int, Callable[[Plain], Plain]] = {}
        self._results: dict[int, Plain] = {}

    def pair(self, code: str, wishes: "Plain") -> int:
        app, job = self._app, self._start()
        record: Plain = {"deviceId": as_uuid(app.board.random(16), version=4)}
        record["slot"] = app.inventory.take_slot()
        for name in ("name", "roomId", "roomName"):
            if clean_name(wishes.get(name)):
                record[name] = clean_name(wishes[name])
        app.matter_pairing.commission(code, record, lambda result: self.finished(job, result))
        return job

    def share(self, device_id: str, seconds: int) -> int:
        job = self._start()
        node = self._node_for(job, device_id, hidden_too=False)
        if node and not self._app.board.matter.share(node, seconds, f"{JOB}:{job}"):
            self.finished(job, {"error": NO_MEMORY})
        return job

    def remove(self, device_id: str, force: bool) -> int:
        job = self._start()
        node = self._node_for(job, device_id, hidden_too=True)
        if node:
            self._running[job] = lambda result: self._removed(node, force, result)
            if not self._app.board.matter.remove(node, f"{JOB}:{job}"):
                self.finished(job, {"error": NO_MEMORY})
        return job

    def finished(self, job: int, result: "Plain") -> None:
        if job in self._running:
            self._results[job] = self._running.pop(job)(result)
            if len(self._results) > _RESULTS_KEPT:
                del self._results[min(self._results)]

    def take_result(self, job: int) -> "Plain | None":
        if job in self._running:
            return None
        return self._results.pop(job, {"error": "The hub has no such job. It may have rebooted."})

    def _start(self) -> int:
        # From a random start, so that a number from before a reboot names no job.
        self._last = (self._last or int.from_bytes(self._app.board.random(3), "big")) + 1
        self._running[self._last] = dict
        return self._last

    def _node_for(self, job: int, device_id: str, hidden_too: bool) -> str:
        """Empty if the job has ended in an error instead."""
        inventory = self._app.inventory
        device = inventory.get(device_id)
        record = self._app.nodes.get(device.address) if device else None
        if device is None or device.protocol != MATTER or record is None:
            error = "The hub has no such Matter device."
        elif not (hidden_too or inventory.in_this_home(device)):
            error = "This device belongs to another home than the one the hub is in."
        elif (
            "bridged" in device.record
            and device.id != record["deviceId"]
            and inventory.get(record["deviceId"])
        ):
            error = f"This would affect all of its bridge. To mean that, name {record['deviceId']}."
        else:
            return device.address
        self.finished(job, {"error": error})
        return ""

    def _removed(self, node: str, force: bool, result: "Plain") -> "Plain":
        app = self._app
        if "error" in result:
            if not force:
                return result
            app.board.matter.forget(node)
        devices = [device.summary() for device in app.inventory.at(MATTER, node)]
        if app.nodes.get(node) is not None:
            app.nodes.remove(node)
        return {"devices": devices}
