"""Door Lock. It has no users, so no PIN is ever the right one."""

from ..im.status import CONSTRAINT_ERROR, FAILURE, StatusError
from ..node.cluster_server import Caller
from .behaviour import Behaviour, Command, Fields, shows
from .facet import Facet

_LOCKED, _UNLOCKED = 1, 2
_LOCK, _UNLOCK = 0, 1
_MANUAL, _REMOTE = 1, 7
_PRIVACY, _NO_REMOTE_OPERATION = 2, 3


def _turns_to(locked: bool) -> Command:
    def command(facet: Facet, fields: Fields, caller: Caller) -> None:
        needs_pin = facet.get_or("RequirePinForRemoteOperation", False)
        takes_pin = facet.server.has("RequirePinForRemoteOperation")
        if (
            needs_pin
            or (takes_pin and fields.get("PinCode"))
            or not facet.get("ActuatorEnabled")
            or facet.get("OperatingMode") in (_PRIVACY, _NO_REMOTE_OPERATION)
        ):
            raise StatusError(FAILURE)
        source = [caller.fabric_index, caller.session.peer_node]
        facet.memory["asked_by"] = [None, None] if caller.session.is_pase else source
        facet.body.command("lock", "locked", locked)

    return command


def _write_mode(facet: Facet, mode: int) -> None:
    # A bit is clear for a mode that is supported.
    if facet.get("SupportedOperatingModes") >> mode & 1:
        raise StatusError(CONSTRAINT_ERROR)
    facet.server.set("OperatingMode", mode)


def _remember_bolt(facet: Facet) -> None:
    facet.memory["locked"] = facet.body.state["lock"]["locked"]


def _tell_operation(facet: Facet, changed: list[str]) -> None:
    """An operation is told when the bolt has come to rest."""
    body = facet.body
    if body.in_motion:
        return
    locked = body.state["lock"]["locked"]
    asked_by = facet.memory.pop("asked_by", None)
    remote = asked_by is not None and locked == body.inner["target"]
    if remote or locked != facet.memory["locked"]:
        _remember_bolt(facet)
        facet.show({"LockState": _LOCKED if locked else _UNLOCKED})
        fabric_index, node = asked_by if remote else (None, None)
        facet.emit(
            "LockOperation",
            LockOperationType=_LOCK if locked else _UNLOCK,
            OperationSource=_REMOTE if remote else _MANUAL,
            UserIndex=None,
            FabricIndex=fabric_index,
            SourceNode=node,
        )


LOCK = Behaviour(
    [
        shows(
            "LockState",
            "lock",
            "locked",
            lambda locked: _LOCKED if locked else _UNLOCKED,
            {_LOCKED: True, _UNLOCKED: False}.get,
        )
    ],
    needs="lock",
    writes={"OperatingMode": _write_mode},
    commands={
        "LockDoor": _turns_to(True),
        "UnlockDoor": _turns_to(False),
        "UnboltDoor": _turns_to(False),
    },
    on_start=_remember_bolt,
    after_change=_tell_operation,
)
