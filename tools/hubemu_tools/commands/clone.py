import json
import os
from collections.abc import Iterator

import click

from hubemu import HubError
from hubemu.clone import Found, read_file, replica_of, shareable
from hubemu.clone.entries import picked
from hubemu.home.description import load_home, read_new_device

from .. import options
from ..adapter.jsonrpc import Json
from ..output import report


@click.command()
@click.argument("file")
@click.option("--pick", metavar="DEVICE", help="Only this device of the file, by name or number.")
@click.option("--name", help="The device's name. Default: its label or its product's name.")
@click.option("--room", help="The room that the devices are in.")
@click.option("-o", "--output", metavar="PATH", help="Write a clone file, which can be shared.")
@click.option("--add", is_flag=True, help="Bring the devices into the running hub's house.")
@options.control_options
def clone(
    file: str,
    pick: str | None,
    name: str | None,
    room: str | None,
    output: str | None,
    add: bool,
    as_json: bool,
) -> None:
    """Copy real devices from FILE, which Home Assistant's "Download diagnostics" saved.

    It says what it found, what it dropped and what is not modelled, and prints entries for a home
    file. Serial numbers, certificates, addresses and network names are dropped.

    \b
    hubctl clone diagnostics.json -o plug.json
    hubctl clone diagnostics.json --add --name Plug --room Kitchen
    """
    in_file = read_file(file)
    found = in_file if pick is None else [picked(in_file, pick)]
    if name is not None and len(found) > 1:
        raise click.UsageError(f"{file} has {len(found)} devices. For --name, --pick one of them.")
    devices = [_described(each, name, room) for each in found]
    if output is not None:
        _write(output, file, found)
    for each, device in zip(found, devices, strict=True):
        has_others = len(in_file if output is None else found) > 1
        device["entry"] = options.without_unset(
            name=device["name"],
            room=room,
            clone=output or file,
            pick=each.document["name"] if has_others else None,
        )
    if add:
        _add(found, devices, room)
    lines = [line for each in devices for line in (*_device_lines(each), "")]
    report({"devices": devices, "output": output}, as_json, *lines, *_next_steps(devices, output))


def _described(found: Found, name: str | None, room: str | None) -> Json:
    replica = replica_of(found.document)
    keys = options.without_unset(name=name, room=room, replica=replica.text)
    entry = read_new_device(load_home({"devices": []}), keys)
    return {
        "name": entry.name,
        "product": replica.product,
        "protocol": replica.protocol,
        "via": entry.via,
        "endpoints": [
            {"endpoint": number, "label": label, "deviceTypes": types}
            | {"clusters": clusters, "capabilities": capabilities}
            for number, label, types, clusters, capabilities in replica.outline(entry)
        ],
        "dropped": found.dropped,
        "notModelled": replica.not_modelled(entry),
    }


def _write(output: str, source: str, found: list[Found]) -> None:
    try:
        if os.path.exists(output):
            if os.path.samefile(output, source):
                raise HubError(f"{output} is the file that is being read. Give another name.")
            with open(output, "rb") as old:
                if b'"hubemu_clone"' not in old.read(64):
                    raise HubError(f"{output} exists, and is not a clone file. Give another name.")
        with open(output, "w", encoding="utf-8") as new:
            new.write(shareable(found))
    except OSError as error:
        raise HubError(f"{output}: {error.strerror}.") from None


def _add(found: list[Found], devices: list[Json], room: str | None) -> None:
    from ..control.client import control

    for done, (each, device) in enumerate(zip(found, devices, strict=True)):
        keys = {"name": device["name"], "room": room, "replica": replica_of(each.document).text}
        try:
            device["id"] = control("world/add", entry=options.without_unset(**keys))["id"]
        except HubError as error:
            if not done:
                raise
            raise HubError(f"{done} of {len(devices)} devices were added. {error}") from None


def _device_lines(device: Json) -> Iterator[str]:
    product, protocol = device["product"] or "no product name", device["protocol"].title()
    link = "" if device["via"] == device["protocol"] else f" via {device['via']}"
    yield f"{device['name']}: {product}, {protocol}{link}"
    for each in device["endpoints"]:
        label = f' "{each["label"]}"' if each["label"] else ""
        capabilities = f" [{', '.join(each['capabilities'])}]" if each["capabilities"] else ""
        types = ", ".join(each["deviceTypes"]) or ("root" if each["endpoint"] == 0 else "no type")
        yield f"  Endpoint {each['endpoint']}{label}: {types}{capabilities}"
        yield f"    {', '.join(each['clusters'])}"
    for heading, key in (("Dropped", "dropped"), ("Not modelled", "notModelled")):
        if device[key]:
            yield f"  {heading}:"
            yield from (f"    {line}" for line in device[key])


def _next_steps(devices: list[Json], output: str | None) -> Iterator[str]:
    if output is not None:
        yield f"Wrote {output}. It keeps the names and labels of devices and rooms."
    if "id" in devices[0]:
        yield from (f"Added {each['name']} ({each['id']})" for each in devices)
        return
    yield "For the devices of a home file, with the path as seen from that file:"
    for device in devices:
        pairs = device["entry"].items()
        members = (f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in pairs)
        yield f"  - {{{', '.join(members)}}}"
    if output is None:
        yield "To share or commit it, write a copy without the private data: -o PATH."
    yield "To put it in the running hub: --add."
