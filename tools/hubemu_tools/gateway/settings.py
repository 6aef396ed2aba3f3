"""Reads settings.yaml. Every setting has a safe default, so the file may be missing."""

from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from hubemu.document import Item
from hubemu.errors import HubError

from ..reading import flag, one_or_more, seconds, whole_number
from .files import read_document, versioned_fields

_KEYS = ("timezone", "poll_interval", "calls_per_second", "allowed_hosts", "mcp")


class Settings(NamedTuple):
    timezone: ZoneInfo
    poll_interval: float = 0.1
    calls_per_second: int = 100
    allowed_hosts: tuple[str, ...] = ()
    gemini_tools: tuple[str, ...] = ()
    voice_may_unlock: bool = False


def read_settings(path: Path) -> Settings:
    document = read_document(path) if path.exists() else Item(None, str(path), True)
    fields = versioned_fields(document, "settings", _KEYS)
    settings = Settings(_timezone(fields["timezone"]) if "timezone" in fields else local_timezone())
    if item := fields.get("poll_interval"):
        settings = settings._replace(poll_interval=seconds(item, "poll_interval"))
        if not 0.01 <= settings.poll_interval <= 5:
            raise item.error("poll_interval is from 10ms to 5s.")
    if item := fields.get("calls_per_second"):
        settings = settings._replace(calls_per_second=whole_number(item, "calls_per_second", 1))
    hosts = _texts(fields.get("allowed_hosts"), "A host")
    if any(set(host) & set(":/*") for host in hosts):
        raise fields["allowed_hosts"].error("A host is a plain name, with no scheme, port or *.")
    voice = (
        fields["mcp"].fields("mcp", ("gemini_tools", "voice_may_unlock")) if "mcp" in fields else {}
    )
    if item := voice.get("voice_may_unlock"):
        settings = settings._replace(voice_may_unlock=flag(item, "voice_may_unlock"))
    return settings._replace(
        allowed_hosts=tuple(host.lower() for host in hosts),
        gemini_tools=_texts(voice.get("gemini_tools"), "A tool's name"),
    )


def local_timezone() -> ZoneInfo:
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except (LookupError, ValueError, OSError):
        raise HubError(
            "This computer's timezone has no name. Set timezone in the settings."
        ) from None


def _timezone(item: Item) -> ZoneInfo:
    try:
        return ZoneInfo(item.text("timezone"))
    except (LookupError, ValueError, OSError):
        return ZoneInfo(item.choice("timezone", sorted(available_timezones())))


def _texts(item: Item | None, what: str) -> tuple[str, ...]:
    items = one_or_more(item, what) if item and item.value != [] else []
    return tuple(each.text(what).strip() for each in items)
