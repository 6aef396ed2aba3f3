"""A hub's tools as commands use them: over the LAN API, with effect IDs made and pages joined."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, Self

import msgspec

from hubemu.errors import HubError, ProtocolError, ToolError
from hubemu.mcp_client import McpClient
from hubemu.spelling import choose, folded

from .adapter.jsonrpc import Json
from .adapter.links import LanLink
from .adapter.translator import Translator
from .target import Target

_LISTING_ATTEMPTS = 3
_MOST_PAGES = 1000


class _Device(msgspec.Struct):
    deviceId: str
    name: str = ""
    roomName: str | None = None
    capabilities: list[str] = []


class _Field(msgspec.Struct):
    capability: str
    key: str
    freshness: str


class _Event(_Field):
    deviceId: str


class _DevicePage(msgspec.Struct):
    version: int
    devices: list[_Device]
    nextOffset: int | None = None


class _FieldPage(msgspec.Struct):
    fields: list[_Field]
    nextOffset: int | None = None


class _EventPage(msgspec.Struct):
    epoch: str
    cursor: int
    more: bool
    events: list[_Event]


class _Key(msgspec.Struct):
    key: str


class _Capability(msgspec.Struct):
    capability: str
    fields: list[_Key]


class UnknownShape(HubError):
    """A tool's result lacks what ours has."""


class HubReader:
    """Reads through `call`, which gives a tool's decoded result or raises `ToolError`."""

    def __init__(self, call: Callable[[str, Json], Json]) -> None:
        self._call = call

    def devices(self) -> list[Json]:
        """A hub need not give names, so a device without one is named by its ID."""
        for _ in range(_LISTING_ATTEMPTS):
            try:
                return [
                    device | {"name": device.get("name") or device["deviceId"]}
                    for page in self._pages("alyt.enumerate", {}, _DevicePage, pin="version")
                    for device in page["devices"]
                ]
            except ToolError as refusal:
                if refusal.code != "inventory_changed":
                    raise
        raise HubError("The hub's devices keep changing while they are listed. Try again.")

    def inventory_version(self) -> int:
        """It changes with the devices, and costs only their first page."""
        return int(self._checked_call("alyt.enumerate", {}, _DevicePage)["version"])

    def fields(self, device_id: str) -> list[Json]:
        pages = self._pages("alyt.read", {"deviceId": device_id}, _FieldPage)
        return [field for page in pages for field in page["fields"]]

    def events(self, position: Json) -> Json:
        return self._checked_call("alyt.events", position, _EventPage)

    def _pages(self, tool: str, arguments: Json, shape: Any, pin: str = "") -> Iterator[Json]:
        for _ in range(_MOST_PAGES):
            page = self._checked_call(tool, arguments, shape)
            yield page
            if page.get("nextOffset") is None:
                return
            if page["nextOffset"] <= arguments.get("offset", 0):
                raise HubError(f"The pages of the hub's {tool} do not advance.")
            arguments = arguments | {"offset": page["nextOffset"]}
            if pin:
                arguments[pin] = page[pin]
        raise HubError(f"The pages of the hub's {tool} do not end.")

    def _checked_call(self, tool: str, arguments: Json, shape: Any) -> Json:
        result = self._call(tool, arguments)
        try:
            msgspec.convert(result, shape)
        except msgspec.ValidationError as error:
            raise UnknownShape(
                f"This hub's {tool} gives a result that hubctl does not know ({error})."
                " `hubctl check` shows how it differs."
            ) from None
        return result


class RemoteHub(HubReader):
    """Unless `any_schema` is set, it refuses to call a tool whose schema is not ours."""

    def __init__(self, target: Target, any_schema: bool = False) -> None:
        super().__init__(self.call)
        self._link = LanLink(target)
        adapter = Translator(self._link, rename=False, known_only=not any_schema)
        self._client = McpClient(adapter.exchange)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    def tool_names(self) -> list[str]:
        return [tool["name"] for tool in self._client.list_tools()]

    def describe(self, capabilities: list[str]) -> list[Json]:
        """Their rows in the hub's own table, as far as it has resources like ours."""
        rows = []
        for name in capabilities:
            with suppress(ProtocolError, ValueError, LookupError, TypeError):
                found = self._client.request("resources/read", uri=f"alyt://capabilities/{name}")
                row = msgspec.json.decode(found["contents"][0]["text"])
                msgspec.convert(row, _Capability)
                rows.append(row)
        return rows

    def call(self, tool: str, arguments: Json) -> Json:
        """Raises `ToolError` for a refusal, and for an action whose outcome is unknown."""
        return self._client.call(tool, arguments)


def find_device(wanted: str, devices: list[Json]) -> Json:
    for device in devices:
        if folded(device["deviceId"]) == folded(wanted):
            return device
    name = choose("device", wanted, [device["name"] for device in devices])
    matches = [device for device in devices if folded(device["name"]) == folded(name)]
    if len(matches) > 1:
        ids = ", ".join(device["deviceId"] for device in matches)
        raise HubError(f"Several devices are named {name!r}. Give one of their IDs: {ids}.")
    return matches[0]
