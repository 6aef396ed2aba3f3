"""The fail-safe, which undoes what a commissioner began and did not complete.

Changes take effect at once, and the way back is noted in the node's lasting memory. So expiry and
a power cycle undo them by the same steps.
"""

from typing import TYPE_CHECKING, Any

from ....clock import SECOND
from ...im.status import FAILSAFE_REQUIRED, StatusError
from ...root_ids import GENERAL_COMMISSIONING, OPERATIONAL_CREDENTIALS
from ...transport import Session
from ..cluster_server import Caller

if TYPE_CHECKING:
    from ..node import Node

TIMER = "fail-safe"
USUAL_SECONDS = 60
MAX_TOTAL_SECONDS = 900

# The parts of a fabric's record that go back together when an UpdateNOC is undone.
_WITH_A_CERTIFICATE = ("fabric", "vendor", "statement", "vvsc")


class FailSafe:
    """While it is armed, `context` has these, and what Operational Credentials puts there:

    fabric  the index of the fabric that holds it; 0 for a PASE session that has none yet
    pase    the ID of the PASE session that armed it, or None
    limit   the time past which it cannot be extended
    """

    def __init__(self, node: "Node") -> None:
        self.breadcrumb = 0
        self.context: dict[str, Any] = {}
        self._node = node

    @property
    def is_armed(self) -> bool:
        return bool(self.context)

    @property
    def has_new_fabric(self) -> bool:
        return "added" in self._node.memory.get("undo", ())

    @property
    def has_new_certificate(self) -> bool:
        return self.has_new_fabric or "replaced" in self._node.memory.get("undo", ())

    @property
    def is_under_pase(self) -> bool:
        return self.context.get("pase") is not None

    def is_held_by(self, caller: Caller) -> bool:
        if caller.session.is_pase:
            return self.context.get("pase") == caller.session.id
        return self.context.get("fabric") == caller.fabric_index

    def require(self, caller: Caller) -> dict[str, Any]:
        if not self.is_held_by(caller):
            raise StatusError(FAILSAFE_REQUIRED)
        return self.context

    def arm(self, session: Session, seconds: int) -> None:
        now = self._node.clock.now
        if not self.is_armed:
            self.context = {
                "fabric": session.fabric_index,
                "pase": session.id if session.is_pase else None,
                "limit": now + MAX_TOTAL_SECONDS * SECOND,
            }
        delay = min(seconds * SECOND, self.context["limit"] - now)
        self._node.timers.set(TIMER, delay, background=True)

    def leave_breadcrumb(self, breadcrumb: int | None) -> None:
        if breadcrumb is not None and breadcrumb != self.breadcrumb:
            self.breadcrumb = breadcrumb
            self._node.changed(GENERAL_COMMISSIONING, "Breadcrumb")

    def note_added(self, index: int) -> None:
        self._undo()["added"] = self.context["fabric"] = index

    def note_replaced(self, index: int) -> None:
        record = self._node.fabrics.record(index)
        self._undo()["replaced"] = {name: record[name] for name in _WITH_A_CERTIFICATE}

    def note_setting(self, name: str) -> None:
        self._undo().setdefault("settings", {}).setdefault(name, self._node.settings.get(name))

    def session_ended(self, session: Session) -> None:
        if session.id == self.context.get("pase"):
            self.expire()

    def fabric_removed(self, index: int) -> None:
        if self.context.get("fabric") == index:
            self._undo().pop("added", None)
            self._undo().pop("replaced", None)
            self.expire()

    def commit(self) -> None:
        self._node.memory.pop("undo", None)
        self.expire()

    def expire(self) -> None:
        """Undo, and send the commissioner away."""
        node = self._node
        context, self.context = self.context, {}
        node.timers.cancel(TIMER)
        undo = node.memory.pop("undo", {})
        for name, value in undo.get("settings", {}).items():
            node.settings.set(name, value)
        if "replaced" in undo:
            node.fabrics.replace(undo["replaced"])
        if "added" in undo:
            node.fabrics.remove(undo["added"])
        if "root" in context:
            node.changed(OPERATIONAL_CREDENTIALS, "TrustedRootCertificates")
        if context:
            self.leave_breadcrumb(0)
            node.end_sessions(lambda session: session.is_pase)

    def save(self) -> dict[str, Any]:
        return {"breadcrumb": self.breadcrumb, "context": dict(self.context)}

    def restore(self, saved: dict[str, Any]) -> None:
        self.breadcrumb, self.context = saved["breadcrumb"], dict(saved["context"])

    def _undo(self) -> dict[str, Any]:
        undo: dict[str, Any] = self._node.memory.setdefault("undo", {})
        return undo
