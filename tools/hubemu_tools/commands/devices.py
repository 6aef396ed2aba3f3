from collections.abc import Iterator

import click

from hubemu.errors import ToolError

from .. import options
from ..adapter.jsonrpc import Json
from ..output import field_name, print_json, print_table, say, value_text
from ..remote_hub import RemoteHub
from ..target import choose_target


@click.command()
@options.hub_options
@options.json_option
def devices(host: str | None, port: int | None, as_json: bool) -> None:
    """List the devices, with each value that the hub last heard and how fresh it is."""
    with RemoteHub(choose_target(host, port)) as hub:
        found = list(_with_fields(hub))
    if as_json:
        print_json(found)
    elif found:
        headings = ["Device", "Room", "Field", "Value", "Freshness"]
        print_table(headings, (row for device in found for row in _rows(device)))
    else:
        say("The hub lists no devices.")


def _with_fields(hub: RemoteHub) -> Iterator[Json]:
    for device in hub.devices():
        try:
            yield device | {"fields": hub.fields(device["deviceId"])}
        except ToolError as refusal:
            if refusal.code != "unknown_device":  # removed since it was listed
                raise


def _rows(device: Json) -> Iterator[list[str]]:
    label = [device["name"], device.get("roomName") or ""]
    if not device["fields"]:
        yield label
    for field in device["fields"]:
        yield [*label, field_name(field), value_text(field), field["freshness"]]
        label = ["", ""]
