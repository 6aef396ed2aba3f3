"""What rules ask of a hub. Each thing is asked once, and only of the tools that read."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from hubemu.errors import ToolError
from hubemu.mcp_client import INITIALIZED, MODERN_META, tool_body

from ..adapter.catalogue import Catalogue
from ..adapter.jsonrpc import Json, encode
from .session import Answer, Session, at, hello, listed
from .vendor import LEGACY, MODERN, READING_TOOLS, WRAP_MS
from .verdicts import Skipped

_MOST_TOOL_PAGES = 16
_MOST_DEVICE_PAGES = 3
_MOST_DEVICES_READ = 5


class Greeting(NamedTuple):
    """The start of a legacy session."""

    result: Json
    notified: Answer
    ping: Answer


class Call(NamedTuple):
    tool: str
    result: Json
    body: Json


class Survey:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.calls: list[Call] = []
        self.bad_input: list[tuple[str, Answer, int]] = []  # With the code that our hub gives.
        self.rebooted_by: str | None = None
        self._firsts: dict[str, Json | Exception] = {}

    @cached_property
    def discovery(self) -> Answer:
        """An older hub may meet this with any error, or with silence."""
        return self.session.send(encode(self._modern("server/discover")))

    @cached_property
    def stateless_listing(self) -> Answer:
        return self.session.send(encode(self._modern("tools/list")))

    @cached_property
    def greetings(self) -> dict[str, Greeting]:
        """By the legacy revision that the hub agreed to, each on a new connection."""
        greetings = {}
        for wanted in LEGACY:
            self.start_afresh()
            result = self.session.ask("initialize", hello(wanted)).result
            if result is not None and result.get("protocolVersion") in LEGACY:
                ping = self.session.ask("ping")
                notified = self.session.send(INITIALIZED)
                self.session.answers_notifications = notified.arrived
                greetings[result["protocolVersion"]] = Greeting(result, notified, ping)
        return greetings

    @cached_property
    def revisions(self) -> list[str]:
        """Those that work, newest first."""
        is_modern = self.discovery.served and self.stateless_listing.served
        return [MODERN] * is_modern + [each for each in LEGACY if each in self.greetings]

    def start_afresh(self) -> None:
        self.session.use(None)
        self.session.close()

    def ready(self) -> Session:
        """The session, in the hub's newest revision."""
        if not self.revisions:
            raise Skipped("the hub speaks no revision that is known")
        self.session.use(self.revisions[0])
        return self.session

    @cached_property
    def tool_pages(self) -> list[Json | None]:
        """A page that the hub would not give is None."""
        pages = [self.ready().ask("tools/list").result]
        cursors: list[str] = []
        while isinstance(cursor := at(pages[-1], "nextCursor"), str):
            if cursor in cursors or len(pages) == _MOST_TOOL_PAGES or len(cursor) > 1024:
                break
            cursors.append(cursor)
            pages.append(self.ready().ask("tools/list", {"cursor": cursor}).result)
        return pages

    @cached_property
    def tools(self) -> dict[str, Json]:
        if self.tool_pages[0] is None:
            raise Skipped("the hub does not list its tools")
        entries = [tool for page in self.tool_pages for tool in listed(page, "tools")]
        return {tool["name"]: tool for tool in entries if isinstance(at(tool, "name"), str)}

    def require_our_schema(self, tool: str) -> None:
        if self._catalogue.known_schema(tool) is None:
            raise Skipped(f"the hub's schema for {tool} is not ours, so no arguments are guessed")

    def require_readable(self, tool: str, arguments: Json) -> None:
        """A call without arguments guesses nothing, so a schema that needs none may be any."""
        if tool not in READING_TOOLS or "refresh" in arguments:
            raise ValueError("a survey only reads")
        if at(self.tools.get(tool), "annotations", "readOnlyHint") is not True:
            raise Skipped(f"the hub does not list {tool} as read-only")
        if arguments or at(self.tools[tool], "inputSchema", "required"):
            self.require_our_schema(tool)

    def read(self, tool: str, arguments: Json) -> Json:
        """The decoded result. Raises `ToolError` for a refusal."""
        self.require_readable(tool, arguments)
        return self._call(tool, arguments)

    def operate(self, tool: str, arguments: Json) -> Json:
        """As `read`, for `Lamp` alone."""
        self.require_our_schema(tool)
        return self._call(tool, arguments)

    def bodies(self, tool: str) -> list[Json]:
        """Every result so far that was no refusal."""
        calls = [call for call in self.calls if not call.result.get("isError")]
        return [call.body for call in calls if call.tool == tool]

    def first(self, tool: str) -> Json:
        """The result of the first call without arguments."""
        if tool not in self._firsts:
            try:
                self._firsts[tool] = self.read(tool, {})
            except (Skipped, ToolError) as failure:
                self._firsts[tool] = failure
        first = self._firsts[tool]
        if isinstance(first, Exception):
            raise first
        return first

    @cached_property
    def device_pages(self) -> list[Json]:
        pages = [self.first("alyt.enumerate")]
        while len(pages) < _MOST_DEVICE_PAGES and self._catalogue.known_schema("alyt.enumerate"):
            offset, version = pages[-1].get("nextOffset"), pages[0].get("version")
            if type(offset) is not int or type(version) is not int:
                break
            pages.append(self.read("alyt.enumerate", {"offset": offset, "version": version}))
        return pages

    @cached_property
    def readings(self) -> list[Json]:
        """Of a few devices, no two alike."""
        self.require_our_schema("alyt.read")
        ids = {
            repr(device.get("capabilities")): device["deviceId"]
            for page in self.device_pages
            for device in listed(page, "devices")
            if isinstance(at(device, "deviceId"), str)
        }
        if not ids:
            raise Skipped("alyt.enumerate gives no device IDs where ours does")
        chosen = list(ids.values())[:_MOST_DEVICES_READ]
        return [self.read("alyt.read", {"deviceId": device_id}) for device_id in chosen]

    @cached_property
    def unread(self) -> list[str]:
        """Tries every tool that reads, and names those that gave no result."""
        attempts: dict[str, Callable[[], object]] = {
            "alyt.enumerate": lambda: self.device_pages,
            "alyt.read": lambda: self.readings,
            "alyt.events": lambda: self.first("alyt.events"),
            "alyt.memory": lambda: self.first("alyt.memory"),
        }
        missing = []
        for tool, attempt in attempts.items():
            try:
                attempt()
            except (Skipped, ToolError):
                missing.append(tool)
        return missing

    def clock(self) -> tuple[str, int]:
        """The hub's epoch and time now, from a tool that has given them before."""
        sources = set(READING_TOOLS) - {"alyt.read", *self.unread}
        for tool in sorted(sources, reverse=True):
            if facts_in(self.first(tool)) and (facts := facts_in(self.read(tool, {}))):
                return facts
        raise Skipped("no result has epoch and nowMonotonicMs")

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(list(self.tools.values()), rename=False)

    def _modern(self, method: str) -> Json:
        return self.session.envelope(method, {"_meta": MODERN_META})

    def _call(self, tool: str, arguments: Json) -> Json:
        answer = self.ready().ask("tools/call", {"name": tool, "arguments": arguments})
        if answer.code is not None:
            raise ToolError({"error": answer.code})
        if answer.result is None:
            raise Skipped(f"{tool} got {answer}")
        try:
            body = tool_body(answer.result)
        except (TypeError, AttributeError, RecursionError):
            body = {}
        self.calls.append(Call(tool, answer.result, body))
        if answer.result.get("isError"):
            raise ToolError({"error": body.get("error")})
        return body


def facts_in(body: Json) -> tuple[str, int] | None:
    """The epoch and time, if the vendor's `effect_identity` would take them."""
    epoch, now = body.get("epoch"), body.get("nowMonotonicMs")
    if isinstance(epoch, str) and re.fullmatch("[0-9a-f]{16}", epoch) and type(now) is int:
        return (epoch, now) if 0 <= now < WRAP_MS else None
    return None
