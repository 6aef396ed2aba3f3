"""A commissioning job, in the vendor's phases, which follow from what the controller has done."""

from hubemu_firmware.board import ACKNOWLEDGED, UNPROVEN

from ..matter.controller.tickets import ADMITTING, ATTESTING, PAIRING, SEARCHING
from ..world import World
from .errand import Errand
from .roster import Roster, StoredNode

# The vendor's `error` is a number whose meanings are not published. These are ours.
NOT_FOUND, PAIRING_FAILED, NOT_ATTESTED, NOT_ADMITTED, HUB_FAILED, NOT_REMOVED = range(1, 7)

_STAGES = {
    None: ("QUEUED", HUB_FAILED),
    SEARCHING: ("WAITING_RADIO", NOT_FOUND),
    PAIRING: ("PAIRING", PAIRING_FAILED),
    ATTESTING: ("ATTESTATION", NOT_ATTESTED),
    ADMITTING: ("OPERATIONAL", NOT_ADMITTED),
}


class Setup:
    """Without a `pairing`, it stands for a node that was paired in another way."""

    def __init__(self, job_id: str, network: str, name: str, room_id: str | None, now: float):
        self.id = job_id
        self.wishes = (network, name, room_id)
        self.created = self.updated = now
        self.pairing: Errand | None = None
        self.cleanup: Errand | None = None
        self.node = ""
        # A restore lets the hub use a node's number again. This ID tells the two apart.
        self.device_id: str | None = None
        self.is_cancelled = False
        self.is_refreshing = False
        self.is_in_doubt = False

    @property
    def under_way(self) -> list[Errand]:
        return [each for each in (self.pairing, self.cleanup) if each and each.result is None]

    def stored(self, roster: Roster) -> StoredNode | None:
        node = roster.nodes.get(self.node)
        return node if node is not None and node.device_id == self.device_id else None

    def take_news(self, world: World) -> None:
        """Of the pairing."""
        pairing = self.pairing
        if pairing is None or pairing.request is None:
            return
        self.node = pairing.request.node
        self.is_in_doubt = pairing.outcome == UNPROVEN or (pairing.was_cut_short and pairing.sent)
        has_joined = pairing.outcome == ACKNOWLEDGED and pairing.world is world
        if has_joined and world.esp32.nvs and (stored := Roster(world).nodes.get(self.node)):
            self.device_id = stored.device_id

    def phase(self, world: World, roster: Roster) -> str:
        if self.is_cancelled and self.under_way:
            return "CLEANUP"
        if self.device_id is None:
            assert self.pairing is not None
            if self.pairing.result is None:
                return _STAGES[self.pairing.stage][0]
            return "UNKNOWN" if self.is_in_doubt else "CANCELLED" if self.is_cancelled else "FAILED"
        if self.stored(roster) is None:
            return "CANCELLED" if self.is_cancelled else "REMOVED"
        if self.is_cancelled:
            return "CLEANUP_STUCK"
        follower = world.esp32.board.matter.follower(self.node)
        self.is_refreshing &= follower is not None and not follower.is_current
        if self.under_way or self.is_refreshing:
            return "INTERVIEWING"
        # The firmware lists a node that never described itself by its bare root.
        has_endpoints = any(each.endpoint for each in roster.endpoints(self.node))
        return "READY" if has_endpoints or (follower and follower.interview) else "COMMISSIONED"

    def failure(self, phase: str) -> tuple[int | None, str | None]:
        """The number and the hub's words."""
        # A restart can come between the cancel and its cleanup.
        errand = self.cleanup if phase == "CLEANUP_STUCK" and self.cleanup else self.pairing
        if phase not in ("FAILED", "UNKNOWN", "CLEANUP_STUCK") or not errand or not errand.result:
            return None, None
        number = NOT_REMOVED if errand is self.cleanup else _STAGES[errand.stage][1]
        is_the_hubs = errand.was_cut_short or errand.outcome == ACKNOWLEDGED
        return HUB_FAILED if is_the_hubs else number, errand.result.get("error")


class Removal:
    errand: Errand

    def __init__(self, removal_id: str, setup: Setup, endpoint_ids: list[str], now: float) -> None:
        self.id = removal_id
        self.setup = setup
        self.endpoint_ids = endpoint_ids
        self.created = self.updated = now

    def phase(self) -> str:
        errand = self.errand
        if errand.result is None:
            return "ATTEMPTING" if errand.sent else "PENDING"
        if "error" not in errand.result or errand.outcome == ACKNOWLEDGED:
            return "CLEANED"
        is_in_doubt = errand.outcome == UNPROVEN or (errand.was_cut_short and errand.sent)
        return "UNKNOWN" if is_in_doubt else "REJECTED"

    def failure(self) -> tuple[int | None, str | None]:
        if self.errand.result is None or self.phase() == "CLEANED":
            return None, None
        return HUB_FAILED if self.errand.was_cut_short else NOT_REMOVED, self.errand.result["error"]
