"""Faults between the hub and its LAN clients."""

from collections.abc import Callable
from functools import partial
from itertools import takewhile

import msgspec

from ..lan.backend import HungUp, NoReply
from ..lan.delay_line import Shape
from ..lan_port import Serve
from ..spelling import choose
from .scene import Scene


def check(scene: Scene) -> None:
    if scene.options.get("tool") is not None:
        tools = [tool["name"] for tool in scene.esp32.image.tools()]
        scene.options["tool"] = choose("tool", scene.options["tool"], tools)


def _request_lost(scene: Scene) -> None:
    def meddle(serve: Serve, request: bytes) -> bytes:
        tool, has_effect = _read(request)
        if not _is_wanted(scene, tool, has_effect):
            return serve(request)
        scene.hit(f"lost a request{_of(tool)}")
        raise NoReply(f"No reply came{_of(tool, 'to')}: the request was lost.")

    # The first is nearest to the chip, so an older fault meets a request sooner.
    scene.hook(scene.lan.meddlers, meddle, first=True)


def _after_admission(error: type[NoReply], cause: str, scene: Scene) -> None:
    def meddle(serve: Serve, request: bytes) -> bytes:
        clock = scene.clock
        attempts = clock.journal.attempts
        last = attempts[-1] if attempts else None
        reply = serve(request)
        new = takewhile(lambda each: each is not last, reversed(attempts))
        admitted = [each for each in new if each.error is None]
        tool, _ = _read(request)
        if not _is_wanted(scene, tool, bool(admitted)):
            return reply
        only = admitted[0] if len(admitted) == 1 else None
        clock.cause = only.effect_id if only else None
        scene.note(f"lost a reply{_of(tool)}", only.device_id if only else None)
        clock.cause = None
        scene.hit()
        raise error(f"No reply came{_of(tool, 'to')}: {cause}. The hub may have acted.")

    scene.hook(scene.lan.meddlers, meddle)


def _shaped(scene: Scene) -> None:
    shape = Shape(**scene.options)

    def shaper(replies: int) -> Shape:
        with scene.gate:
            is_active = scene.active
            for _ in range(replies):
                scene.hit()
        return shape if is_active else Shape()

    scene.hook(scene.lan.server.shapers, shaper)


def _slots_full(scene: Scene) -> None:
    scene.hook(scene.lan.on_turned_away, partial(scene.hit, "turned a client away"))


def _read(request: bytes) -> tuple[str | None, bool]:
    """The tool that it calls, if any, and whether it carries an effect."""
    try:
        message = msgspec.json.decode(request)
        tool, arguments = message["params"]["name"], message["params"].get("arguments")
        if message["method"] != "tools/call" or not isinstance(tool, str):
            return None, False
    except (ValueError, LookupError, TypeError, RecursionError):
        return None, False
    return tool, isinstance(arguments, dict) and ("effectId" in arguments or "actions" in arguments)


def _is_wanted(scene: Scene, tool: str | None, has_effect: bool) -> bool:
    if scene.options["tool"] is not None:
        return bool(tool == scene.options["tool"])
    return {"effects": has_effect, "tools": tool is not None, "all": True}[scene.options["calls"]]


def _of(tool: str | None, word: str = "of") -> str:
    return f" {word} {tool[:64]}" if tool and tool.isprintable() else ""


STAGERS: dict[str, Callable[[Scene], None]] = {
    "reply-lost": partial(_after_admission, NoReply, "it was lost"),
    "request-lost": _request_lost,
    "disconnect": partial(_after_admission, HungUp, "the connection ended"),
    "latency": _shaped,
    "fragmented": _shaped,
    "slots-full": _slots_full,
}
