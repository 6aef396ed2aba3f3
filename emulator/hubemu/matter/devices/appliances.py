"""Modes, operational states and temperature controls. No cycle runs or ends by itself."""

from collections.abc import Collection

from ..im.status import CONSTRAINT_ERROR, INVALID_COMMAND, StatusError
from .behaviour import Behaviour, Command, Fields
from .facet import Facet

_CHANGED, _UNSUPPORTED_MODE = 0, 1
_IDLE_TAG = 0x4000
_STOPPED, _RUNNING, _PAUSED = range(3)
_NO_ERROR, _UNABLE_TO_START, _INVALID_IN_STATE = 0, 1, 3


def _change_mode(facet: Facet, mode: int) -> bool:
    supported = any(option["Mode"] == mode for option in facet.get("SupportedModes"))
    if supported:
        facet.server.set("CurrentMode", mode)
    return supported


def _change_to_mode(facet: Facet, fields: Fields, caller: object) -> Fields:
    if _change_mode(facet, fields["NewMode"]):
        return {"Status": _CHANGED}
    return {"Status": _UNSUPPORTED_MODE, "StatusText": "No such mode"}


def _change_run_mode(facet: Facet, fields: Fields, caller: object) -> Fields:
    """A robot has no command to start or stop: it runs in any mode that is not an idle one."""
    response = _change_to_mode(facet, fields, caller)
    operation = facet.sibling("RvcOperationalState")
    if response["Status"] == _CHANGED and operation is not None:
        mode = next(
            each for each in facet.get("SupportedModes") if each["Mode"] == fields["NewMode"]
        )
        idle = any(tag["Value"] == _IDLE_TAG for tag in mode["ModeTags"])
        operation.server.set("OperationalState", _STOPPED if idle else _RUNNING)
    return response


def _select_mode(facet: Facet, fields: Fields, caller: object) -> None:
    if not _change_mode(facet, fields["NewMode"]):
        raise StatusError(INVALID_COMMAND)


def _goes_to(state: int, origins: Collection[int] | None, refusal: int = _NO_ERROR) -> Command:
    def command(facet: Facet, fields: Fields, caller: object) -> Fields:
        if origins is not None and facet.get("OperationalState") not in origins:
            return {"CommandResponseState": {"ErrorStateId": refusal}}
        facet.server.set("OperationalState", state)
        facet.server.set("OperationalError", {"ErrorStateId": _NO_ERROR})
        return {"CommandResponseState": {"ErrorStateId": _NO_ERROR}}

    return command


def _set_temperature(facet: Facet, fields: Fields, caller: object) -> None:
    if facet.has_feature("TN"):
        attribute, value = "TemperatureSetpoint", fields.get("TargetTemperature")
        step = facet.get_or("Step", 1) or 1
        allowed = range(facet.get("MinTemperature"), facet.get("MaxTemperature") + 1, step)
    else:
        attribute, value = "SelectedTemperatureLevel", fields.get("TargetTemperatureLevel")
        allowed = range(len(facet.get("SupportedTemperatureLevels")))
    if value is None:
        raise StatusError(INVALID_COMMAND)
    if value not in allowed:
        raise StatusError(CONSTRAINT_ERROR)
    facet.require(attribute)
    facet.server.set(attribute, value)


MODE = Behaviour(commands={"ChangeToMode": _change_to_mode})
RUN_MODE = Behaviour(commands={"ChangeToMode": _change_run_mode})
MODE_SELECT = Behaviour(commands={"ChangeToMode": _select_mode})
OPERATIONAL_STATE = Behaviour(
    commands={
        "Pause": _goes_to(_PAUSED, (_RUNNING, _PAUSED), _INVALID_IN_STATE),
        "Stop": _goes_to(_STOPPED, None),
        "Start": _goes_to(_RUNNING, (_STOPPED, _RUNNING, _PAUSED), _UNABLE_TO_START),
        "Resume": _goes_to(_RUNNING, (_RUNNING, _PAUSED), _INVALID_IN_STATE),
    }
)
TEMPERATURE_CONTROL = Behaviour(commands={"SetTemperature": _set_temperature})
