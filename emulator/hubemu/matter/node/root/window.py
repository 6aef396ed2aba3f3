"""Who may start commissioning, and the Administrator Commissioning cluster that invites them."""

from random import Random
from typing import TYPE_CHECKING, Any

from ....clock import SECOND
from ...im.status import FAILURE, INVALID_COMMAND, StatusError
from ...network.port import UDP
from ...root_ids import (
    ADMINISTRATOR_COMMISSIONING,
    MAX_WINDOW_SECONDS,
    MIN_WINDOW_SECONDS,
    PAKE_PARAMETER_ERROR,
    WINDOW_BUSY,
    WINDOW_NOT_OPEN,
)
from ...security import keys, pase
from ...setup_code import random_code
from ...transport import Session
from ..cluster_server import Caller, ClusterServer
from .fail_safe import USUAL_SECONDS
from .serving import Fields, handle, show

if TYPE_CHECKING:
    from ..node import Node

TIMER = "commissioning window"
MAX_FAILURES = 20

# Has `discriminator`, `salt`, `iterations` and the `instance` that it is advertised as. An
# administrator's also has its `verifier`, `fabric` and `vendor`, and the factory's a `passcode`.
Invitation = dict[str, Any]


def factory_secrets(random: Random) -> Invitation:
    code = random_code(random)
    return {
        "passcode": code.passcode,
        "discriminator": code.discriminator,
        "salt": random.randbytes(pase.MIN_SALT),
        "iterations": pase.MIN_ITERATIONS,
        "instance": _instance_name(random),
    }


class Window:
    """An administrator opens it for a time. A node that nobody has commissioned needs no opening.

    That one's passcode may have come from a seed, so it is never taken from a real network.
    """

    def __init__(self, node: "Node") -> None:
        self.opened: Invitation = {}
        self._node = node
        self._failures = 0
        self._factory_verifier = b""

    @property
    def is_open(self) -> bool:
        """By an administrator."""
        return bool(self.opened)

    @property
    def invitation(self) -> Invitation:
        """The one in force, or an empty one."""
        node = self._node
        is_fresh = len(node.fabrics) == int(node.fail_safe.has_new_fabric)
        factory: Invitation = node.memory["factory"]
        return self.opened or (factory if is_fresh and self._failures < MAX_FAILURES else {})

    def open_to(self, address: str) -> "Window | None":
        if self._node.fail_safe.is_armed or (address.startswith(UDP) and not self.is_open):
            return None
        return self if self.invitation else None

    @property
    def salt(self) -> bytes:
        return bytes(self.invitation["salt"])

    @property
    def iterations(self) -> int:
        return int(self.invitation["iterations"])

    @property
    def verifier(self) -> bytes:
        if self.is_open:
            return bytes(self.opened["verifier"])
        if not self._factory_verifier:
            passcode = self.invitation["passcode"]
            self._factory_verifier = pase.make_verifier(passcode, self.salt, self.iterations)
        return self._factory_verifier

    def succeeded(self, session: Session) -> None:
        self._node.fail_safe.arm(session, USUAL_SECONDS)

    def failed(self) -> None:
        self._failures += 1
        if self._failures == MAX_FAILURES:
            if self.is_open:
                self.close()
            else:
                self._node.advertise()

    def open(self, invitation: Invitation, seconds: int) -> None:
        self._node.timers.set(TIMER, seconds * SECOND, background=True)
        self._become(invitation)

    def close(self) -> None:
        self._node.timers.cancel(TIMER)
        self._become({})

    def fabric_removed(self, index: int) -> None:
        if self.opened.get("fabric") == index:
            self.opened["fabric"] = None
            self._node.changed(ADMINISTRATOR_COMMISSIONING, "AdminFabricIndex")

    def save(self) -> dict[str, Any]:
        return {"opened": dict(self.opened), "failures": self._failures}

    def restore(self, saved: dict[str, Any]) -> None:
        self.opened, self._failures = dict(saved["opened"]), saved["failures"]

    def _become(self, invitation: Invitation) -> None:
        before, self.opened, self._failures = self.opened, invitation, 0
        if before or invitation:
            attributes = "WindowStatus", "AdminFabricIndex", "AdminVendorId"
            self._node.changed(ADMINISTRATOR_COMMISSIONING, *attributes)
        self._node.advertise()


def furnish(node: "Node", server: ClusterServer) -> None:
    show(
        server,
        WindowStatus=lambda: int(node.window.is_open),
        AdminFabricIndex=lambda: node.window.opened.get("fabric"),
        AdminVendorId=lambda: node.window.opened.get("vendor"),
    )
    handle(node, server, OpenCommissioningWindow=_open, RevokeCommissioning=_revoke)


def _open(node: "Node", fields: Fields, caller: Caller) -> None:
    if node.window.is_open or node.fail_safe.is_armed:
        raise StatusError(FAILURE, WINDOW_BUSY)
    if not MIN_WINDOW_SECONDS <= fields["CommissioningTimeout"] <= MAX_WINDOW_SECONDS:
        raise StatusError(INVALID_COMMAND)
    verifier = fields["PakePasscodeVerifier"]
    try:
        keys.load_public(verifier[keys.SCALAR_SIZE :])
    except keys.BadKey:
        raise StatusError(FAILURE, PAKE_PARAMETER_ERROR) from None
    invitation = {
        "verifier": verifier,
        "discriminator": fields["Discriminator"],
        "salt": fields["Salt"],
        "iterations": fields["Iterations"],
        "fabric": caller.fabric_index,
        "vendor": node.fabrics.record(caller.fabric_index)["vendor"],
        "instance": _instance_name(node.stack.random),
    }
    node.window.open(invitation, fields["CommissioningTimeout"])


def _revoke(node: "Node", fields: Fields, caller: Caller) -> None:
    """A commissioner that came in by the window is sent away, even if that has since closed."""
    was_open = node.window.is_open
    if node.fail_safe.is_under_pase:
        node.fail_safe.expire()
    if not was_open:
        raise StatusError(FAILURE, WINDOW_NOT_OPEN)
    node.window.close()


def _instance_name(random: Random) -> str:
    return random.randbytes(8).hex().upper()
