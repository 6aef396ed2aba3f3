"""The tool table. It drives argument checks, `tools/list`, the resources and the contract."""

from . import matter_tool
from .board import INTERNAL, PSRAM
from .capabilities import CAPABILITIES, COLOR
from .effects import EFFECT_ID_LENGTH
from .errors import Refusal
from .limits import fill_page
from .schema import check, count, describe, record, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .app import App
    from .board import Plain


class Tool:
    def __init__(
        self,
        name: str,
        title: str,
        description: str,
        schema: "Plain",
        run: "Callable[[App, Plain], Plain]",
        read_only: bool = True,
        needs_heap: bool = True,
    ) -> None:
        self.name = name
        self.title = title
        self.description = description
        self.schema = schema
        self.run = run
        self.read_only = read_only
        self.needs_heap = needs_heap

    def annotations(self) -> "Plain":
        return {"readOnlyHint": self.read_only, "openWorldHint": False}

    def definition(self) -> "Plain":
        return {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.schema,
            "annotations": self.annotations(),
        }


def _enumerate(app: "App", arguments: "Plain") -> "Plain":
    version = app.inventory.version()
    if arguments.get("version", version) != version:
        raise Refusal("inventory_changed", "The devices changed. Start again without a version.")
    devices = app.inventory.visible()
    offset = arguments.get("offset", 0)
    entries = (devices[index].summary() for index in range(offset, len(devices)))
    page, more = fill_page(app.board.json, entries, twice=True)
    result = {"version": version, "total": len(devices), "devices": page}
    if more:
        result["nextOffset"] = offset + len(page)
    return result


def _read(app: "App", arguments: "Plain") -> "Plain":
    device = app.inventory.find(arguments["deviceId"])
    if arguments.get("refresh"):
        app.control.refresh(device)
    offset = arguments.get("offset", 0)
    page, more = fill_page(app.board.json, app.observations.fields(device)[offset:], twice=True)
    result: Plain = {"deviceId": device.id, "fields": page}
    if more:
        result["nextOffset"] = offset + len(page)
    return result


def _action(app: "App", arguments: "Plain") -> "Plain":
    effect_id = arguments["effectId"]
    app.ledger.admit(
        arguments["epoch"],
        effect_id,
        lambda: app.control.write(arguments["deviceId"], arguments["write"], effect_id),
    )
    return {"effectId": effect_id, "status": "admitted", "physicalCompletion": False}


def _multi_action(app: "App", arguments: "Plain") -> "Plain":
    results = []
    for action in arguments["actions"]:
        try:
            results.append(_action(app, check(_ACTION, action, "action")))
        except Refusal as refusal:
            effect_id = action.get("effectId") if isinstance(action, dict) else None
            if not isinstance(effect_id, str) or len(effect_id) > EFFECT_ID_LENGTH:
                effect_id = None
            results.append({"effectId": effect_id, "status": "refused"} | refusal.body)
    return {"results": results}


def _events(app: "App", arguments: "Plain") -> "Plain":
    since = arguments.get("since", 0)
    if "epoch" in arguments and arguments["epoch"] != app.epoch.current():
        raise Refusal("wrong_epoch", "That cursor is from another epoch. Start again from 0.")
    if since > app.observations.cursor:
        raise Refusal("invalid_argument", "The hub has not reached that cursor. Start from 0.")
    page, more = fill_page(app.board.json, app.observations.events(since), twice=True)
    cursor = page[-1]["cursor"] if more else app.observations.cursor
    return {"events": page, "cursor": cursor, "more": more}


def _memory(app: "App", arguments: "Plain") -> "Plain":
    return {pool: app.board.heap.stats(pool) for pool in (INTERNAL, PSRAM)}


def _writable_keys() -> str:
    lines = []
    for capability in CAPABILITIES:
        for field in capability.fields:
            if field.writable:
                how = "press" if field.schema is None else describe(field.schema)
                unit = " " + field.unit if field.unit else ""
                lines.append(f"{capability.name}.{field.key} ({how}{unit})")
    return "; ".join(lines)


_DEVICE_ID = text("A deviceId from alyt.enumerate.")
_OFFSET = count("The nextOffset of the page before.")
_WRITE = record(
    {
        "command": {"type": "string", "enum": ["set", "press"]},
        "capability": text("Such as light."),
        "key": text("Such as power."),
        "value": {
            "description": "Needed by set, and left out for press.",
            "anyOf": [{"type": "boolean"}, {"type": "number"}, {"type": "string"}, COLOR],
        },
    },
    optional=("value",),
)
_ACTION = record(
    {
        "deviceId": _DEVICE_ID,
        "epoch": text("The epoch of a recent result."),
        "effectId": text(
            "epoch:time:random, where time is a recent result's nowMonotonicMs as 8 lower-case"
            " hex digits and random has 16. Valid once, for 30 seconds from that time."
        ),
        "write": _WRITE,
    }
)

TOOLS = (
    Tool(
        "alyt.enumerate",
        "List devices",
        "Page the installed devices with their capabilities and known rooms. While the result has"
        " nextOffset, call again with it and with version. A missing device or room is not proof"
        " that there is none.",
        record(
            {"offset": _OFFSET, "version": count("The version of the first page.")},
            optional=("offset", "version"),
        ),
        _enumerate,
    ),
    Tool(
        "alyt.read",
        "Read a device",
        "Read what the hub last heard from a device. Each field is known, stale (the device has"
        " been silent too long) or unknown (no value).",
        record(
            {
                "deviceId": _DEVICE_ID,
                "refresh": {
                    "type": "boolean",
                    "description": "Also ask the device. Its answer shows in a later read."
                    " A ble device cannot be asked.",
                },
                "offset": _OFFSET,
            },
            optional=("refresh", "offset"),
        ),
        _read,
    ),
    Tool(
        "alyt.action",
        "Operate a device",
        "Ask a device to do one thing. Admission is not physical completion: confirm with"
        " alyt.read or alyt.events. A repeated effectId is refused, with the first use's outcome."
        " A cover's position 100 is open. As capability.key: " + _writable_keys() + ".",
        _ACTION,
        _action,
        read_only=False,
    ),
    Tool(
        "alyt.multi_action",
        "Operate several devices",
        "Up to eight actions, each as for alyt.action and with an effectId of its own. Each is"
        " admitted or refused separately: this is not a transaction.",
        record({"actions": {"type": "array", "minItems": 1, "maxItems": 8, "items": _ACTION}}),
        _multi_action,
        read_only=False,
    ),
    Tool(
        "alyt.events",
        "Read changes",
        "Page the latest observation of each field whose value or freshness changed after a cursor."
        " This is no history: a field appears once. While more is true, call again with cursor.",
        record(
            {
                "since": count("The cursor of an earlier result.", 2**53 - 1),
                "epoch": text("The epoch of that result, so that a reboot is noticed."),
            },
            optional=("since", "epoch"),
        ),
        _events,
    ),
    Tool(
        "alyt.memory",
        "Read heap statistics",
        "Bytes of internal RAM and PSRAM: total, free, minimumFree since boot, and largestBlock.",
        record({}),
        _memory,
        # It must work when the heap is exhausted, which is when it is wanted.
        needs_heap=False,
    ),
    Tool(
        "alyt.matter",
        "Operate Matter clusters",
        matter_tool.DESCRIPTION,
        matter_tool.SCHEMA,
        matter_tool.run,
        read_only=False,
    ),
)


def find_tool(name: str) -> "Tool | None":
    for tool in TOOLS:
        if tool.name == name:
            return tool
    return None
