from contextlib import suppress
from typing import Any

import click

from hubemu.errors import HubError
from hubemu.esp32 import nvs_view, stored_flash
from hubemu.esp32.flash.nvs import Nvs
from hubemu.esp32.storage import mount
from hubemu.state_folder import StateFolder

from .. import options
from ..control.client import Control, HubGone
from ..output import print_json, print_table, report, say

_MASKED = "(masked)"
_VALUE_WIDTH = 60

file_option = click.option(
    "--file", metavar="DUMP", help="Read this dump of a whole flash or of an NVS partition."
)


@click.group(invoke_without_command=True)
@file_option
@options.control_options
@click.pass_context
def nvs(ctx: click.Context, file: str | None, as_json: bool) -> None:
    """Show what is stored in the hub's NVS, whether or not the hub is running.

    Only values that are known to hold no secret are shown. All others are masked.
    """
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_entries, file=file, as_json=as_json)
    else:
        ctx.default_map = {ctx.invoked_subcommand: {"as_json": as_json, "file": file}}


@nvs.command("list")
@click.argument("namespace", required=False)
@file_option
@options.control_options
def list_entries(namespace: str | None, file: str | None, as_json: bool) -> None:
    """List the entries, or those of one namespace."""
    store = _open(file)
    if namespace is not None:
        _check_namespace(store, namespace)
    rows = [nvs_view.shown(each) for each in store.entries() if namespace in (None, each.namespace)]
    used, total = store.usage()
    if as_json:
        print_json({"entries": rows, "usedEntries": used, "totalEntries": total})
        return
    cells = (
        [row["namespace"], row["key"], row["type"], str(row["bytes"]), _shortened(_text(row))]
        for row in rows
    )
    print_table(["Namespace", "Key", "Type", "Bytes", "Value"], cells)
    say(f"{used} of {total} entries of 32 bytes are in use.")


@nvs.command()
@click.argument("namespace")
@click.argument("key")
@click.option("--reveal", is_flag=True, help="Unmask the value, unless it is one of Matter's.")
@file_option
@options.control_options
def get(namespace: str, key: str, reveal: bool, file: str | None, as_json: bool) -> None:
    """Print one value in full."""
    store = _open(file)
    _check_namespace(store, namespace)
    entry = next((each for each in store.entries() if each[:2] == (namespace, key)), None)
    if entry is None:
        raise HubError(f"The namespace {namespace!r} has no key {key!r}.")
    row = nvs_view.shown(entry, reveal)
    if reveal and row["masked"]:
        raise HubError("The Matter controller's keys are never shown.")
    report(row, as_json, _text(row))


def _open(file: str | None) -> Nvs:
    if file is not None:
        if options.state_was_given():
            raise click.UsageError("Give --file or --state, not both.")
        return nvs_view.open_dump(file)
    folder, access = StateFolder(options.state_path()), None
    with suppress(HubError):
        access = folder.control_access()
    if access is not None:
        with suppress(HubGone):
            Control(access)("hub/save")
    stored = folder.read_world()
    if stored is None:
        raise HubError(f"No hub has run from {folder.path}. Start one with `hubctl run`.")
    with folder.damage_in("world.cbor"):
        return mount(stored_flash.restore(stored["world"]["flash"]))


def _check_namespace(store: Nvs, namespace: str) -> None:
    if namespace not in store.namespaces():
        choices = ", ".join(store.namespaces()) or "none"
        raise HubError(f"NVS has no namespace {namespace!r}. It has: {choices}.")


def _text(row: dict[str, Any]) -> str:
    return _MASKED if row["masked"] else str(row["value"])


def _shortened(text: str) -> str:
    return text if len(text) <= _VALUE_WIDTH else text[: _VALUE_WIDTH - 3] + "..."
