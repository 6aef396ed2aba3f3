"""The read-only page. It has no script and no form, and every cell is escaped in one place."""

from base64 import b64encode
from collections.abc import Iterable
from hashlib import sha256
from html import escape

from hubemu.errors import ToolError

from ..adapter.jsonrpc import Json
from ..output import printable, value_text
from .home_service import HomeService
from .rule_service import RuleService

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { text-align: left; vertical-align: top; padding: .35rem .6rem; overflow-wrap: break-word }
td { border-top: 1px solid #8885 }
.critical { background: #e5484d33 }
.warning { background: #f5a62333 }
"""
_STYLE_HASH = b64encode(sha256(_STYLE.encode()).digest()).decode()
HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src 'sha256-{_STYLE_HASH}';"
    " frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Refresh": "10",
}

Row = tuple[str, list[object]]  # Its class, and its cells.


def render(home: HomeService, rules: RuleService) -> str:
    now = home.local_datetime()
    with rules.lock:
        signals, summaries = rules.signals(limit=50)["signals"], rules.summaries()["rules"]
    sections = [
        _element("h1", "Gateway"),
        _element("p", f"{now['weekday']} {now['date']}, {now['time']} ({now['timezone']})"),
        _table("Signals", ("Time", "Severity", "Room", "Rule", "Message"), map(_signal, signals)),
        _rooms(home),
        _table("Rules", ("ID", "Name", "State", "Steps", "Description"), map(_rule, summaries)),
    ]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>hubemu gateway</title><style>{_STYLE}</style>{''.join(sections)}</html>"
    )


def _rooms(home: HomeService) -> str:
    try:
        occupancy, sensors = home.occupancy(), home.sensors()["sensors"]
    except ToolError as refusal:
        return _element("h2", "Rooms") + _element("p", refusal.message, "warning")
    readings: dict[str | None, list[str]] = {}
    for sensor in sensors:
        for each in sensor["readings"]:
            doubt = "" if each["freshness"] == "known" else f" ({each['freshness']})"
            what = each["field"].removeprefix("sensor.").removesuffix(".value")
            line = f"{sensor['name']}, {what}: {value_text(each)}{doubt}"
            readings.setdefault(sensor["room_name"], []).append(line)
    rows: list[Row] = [
        ("", [room["room_name"], room["occupancy"], readings.get(room["room_name"], [])])
        for room in occupancy["rooms"]
    ]
    rows += [("", ["No room", "", readings[None]])] if None in readings else []
    warning = _element("p", occupancy["warning"], "warning") if "warning" in occupancy else ""
    return _table("Rooms", ("Room", "Occupancy", "Sensors"), rows) + warning


def _signal(signal: Json) -> Row:
    cells = [signal.get(name, "") for name in ("severity", "room_name", "rule_name", "message")]
    return signal["severity"], [signal["time"][:19].replace("T", " "), *cells]


def _rule(rule: Json) -> Row:
    state = ["enabled" if rule["enabled"] else "disabled"]
    state += ["can unlock a door"] if rule["unlocks"] else []
    state += [rule["problem"]] if "problem" in rule else []
    cells = [rule["rule_id"], rule["name"], state, ", ".join(rule["steps"]), rule["description"]]
    return "warning" if "problem" in rule else "", cells


def _table(title: str, headings: Iterable[str], rows: Iterable[Row]) -> str:
    body = "".join(
        f'<tr class="{escape(style)}">{"".join(_element("td", cell) for cell in cells)}</tr>'
        for style, cells in rows
    )
    head = "".join(_element("th", heading) for heading in headings)
    table = f"<table><tr>{head}</tr>{body}</table>" if body else _element("p", "None.")
    return _element("h2", title) + table


def _element(tag: str, content: object, style: str = "") -> str:
    lines = content if isinstance(content, list) else [content]
    text = "<br>".join(escape(printable(str(line))) for line in lines)
    return f'<{tag} class="{style}">{text}</{tag}>' if style else f"<{tag}>{text}</{tag}>"
