"""Window Covering. Its percentages say how far closed. Lift takes time, and tilt does not."""

from ...home import conversions as units
from ..im.status import CONSTRAINT_ERROR, FAILURE, StatusError
from .behaviour import Behaviour, Command, Fields, View, shows
from .facet import Facet

_CLOSED = 10_000
_OPERATIONAL, _LIFT_AWARE, _TILT_AWARE = 0x01, 0x08, 0x10
_LED_FEEDBACK = 0x08


def _to_closure(position: int) -> int:
    return _CLOSED - position * 100


def _to_position(closure: int) -> int:
    return round((_CLOSED - closure) / 100)


def _target(facet: Facet) -> int:
    body = facet.body
    cover = body.state["cover"]
    return _to_closure(body.inner["target"] if cover["moving"] else cover["position"])


def _config_status(facet: Facet) -> int:
    return (
        _OPERATIONAL * bool(facet.body.state["cover"]["calibrated"])
        | _LIFT_AWARE * facet.has_feature("PA_LF")
        | _TILT_AWARE * facet.has_feature("PA_TL")
    )


def _checked(closure: int) -> int:
    if closure > _CLOSED:
        raise StatusError(CONSTRAINT_ERROR)
    return closure


def _tilt(facet: Facet, closure: int) -> None:
    facet.require("TargetPositionTiltPercent100ths", "CurrentPositionTiltPercent100ths")
    facet.server.set("TargetPositionTiltPercent100ths", closure)
    facet.server.set("CurrentPositionTiltPercent100ths", closure)
    if facet.server.has("CurrentPositionTiltPercentage"):
        facet.server.set("CurrentPositionTiltPercentage", closure // 100)


def _all_the_way(key: str, closure: int) -> Command:
    def command(facet: Facet, fields: Fields, caller: object) -> None:
        lifts = "cover" in facet.body.state
        if facet.server.has("TargetPositionTiltPercent100ths") or not lifts:
            _tilt(facet, closure)
        if lifts:
            facet.body.command("cover", key)

    return command


def _stop(facet: Facet, fields: Fields, caller: object) -> None:
    if "cover" in facet.body.state:
        facet.body.command("cover", "stop")


def _go_to_lift(facet: Facet, fields: Fields, caller: object) -> None:
    position = _to_position(_checked(fields["LiftPercent100thsValue"]))
    if "cover" not in facet.body.state:
        raise StatusError(FAILURE)
    facet.body.command("cover", "position", position)


def _write_mode(facet: Facet, mode: int) -> None:
    # A reversed motor, calibration and maintenance are not modelled.
    if mode & ~_LED_FEEDBACK:
        raise StatusError(FAILURE)
    facet.server.set("Mode", mode)


COVER = Behaviour(
    [
        shows("CurrentPositionLiftPercent100ths", "cover", "position", _to_closure, _to_position),
        shows(
            "CurrentPositionLiftPercentage",
            "cover",
            "position",
            lambda position: 100 - position,
            lambda closure: 100 - closure,
        ),
        View("TargetPositionLiftPercent100ths", "cover", "position", _target),
        View("OperationalStatus", "cover", "moving", lambda facet: units.cover_motion(facet.body)),
        View(
            "ConfigStatus",
            "cover",
            "calibrated",
            _config_status,
            lambda body, status: {"calibrated": bool(status & _OPERATIONAL)},
        ),
    ],
    writes={"Mode": _write_mode},
    commands={
        "UpOrOpen": _all_the_way("open", 0),
        "DownOrClose": _all_the_way("close", _CLOSED),
        "StopMotion": _stop,
        "GoToLiftPercentage": _go_to_lift,
        "GoToTiltPercentage": lambda facet, fields, caller: _tilt(
            facet, _checked(fields["TiltPercent100thsValue"])
        ),
    },
)
