"""The rules for the list of tools, and for the results of those that read."""

from collections.abc import Iterable
from itertools import pairwise

from hubemu.errors import ToolError

from ..adapter.jsonrpc import Json
from .privacy import public
from .schemas import schema_differences
from .session import at, listed, objects_in
from .shapes import shape_differences
from .survey import Survey, facts_in
from .vendor import ARGUMENT_NAMES, FRESHNESS, READING_TOOLS, TOOL_NAMES, WRAP_MS
from .verdicts import Broken, Skipped, require

_NO_DEVICE = "00000000-0000-4000-8000-000000000000"


def tool_pages(hub: Survey) -> str:
    pages = hub.tool_pages
    require(None not in pages, f"page {len(pages)} was refused")
    require("nextCursor" not in (pages[-1] or {}), "the pages do not end by leaving out nextCursor")
    count = sum(len(listed(page, "tools")) for page in pages)
    require(count == len(hub.tools), "a tool comes twice, or has no name")
    return f"it takes {len(pages)}"


def seven_tools(hub: Survey) -> None:
    _require_none("it lacks", set(TOOL_NAMES) - set(hub.tools))
    _require_none("it also has", set(hub.tools) - set(TOOL_NAMES))


def input_schemas(hub: Survey) -> None:
    odd = [name for name, tool in hub.tools.items() if at(tool, "inputSchema", "type") != "object"]
    _require_none("not so for", odd)


def argument_names(hub: Survey) -> None:
    _require_none("the schemas also have", _argument_names(hub) - set(ARGUMENT_NAMES))


def all_arguments(hub: Survey) -> None:
    _require_none("no schema has", set(ARGUMENT_NAMES) - _argument_names(hub))


def annotations(hub: Survey) -> None:
    odd = [
        name
        for name, tool in hub.tools.items()
        if type(at(tool, "annotations", "readOnlyHint")) is not bool
        or at(tool, "annotations", "openWorldHint") is not False
    ]
    _require_none("not so for", odd)


def read_only_hints(hub: Survey) -> None:
    odd = [
        name
        for name, tool in hub.tools.items()
        if (at(tool, "annotations", "readOnlyHint") is True) != (name in READING_TOOLS)
    ]
    _require_none("not so for", odd)


def schemas(hub: Survey) -> None:
    _require_none("see", {each.tool for each in schema_differences(hub.tools, public)})


def tool_results(hub: Survey) -> None:
    if len(hub.unread) == len(READING_TOOLS) and not hub.calls:
        raise Skipped("no tool gave a result")
    odd = {call.tool for call in hub.calls if not isinstance(call.result.get("content"), list)}
    _require_none("not so for", odd)


def hub_facts(hub: Survey) -> None:
    unread = hub.unread
    stamped = [call for call in hub.calls if "nowMonotonicMs" in call.body]
    _require_none(
        "they are malformed in", {call.tool for call in stamped if not facts_in(call.body)}
    )
    if not stamped and unread:
        raise Skipped(f"they may be in {', '.join(unread)}, which could not be read")
    require(stamped, "no result has them")


def monotonic_time(hub: Survey) -> None:
    hub.clock()
    facts = filter(None, (facts_in(call.body) for call in hub.calls))
    for (epoch, before), (next_epoch, after) in pairwise(facts):
        if epoch == next_epoch:
            require((after - before) % WRAP_MS < WRAP_MS // 2, "it went back within one epoch")


def device_pages(hub: Survey) -> None:
    pages = hub.device_pages
    ids = [at(device, "deviceId") for page in pages for device in listed(page, "devices")]
    if not ids or not all(isinstance(each, str) for each in ids):
        raise Skipped("alyt.enumerate gives no device IDs where ours does")
    require(len(set(ids)) == len(ids), "a device comes twice")
    if pages[-1].get("nextOffset") is None:
        require(pages[-1].get("total", len(ids)) == len(ids), "the pages do not add up to total")


def freshness(hub: Survey) -> None:
    odd = [each["freshness"] for each in _fields(hub) if each["freshness"] not in FRESHNESS]
    _require_none("it also gives", odd)


def unknown_device(hub: Survey) -> None:
    try:
        hub.read("alyt.read", {"deviceId": _NO_DEVICE})
    except ToolError as refusal:
        require(refusal.code == "unknown_device", f"the refusal is {code_of(refusal)}")
    else:
        raise Broken("it gave a result")


def events_cursor(hub: Survey) -> None:
    page = hub.first("alyt.events")
    cursors = _cursors(page)
    since = sorted(cursors)[len(cursors) // 2]
    later = hub.read("alyt.events", {"since": since})
    if later.get("epoch") != page.get("epoch"):
        raise Skipped("the epoch changed")
    after = [at(event, "cursor") for event in listed(later, "events")]
    require(all(type(each) is int and each > since for each in after), "it repeats older events")
    require(after or since == max(cursors), "it leaves out later events")
    end = later.get("cursor")
    require(type(end) is int and end >= max(after, default=since), "the cursor went back")


def events_latest(hub: Survey) -> None:
    events = listed(hub.first("alyt.events"), "events")
    fields = [
        tuple(at(each, name) for name in ("deviceId", "capability", "key")) for each in events
    ]
    if not fields or not all(isinstance(part, str) for field in fields for part in field):
        raise Skipped("alyt.events names no fields where ours does")
    require(len(set(fields)) == len(fields), "a field comes twice in one page")


def memory(hub: Survey) -> None:
    body = hub.first("alyt.memory")
    for pool in ("internal", "psram"):
        sizes = [at(body, pool, name) for name in ("largestBlock", "free", "total")]
        if not all(type(size) is int for size in sizes):
            raise Skipped("alyt.memory gives no sizes where ours does")
        require(sizes == sorted(sizes) and sizes[0] >= 0, f"the sizes of {pool} cannot all be true")


def shapes(hub: Survey) -> str | None:
    if len(hub.unread) == len(READING_TOOLS):
        raise Skipped("no tool gave a result")
    _require_none("see", {each.tool for each in shape_differences(hub.calls, public)})
    return f"not read: {', '.join(hub.unread)}" if hub.unread else None


def code_of(refusal: ToolError) -> str:
    code: object = refusal.code
    return f"error {code}" if type(code) is int else public(code)


def _require_none(lead: str, names: Iterable[object]) -> None:
    shown = sorted({public(name) for name in names})
    require(not shown, f"{lead} {', '.join(shown)}")


def _argument_names(hub: Survey) -> set[str]:
    names: set[str] = set()
    for tool in hub.tools.values():
        for schema in objects_in(tool.get("inputSchema")):
            if isinstance(schema.get("properties"), dict):
                names.update(schema["properties"])
    return names


def _fields(hub: Survey) -> list[Json]:
    unread = hub.unread
    found = [each for call in hub.calls for each in objects_in(call.body) if "freshness" in each]
    if not found:
        raise Skipped("no freshness in any result" + (" that could be read" if unread else ""))
    return found


def _cursors(page: Json) -> list[int]:
    cursors = [at(event, "cursor") for event in listed(page, "events")]
    if not cursors or not all(type(each) is int for each in [*cursors, page.get("cursor")]):
        raise Skipped("alyt.events gives no cursors where ours does")
    return cursors
