"""The rules for bad input. Each sample only reads, so a hub that accepts it does no harm."""

from contextlib import suppress

from hubemu.errors import ToolError

from ..adapter.jsonrpc import Json, encode
from .survey import Survey, facts_in
from .vendor import MAX_REQUEST_BYTES
from .verdicts import Skipped, require

_NOT_JSON, _BAD_REQUEST, _BAD_PARAMS = -32700, -32600, -32602


def request_limit(hub: Survey) -> None:
    answer = hub.session.send(_padded(_listing(hub), MAX_REQUEST_BYTES))
    require(answer.served, f"it got {answer}")


def uninitialised(hub: Survey) -> str | None:
    tool = next((each for each in ("alyt.memory", "alyt.enumerate") if each not in hub.unread), "")
    if not tool:
        raise Skipped("no tool that reads works, even when initialised")
    hub.start_afresh()
    request = hub.session.envelope("tools/call", {"name": tool, "arguments": {}})
    return _all_refused(hub, ("a call before initialize", encode(request), _BAD_PARAMS))


def oversized(hub: Survey) -> str | None:
    request = _listing(hub)
    meta = request["params"].get("_meta", {}) | {"hubemu/padding": "é" * (MAX_REQUEST_BYTES // 2)}
    wide = request | {"params": {"_meta": meta}}
    return _all_refused(
        hub,
        ("a request one byte too long", _padded(request, MAX_REQUEST_BYTES + 1), _BAD_REQUEST),
        ("a request too long in bytes but not in characters", encode(wide), _BAD_REQUEST),
    )


def batch(hub: Survey) -> str | None:
    return _all_refused(hub, ("a batch", encode([_listing(hub)]), _BAD_REQUEST))


def malformed(hub: Survey) -> str | None:
    request = _listing(hub)
    return _all_refused(
        hub,
        ("JSON that is cut short", encode(request)[:-1], _NOT_JSON),
        ("text after the JSON", encode(request) + b"x", _NOT_JSON),
        ("jsonrpc 1.0", encode(request | {"jsonrpc": "1.0"}), _BAD_REQUEST),
        ("an object as id", encode(request | {"id": {}}), _BAD_REQUEST),
        ("text as params", encode(request | {"params": "x"}), _BAD_PARAMS),
    )


def bad_cursor(hub: Survey) -> str | None:
    request = _listing(hub)
    request["params"]["cursor"] = "no-such-cursor"
    return _all_refused(hub, ("a cursor that it never gave", encode(request), _BAD_PARAMS))


def refusal_codes(hub: Survey) -> None:
    refused = [each for each in hub.bad_input if not each[1].served]
    if not refused:
        raise Skipped("nothing was refused")
    odd = [f"{what} got {got}, not {code}" for what, got, code in refused if got.code != code]
    require(not odd, "; ".join(odd))


def stays_up(hub: Survey) -> None:
    if not hub.bad_input:
        raise Skipped("no bad input was sent")
    require(not hub.rebooted_by, f"the hub rebooted after {hub.rebooted_by}")
    with suppress(Skipped):
        require(hub.ready().ask("tools/list").served, "the hub no longer lists its tools")
    require(not hub.session.lost, "the hub did not come back")
    require(not _has_rebooted(hub), "the epoch changed during the check")


def _listing(hub: Survey) -> Json:
    if hub.rebooted_by:
        raise Skipped("bad input has made the hub reboot, so it gets no more")
    if hub.tool_pages[0] is None:
        raise Skipped("the hub does not list its tools")
    return hub.ready().envelope("tools/list")


def _padded(request: Json, size: int) -> bytes:
    return encode(request)[:-1].ljust(size - 1) + b"}"


def _all_refused(hub: Survey, *samples: tuple[str, bytes, int]) -> str | None:
    served, unanswered = [], False
    for what, data, code in samples:
        answer = hub.session.send(data)
        hub.bad_input.append((what, answer, code))
        if answer.served:
            served.append(what)
        elif not answer.arrived:
            unanswered = True
            if _has_rebooted(hub):
                hub.rebooted_by = what
                break
    require(not served, f"it served {' and '.join(served)}")
    require(not hub.rebooted_by, "the hub rebooted")
    return "by giving no answer" if unanswered else None


def _has_rebooted(hub: Survey) -> bool:
    before = next(filter(None, (facts_in(call.body) for call in hub.calls)), None)
    try:
        return before is not None and hub.clock()[0] != before[0]
    except (Skipped, ToolError):
        return False
