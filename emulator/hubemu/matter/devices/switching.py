"""Identify, On/Off and Level Control. Transitions take no time."""

from collections.abc import Callable

from ...clock import SECOND
from ...home import conversions as units
from ..im.status import INVALID_COMMAND, StatusError
from .behaviour import Behaviour, Command, Fields, clamp, shows
from .facet import Facet

_EXECUTE_IF_OFF = 1
_UP = 0


def _identify(facet: Facet, seconds: int) -> None:
    facet.memory["until"] = facet.now + seconds * SECOND
    _count_down(facet)


def _count_down(facet: Facet) -> None:
    remaining = max(0, -((facet.now - facet.memory["until"]) // SECOND))
    facet.server.set("IdentifyTime", remaining)
    facet.wake_in(SECOND if remaining else None)
    if not remaining:
        del facet.memory["until"]


IDENTIFY = Behaviour(
    writes={"IdentifyTime": _identify},
    sets={"IdentifyTime": _identify},
    commands={"Identify": lambda facet, fields, caller: _identify(facet, fields["IdentifyTime"])},
    on_start=lambda facet: facet.wake_in(SECOND if "until" in facet.memory else None),
    on_timer=_count_down,
)


def _switches(on: bool) -> Command:
    return lambda facet, fields, caller: facet.carry_out("OnOff", on)


ON_OFF = Behaviour(
    [shows("OnOff", capability, "power", bool, bool) for capability in ("light", "switch", "fan")],
    commands={
        "Off": _switches(False),
        "On": _switches(True),
        "Toggle": lambda facet, fields, caller: facet.carry_out("OnOff", not facet.get("OnOff")),
        "OffWithEffect": _switches(False),
    },
)


def executes(facet: Facet, fields: Fields) -> bool:
    """A device that is off answers a level or a colour with success, but may ignore it."""
    on_off = facet.sibling("OnOff")
    if on_off is None or on_off.get("OnOff"):
        return True
    mask = fields["OptionsMask"]
    options = facet.get("Options") & ~mask | fields["OptionsOverride"] & mask
    return bool(options & _EXECUTE_IF_OFF)


def nonzero(amount: int) -> int:
    if amount == 0:
        raise StatusError(INVALID_COMMAND)
    return amount


def already_still(facet: Facet, fields: Fields, caller: object) -> None:
    """Every transition has ended by the time that a command to stop it arrives."""


def _moved_to(facet: Facet, fields: Fields) -> int:
    return int(fields["Level"])


def _moved(facet: Facet, fields: Fields) -> int:
    nonzero(fields["Rate"])
    return units.FULL_SCALE if fields["MoveMode"] == _UP else 0


def _stepped(facet: Facet, fields: Fields) -> int:
    step = nonzero(fields["StepSize"])
    return (facet.get("CurrentLevel") or 0) + (step if fields["StepMode"] == _UP else -step)


def _level(goal: Callable[[Facet, Fields], int], with_on_off: bool) -> Command:
    def command(facet: Facet, fields: Fields, caller: object) -> None:
        lowest = facet.get_or("MinLevel", int(facet.has_feature("LT")))
        level = clamp(goal(facet, fields), lowest, facet.get_or("MaxLevel", units.FULL_SCALE))
        if with_on_off or executes(facet, fields):
            facet.carry_out("CurrentLevel", level, alone=not with_on_off)
        on_off = facet.sibling("OnOff")
        if with_on_off and on_off is not None and on_off.get("OnOff") != (level > lowest):
            on_off.carry_out("OnOff", level > lowest)

    return command


LEVEL = Behaviour(
    [shows("CurrentLevel", "light", "brightness", units.to_level, units.to_percent)],
    commands={
        "MoveToLevel": _level(_moved_to, False),
        "Move": _level(_moved, False),
        "Step": _level(_stepped, False),
        "Stop": already_still,
        "MoveToLevelWithOnOff": _level(_moved_to, True),
        "MoveWithOnOff": _level(_moved, True),
        "StepWithOnOff": _level(_stepped, True),
        "StopWithOnOff": already_still,
    },
)
