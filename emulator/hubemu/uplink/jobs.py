"""The commissioning jobs and removals of one hub. All of it runs inside the gate."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from uuid import UUID, uuid5

from ..clock import Timers
from ..core import Core
from .errand import Errand
from .errors import Conflict, NotFound
from .roster import Plain, Roster
from .setup import Removal, Setup

if TYPE_CHECKING:
    from hubemu_firmware.board import Firmware

MAX_UNDER_WAY = 8
MAX_JOBS = 10_000

_ACTIVE = (
    "QUEUED",
    "WAITING_RADIO",
    "PAIRING",
    "ATTESTATION",
    "OPERATIONAL",
    "INTERVIEWING",
    "CLEANUP",
)


class Jobs:
    """`has_news` turns true when the hub's state may be worth saving."""

    def __init__(self, core: Core) -> None:
        self.has_news = False
        self._core = core
        self._setups: dict[str, Setup] = {}
        self._removals: dict[str, Removal] = {}
        self._errands: list[Errand] = []
        self._timers: Timers | None = None
        self._home: tuple[str, str] | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._errands)

    def look(self) -> None:
        for errand in list(self._errands):
            errand.look(self._core.world)
        # A restore may have put the hub in another home, which must not see this one's jobs.
        home = self._core.world.home
        if self._home != (home.tenant, home.property):
            self._home, self._setups, self._removals = (home.tenant, home.property), {}, {}

    def setups(self, roster: Roster) -> list[Setup]:
        """Oldest first. A node that no job has paired gets one, so that it can be removed."""
        known = {each.device_id for each in self._setups.values()}
        for node in roster.nodes.values():
            if node.device_id not in known:
                job_id = str(uuid5(UUID(node.device_id), "setup"))
                name = next((each.name for each in roster.endpoints(node.node)), node.name)
                network = roster.network(node.node) or "wifi"
                self._setups[job_id] = Setup(job_id, network, name, node.room_id, 0)
                self._setups[job_id].device_id = node.device_id
        # A restore may have brought a device back as another node.
        numbers = {node.device_id: node.node for node in roster.nodes.values()}
        for setup in self._setups.values():
            setup.node = numbers.get(setup.device_id or "", setup.node)
        return sorted(self._setups.values(), key=lambda each: (each.created, bool(each.pairing)))

    def setup(self, job_id: str, roster: Roster) -> Setup:
        self.setups(roster)
        if job_id not in self._setups:
            raise NotFound("This hub has no such job.")
        return self._setups[job_id]

    def start(self, job_id: str, network: str, code: str, record: Plain) -> Setup:
        setup = Setup(job_id, network, record["name"], record.get("roomId"), self._now())
        if (earlier := self._setups.get(job_id)) is not None:
            if earlier.wishes != setup.wishes:
                raise Conflict("That jobId was used with another network, name or room.")
            return earlier
        self._require_room()
        self._core.world.esp32.board.matter.make_fabric()
        setup.pairing = self._send(
            lambda firmware: firmware.matter_pair(code, record), lambda: self._on_pairing(setup)
        )
        self._setups[job_id] = setup
        return setup

    def has(self, job_id: str) -> bool:
        return job_id in self._setups

    def cancel(self, setup: Setup, roster: Roster) -> None:
        phase = setup.phase(self._core.world, roster)
        if setup.pairing is not None and setup.pairing.result is None:
            setup.is_cancelled, setup.updated = True, self._now()
            setup.pairing.call_off()
            self._on_pairing(setup)
        elif phase == "CLEANUP_STUCK":
            self._require_room()
            self._clean_up(setup)
        elif setup.stored(roster) is not None and phase != "CLEANUP":
            raise Conflict("This job has finished. Start a removal to take its device away.")

    def refresh(self, setup: Setup, roster: Roster) -> None:
        world = self._core.world
        world.esp32.require_power()
        if setup.under_way:
            return
        # A hub that has booted has kept the node, or sent it away.
        setup.is_in_doubt, setup.updated = False, self._now()
        if setup.stored(roster) is not None and not setup.is_cancelled:
            setup.is_refreshing = True
            world.esp32.board.matter.interview_again(setup.node)

    def remove(self, removal_id: str, setup: Setup, roster: Roster) -> Removal:
        if (earlier := self._removals.get(removal_id)) is not None:
            if earlier.setup is not setup:
                raise Conflict("That jobId was used to remove another device.")
            return earlier
        latest = self.latest_removal(setup)
        if latest is not None and latest.errand.result is None:
            raise Conflict(f"The removal {latest.id} of this device is under way.")
        if setup.stored(roster) is None or setup.under_way:
            raise Conflict("That job has no commissioned device, or is still under way.")
        self._require_room()
        endpoints = [each.device_id for each in roster.endpoints(setup.node)]
        removal = Removal(removal_id, setup, endpoints, self._now())

        def on_news() -> None:
            removal.updated = setup.updated = self._now()

        removal.errand = self._send_removal(setup, roster, on_news)
        self._removals[removal_id] = removal
        return removal

    def removal(self, removal_id: str) -> Removal:
        if removal_id not in self._removals:
            raise NotFound("This hub has no such removal.")
        return self._removals[removal_id]

    def latest_removal(self, setup: Setup) -> Removal | None:
        return next(
            (each for each in reversed(self._removals.values()) if each.setup is setup), None
        )

    def setup_as_plain(self, setup: Setup, roster: Roster) -> Plain:
        phase = setup.phase(self._core.world, roster)
        network, name, room_id = setup.wishes
        is_commissioned = setup.stored(roster) is not None
        endpoints = roster.endpoints(setup.node) if is_commissioned else []
        error, detail = setup.failure(phase)
        return {
            "id": setup.id,
            "fabricId": roster.fabric_id or "",
            "nodeId": setup.node,
            "network": (is_commissioned and roster.network(setup.node)) or network,
            "name": name,
            "roomId": room_id,
            "phase": phase,
            "active": phase in _ACTIVE,
            "commissioned": is_commissioned,
            "endpointIds": [each.device_id for each in endpoints],
            "error": error,
            "detail": detail,
            "created": setup.created,
            "updated": setup.updated,
        }

    def removal_as_plain(self, removal: Removal, roster: Roster) -> Plain:
        error, detail = removal.failure()
        return {
            "id": removal.id,
            "acquisitionJobId": removal.setup.id,
            "fabricId": roster.fabric_id or "",
            "nodeId": removal.setup.node,
            "phase": removal.phase(),
            "active": removal.errand.result is None,
            "endpointIds": removal.endpoint_ids,
            "error": error,
            "detail": detail,
            "created": removal.created,
            "updated": removal.updated,
        }

    def _on_pairing(self, setup: Setup) -> None:
        world = self._core.world
        setup.updated = self._now()
        setup.take_news(world)
        # Called off too late, it has joined. It can be sent away once the hub lists it.
        is_listed = setup.pairing is not None and "devices" in (setup.pairing.result or {})
        if setup.is_cancelled and is_listed and setup.cleanup is None:
            self._clean_up(setup)

    def _clean_up(self, setup: Setup) -> None:
        def on_news() -> None:
            setup.updated = self._now()

        setup.cleanup = self._send_removal(setup, Roster(self._core.world), on_news)

    def _send_removal(self, setup: Setup, roster: Roster, on_news: Callable[[], None]) -> Errand:
        # Only the first endpoint stands for a whole bridge, unless it has gone.
        listed = [each.device_id for each in roster.endpoints(setup.node)]
        device_id = listed[0] if listed and setup.device_id not in listed else setup.device_id
        return self._send(lambda firmware: firmware.matter_remove(device_id or "", False), on_news)

    def _send(self, start: Callable[["Firmware"], int], on_news: Callable[[], None]) -> Errand:
        def on_any_news() -> None:
            if errand.result is not None:
                self._errands.remove(errand)
                self.has_news = True
            on_news()

        world = self._core.world
        if self._timers is None or self._timers.clock is not world.clock:
            self._timers = world.clock.timers("uplink", lambda _, look: look())
        errand = Errand(world, self._timers, start, on_any_news)
        self._errands.append(errand)
        return errand

    def _require_room(self) -> None:
        self._core.world.esp32.require_power()
        if len(self._errands) >= MAX_UNDER_WAY:
            raise Conflict(f"The hub is busy with {MAX_UNDER_WAY} jobs. Wait for one to end.")
        if len(self._setups) + len(self._removals) >= MAX_JOBS:
            raise Conflict(f"One run of a hub takes at most {MAX_JOBS} jobs and removals.")

    def _now(self) -> float:
        return self._core.seconds(self._core.world.clock.now)
