"""Door Lock. It has no users, so no PIN is ever the right one."""

from ...home.conversions import lock_state
from ..im.status import CONSTRAINT_ERROR, FAILURE, StatusError
from ..node.cluster_server import Caller
from .behaviour import Behaviour, Command, Fields, View
from .facet import Facet

_LOCKED, _UNLOCKED = 1, 2
_LOCK, _UNLOCK = 0, 1
_MANUAL, _REMOTE = 1, 7
_PRIVACY, _NO_REMOTE_OPERATION = 2, 3
_JAMMED_ALARM = _UNSPECIFIED_ERROR = 0


def _is_disabled(facet: Facet) -> bool:
    """Some real locks work although they always say that their actuator is not enabled."""
    usual = facet.plan.defaults[facet.plan.attribute("ActuatorEnabled").id]
    return bool(usual) and not facet.get("ActuatorEnabled")


def _turns_to(locked: bool) -> Command:
    def command(facet: Facet, fields: Fields, caller: Caller) -> None:
        needs_pin = facet.get_or("RequirePinForRemoteOperation", False)
        takes_pin = facet.server.has("RequirePinForRemoteOperation")
        if (
            needs_pin
            or (takes_pin and fields.get("PinCode"))
            or _is_disabled(facet)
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
    if asked_by is not None and body.is_stuck:
        facet.emit("DoorLockAlarm", AlarmCode=_JAMMED_ALARM)
        facet.emit(
            "LockOperationError",
            LockOperationType=_UNLOCK if locked else _LOCK,
            OperationSource=_REMOTE,
            OperationError=_UNSPECIFIED_ERROR,
            UserIndex=None,
            FabricIndex=asked_by[0],
            SourceNode=asked_by[1],
        )
    elif remote or locked != facet.memory["locked"]:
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
        View(
            "LockState",
            "lock",
            "locked",
            lambda facet: lock_state(facet.body),
            lambda body, state: {"locked": {_LOCKED: True, _UNLOCKED: False}.get(state)},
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
