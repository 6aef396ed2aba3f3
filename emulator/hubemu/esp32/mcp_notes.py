"""Notes each MCP exchange, and the effects in it, from its bytes alone."""

from typing import Any

import msgspec

from ..clock import Clock
from ..journal import Attempt

_LONGEST_REQUEST = 3072
_LONGEST_REPLY_KEPT = 1024  # A refusal is shorter, and no more of a reply is shown.
_SHOWN_ARGUMENTS = ("write", "operation", "cluster", "element")  # Never `tlv`: it may hold a PIN.

_decode = msgspec.json.Decoder().decode


def note_exchange(clock: Clock, request: bytes, reply: bytes) -> None:
    # `in` first tries the bytes as a number, which costs more than the search.
    attempts = _attempts(clock.now, request, reply) if request.find(b"effectId") >= 0 else ()
    clock.cause = attempts[0].effect_id if len(attempts) == 1 else None
    kept_reply = reply if len(reply) <= _LONGEST_REPLY_KEPT else None
    clock.note("mcp", request[:_LONGEST_REQUEST], kept_reply)
    for attempt in attempts:
        clock.journal.add_attempt(attempt)
        clock.cause = attempt.effect_id
        clock.note("attempt", attempt)
    clock.cause = None


def _attempts(now: int, request: bytes, reply: bytes) -> list[Attempt]:
    try:
        result = _decode(reply)["result"]
        body = result.get("structuredContent") or _decode(result["content"][0]["text"])
        arguments = _decode(request)["params"]["arguments"]
        actions = arguments.get("actions", [arguments])
        answers = body.get("results") or [body] * len(actions)
        return [
            Attempt(now, action["effectId"], _device(action), _shown(action), answer.get("error"))
            for action, answer in zip(actions, answers, strict=True)
            if isinstance(action, dict) and isinstance(action.get("effectId"), str)
        ]
    except (ValueError, LookupError, TypeError, AttributeError):
        return []  # No tool got as far as an effect.


def _device(action: dict[str, Any]) -> str:
    device_id = action.get("deviceId")
    return device_id if isinstance(device_id, str) else ""


def _shown(action: dict[str, Any]) -> dict[str, Any]:
    return {name: action[name] for name in _SHOWN_ARGUMENTS if name in action}
