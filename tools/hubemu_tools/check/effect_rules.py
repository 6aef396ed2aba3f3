"""The rules for actions. All but `arrival` set the lamp's power to what it already is."""

from hubemu.errors import ToolError

from ..adapter.jsonrpc import Json
from .lamp import Lamp
from .session import at, listed
from .tool_rules import code_of
from .vendor import EFFECT_LIFE_MS, MAX_ACTIONS
from .verdicts import Broken, Skipped, require

_STILL_ALIVE_MS = 20_000
_CLAIMS_OF_COMPLETION = ("complete", "completed", "confirmed", "done")


def admission(lamp: Lamp) -> None:
    refusal = _refusal(lamp, "alyt.action", *lamp.idle_actions())
    if refusal is not None:
        raise Broken(f"the refusal is {code_of(refusal)}")
    lamp.admission = lamp.hub.bodies("alyt.action")[-1]


def not_completion(lamp: Lamp) -> None:
    result = _admitted(lamp)
    require(not result.get("physicalCompletion"), "physicalCompletion is true")
    require(result.get("status") not in _CLAIMS_OF_COMPLETION, "the status claims completion")


def replay(lamp: Lamp) -> None:
    _admitted(lamp)
    (action,) = lamp.idle_actions()
    lamp.hub.operate("alyt.action", action)
    _require_refused(lamp, "a replay", "effect_replayed", action)


def effect_life(lamp: Lamp) -> None:
    _admitted(lamp)
    if lamp.hub.clock()[1] < _STILL_ALIVE_MS:
        raise Skipped("the hub's clock began less than 20 s ago")
    refusal = _refusal(lamp, "alyt.action", *lamp.idle_actions(age_ms=_STILL_ALIVE_MS))
    require(refusal is None, "it was refused")


def expiry(lamp: Lamp) -> None:
    _admitted(lamp)
    actions = lamp.idle_actions(age_ms=EFFECT_LIFE_MS + 1000)
    _require_refused(lamp, "an expired ID", "effect_expired", *actions)


def future(lamp: Lamp) -> None:
    _admitted(lamp)
    actions = lamp.idle_actions(age_ms=-2 * EFFECT_LIFE_MS)
    _require_refused(lamp, "an ID from the future", "effect_expired", *actions)


def wrong_epoch(lamp: Lamp) -> None:
    _admitted(lamp)
    _require_refused(lamp, "another epoch", "wrong_epoch", *lamp.idle_actions(other_epoch=True))


def eight_actions(lamp: Lamp) -> None:
    _admitted(lamp)
    refusal = _refusal(lamp, "alyt.multi_action", {"actions": lamp.idle_actions(MAX_ACTIONS)})
    require(refusal is None, "the call was refused")
    require(len(_admissions(lamp)) == MAX_ACTIONS, "there is not one result for each")


def nine_actions(lamp: Lamp) -> None:
    _admitted(lamp)
    refusal = _refusal(lamp, "alyt.multi_action", {"actions": lamp.idle_actions(MAX_ACTIONS + 1)})
    if refusal is None:
        require(sum(_admissions(lamp)) <= MAX_ACTIONS, "all nine were admitted")
    else:
        lamp.refusals.append(("a ninth action", refusal, "invalid_argument"))


def independence(lamp: Lamp) -> None:
    _admitted(lamp)
    actions = lamp.idle_actions(other_epoch=True) + lamp.idle_actions()
    refusal = _refusal(lamp, "alyt.multi_action", {"actions": actions})
    require(refusal is None, "the whole call was refused")
    require(_admissions(lamp) == [False, True], "it did not refuse the bad one and admit the other")


def effect_codes(lamp: Lamp) -> None:
    if not lamp.refusals:
        raise Skipped("nothing was refused")
    odd = [
        f"{what} got {code_of(refusal)}, not {code}"
        for what, refusal, code in lamp.refusals
        if refusal.code != code
    ]
    require(not odd, "; ".join(odd))


def arrival(lamp: Lamp) -> None:
    _admitted(lamp)
    require(lamp.change_and_restore(), "the change was admitted, but not reported in time")


def _admitted(lamp: Lamp) -> Json:
    """A refusal says nothing of a hub that refuses good actions too."""
    if lamp.admission is None:
        raise Skipped("no action was admitted")
    return lamp.admission


def _refusal(lamp: Lamp, tool: str, arguments: Json) -> ToolError | None:
    try:
        body = lamp.hub.operate(tool, arguments)
        if body.get("error") or body.get("status") in ("refused", "rejected"):
            raise ToolError({"error": body.get("error")})
    except ToolError as refusal:
        if refusal.code == "busy":
            raise Skipped("the hub is busy") from None
        return refusal
    return None


def _require_refused(lamp: Lamp, what: str, code: str, action: Json) -> None:
    refusal = _refusal(lamp, "alyt.action", action)
    if refusal is None:
        raise Broken("it was admitted")
    lamp.refusals.append((what, refusal, code))


def _admissions(lamp: Lamp) -> list[bool]:
    """Of the last `alyt.multi_action`."""
    results = listed(lamp.hub.bodies("alyt.multi_action")[-1], "results")
    statuses = [at(each, "status") for each in results]
    if not statuses or any(each not in ("admitted", "refused") for each in statuses):
        raise Skipped("alyt.multi_action gives no statuses where ours does")
    if any(at(each, "error") == "busy" for each in results):
        raise Skipped("the hub is busy")
    return [each == "admitted" for each in statuses]
