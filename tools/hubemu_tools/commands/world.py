from collections.abc import Iterable, Iterator, Sequence

import click

from .. import options
from ..adapter.jsonrpc import Json
from ..assignments import parse_state
from ..control.client import control
from ..output import field_name, note, print_json, print_table, report, say, value_text

_assignments = click.argument(
    "assignments", metavar="CAPABILITY.KEY=VALUE...", nargs=-1, required=True
)


@click.group(invoke_without_command=True)
@options.control_options
@click.pass_context
def world(ctx: click.Context, as_json: bool) -> None:
    """See and change the emulated house. Alone, it is `world show`."""
    if options.runs_alone(as_json):
        ctx.invoke(show, device=None, as_json=as_json)


@world.command()
@click.argument("device", required=False)
@options.control_options
def show(device: str | None, as_json: bool) -> None:
    """Show what is true of each device, beside what the hub believes."""
    devices = control("world/compare", device=device)["devices"]
    headings = ["Device", "Room", "Field", "Truth", "Hub's belief", "Freshness"]
    rows = (row for each in devices for row in _comparison_rows(each))
    _list(devices, as_json, headings, rows, "The house has no devices.")
    if not as_json:
        for reason in dict.fromkeys(each["unread"] for each in devices if each["unread"]):
            note(f"A belief is missing: {reason}")
        if device is not None:
            say(*gap_lines(devices[0]))


@world.command("set")
@click.argument("device")
@_assignments
@options.control_options
def set_values(device: str, assignments: tuple[str, ...], as_json: bool) -> None:
    """Change DEVICE, as a person or the weather would.

    \b
    hubctl world set "kitchen lamp" light.power=on light.color=120,80
    hubctl world set "bedroom climate" sensor.temperature.value=null
    """
    _apply("world/set", device, assignments, as_json)


@world.command()
@click.argument("device")
@_assignments
@click.option("--timeout", type=options.duration, help="In virtual time. Default: 60 seconds.")
@options.control_options
def wait(device: str, assignments: tuple[str, ...], timeout: float | None, as_json: bool) -> None:
    """Move time until DEVICE has these values, one capability after another."""
    _apply("world/wait", device, assignments, as_json, timeout=timeout)


@world.command()
@click.argument("name")
@click.argument("kind", required=False)
@click.option("--room", help="The room that it is in.")
@click.option("--via", help="zigbee, wifi, thread or ble.")
@click.option("--matter-type", metavar="TYPE", help="A Matter device type, in place of KIND.")
@click.option("--model", help="A product from `hubctl catalogue`, in place of KIND.")
@click.option("--clone", metavar="FILE", help="Home Assistant's diagnostics, in place of KIND.")
@click.option("--pick", metavar="DEVICE", help="Which device of that file, by name or number.")
@options.control_options
def add(as_json: bool, **entry: str | None) -> None:
    """Bring a device into the house, and pair it.

    \b
    hubctl world add "Porch light" light --room Porch --via thread
    hubctl world add Washer --matter-type "Laundry Washer"
    hubctl world add Blind --model "IKEA E1757"
    """
    keys = options.without_unset(**entry)
    if "clone" in keys:
        from hubemu.clone import read_file, replica_of
        from hubemu.clone.entries import picked

        # Read here, so that the path is this shell's and nothing private is sent.
        found = read_file(keys.pop("clone"))
        if len(found) > 1 and "pick" not in keys:
            raise click.UsageError(
                f"That file has {len(found)} devices. Choose one with --pick, or add them all"
                " with `hubctl clone --add`."
            )
        keys["replica"] = replica_of(picked(found, keys.pop("pick", 1)).document).text
    device = control("world/add", entry=keys)
    report(device, as_json, f"Added {device['name']} ({device['id']})", *gap_lines(device))


def gap_lines(device: Json) -> list[str]:
    gaps = device["notModelled"]
    return ["Not modelled:", *(f"  {each}" for each in gaps)] if gaps else []


@world.command()
@click.argument("device")
@click.argument("room")
@options.control_options
def move(device: str, room: str, as_json: bool) -> None:
    """Put DEVICE in ROOM. With "" it is in none."""
    moved = control("world/move", device=device, room=room or None)
    report(moved, as_json, f"{moved['name']} is in {moved['room'] or 'no room'}")


@world.command()
@click.argument("device")
@options.control_options
def remove(device: str, as_json: bool) -> None:
    """Take DEVICE off the hub and out of the house."""
    removed = control("world/remove", device=device)
    report(removed, as_json, f"Removed {removed['name']} ({removed['id']})")


@world.command()
@click.argument("device", required=False)
@options.control_options
def commands(device: str | None, as_json: bool) -> None:
    """List what devices were told and carried out."""
    found = control("world/commands", device=device)["commands"]
    rows = (
        [f"{each['time']:.3f}", each["device"], _write_text(each), each["effect"] or "-"]
        for each in found
    )
    headings = ["Time", "Device", "Command", "Effect"]
    _list(found, as_json, headings, rows, "No command has been carried out.")


@world.command()
@click.argument("device", required=False)
@options.control_options
def effects(device: str | None, as_json: bool) -> None:
    """List each use of an effect ID: what the hub said, and what the device did."""
    found = control("world/effects", device=device)["effects"]
    headings = ["Time", "Device", "Request", "Hub", "Carried out", "Effect"]
    _list(found, as_json, headings, map(_effect_row, found), "No effect ID has been used.")


def _apply(
    operation: str, name: str, assignments: Iterable[str], as_json: bool, **more: float | None
) -> None:
    device = control("world/device", device=name)
    for capability, values in parse_state(assignments, device["state"]).items():
        request = {"device": device["id"], "capability": capability, "values": values}
        device = control(operation, **request, **more)
        if not as_json:
            for key in values:
                value = value_text({"value": device["state"][capability][key]})
                say(f"{device['name']}: {capability}.{key} = {value}")
    if as_json:
        print_json(device)


def _list(
    items: list[Json],
    as_json: bool,
    headings: Sequence[str],
    rows: Iterable[Sequence[str]],
    if_empty: str,
) -> None:
    if items and not as_json:
        print_table(headings, rows)
    else:
        report(items, as_json, if_empty)


def _comparison_rows(device: Json) -> Iterator[list[str]]:
    label = [device["name"], device["room"] or ""]
    if not device["fields"]:
        yield label
    for field in device["fields"]:
        values = [value_text(field | {"value": field[side]}) for side in ("truth", "belief")]
        yield [*label, field_name(field), *values, field["freshness"] or "-"]
        label = ["", ""]


def _effect_row(effect: Json) -> list[str]:
    request = effect["request"]
    write = request.get("write")
    # A refused request can have any shape.
    if isinstance(write, dict) and {"capability", "key"} <= write.keys():
        asked = _write_text(write)
    else:
        asked = " ".join(f"{name}={value}" for name, value in request.items())
    verdict = (
        effect["outcome"] or "admitted" if effect["admitted"] else f"refused: {effect['error']}"
    )
    device, done = effect["device"] or effect["deviceId"], "yes" if effect["carriedOut"] else "no"
    return [f"{effect['time']:.3f}", device, asked, verdict, done, effect["id"]]


def _write_text(write: Json) -> str:
    return field_name(write) + ("" if write.get("value") is None else f"={value_text(write)}")
