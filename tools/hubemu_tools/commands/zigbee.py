from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import click

from hubemu.errors import HubError
from hubemu.zigbee.cluster_names import name_of

from .. import options
from ..control.client import Control, control
from ..output import note, print_json, report, say
from .matter import show_devices

_STEPS = {
    "joined": "joined; asking what it is",
    "heard": "was already on the network; asking what it is",
    "described": "listed its endpoints; reading them",
    "silent": "does not answer; keep it awake by pressing its button",
    "left": "left the network",
}


@click.group()
def zigbee() -> None:
    """Pair, name and remove the running hub's Zigbee devices."""


@zigbee.command("permit-join")
@click.option(
    "--seconds",
    type=click.IntRange(1, 254),
    default=60,
    show_default=True,
    help="How long it stays open.",
)
@click.option("--count", type=click.IntRange(1), help="Stop once this many have been paired.")
@options.state_option
@options.json_option
def permit_join(seconds: int, count: int | None, as_json: bool) -> None:
    """Open the network, and pair whatever joins. Ctrl-C closes it early."""
    hub, tell = Control.of_running_hub(), note if as_json else say
    paired: list[dict[str, Any]] = []
    unfinished: dict[str, str] = {}
    progress = hub("zigbee/permit-join", seconds=seconds) | {"done": False}
    try:
        tell(f"The network is open for {seconds} s. Put each device into pairing mode.")
        while not progress["done"] and (count is None or len(paired) < count):
            progress = hub("zigbee/progress", cursor=progress["cursor"], timeout=1)
            for event in progress["events"]:
                unfinished[event["address"]] = event["step"]
                paired += [event] if event["step"] == "paired" else []
                for line in _lines(event):
                    tell(line)
    finally:
        with suppress(HubError):  # It may be what went wrong.
            hub("zigbee/close")
    for address, step in unfinished.items():
        if step not in ("paired", "left"):
            tell(f"{address} is not paired yet. The hub goes on trying.")
    if as_json:
        print_json(paired)
    else:
        say(f"The network is closed. Paired: {len(paired)}.")
    if count is not None and len(paired) < count:
        raise HubError(f"Only {len(paired)} of {count} were paired in {seconds} s.")


@zigbee.command()
@click.argument("device")
@click.argument("name", required=False)
@click.option("--room", help="The room that it is in.")
@options.state_option
@options.json_option
def rename(device: str, name: str | None, room: str | None, as_json: bool) -> None:
    """Give a real device a NAME or a room."""
    renamed = control("zigbee/rename", device=device, name=name, room=room)
    show_devices("Saved", renamed["devices"], as_json)


@zigbee.command()
@click.argument("device")
@click.option("--force", is_flag=True, help="Forget it even if it does not answer.")
@options.state_option
@options.json_option
def remove(device: str, force: bool, as_json: bool) -> None:
    """Tell a device to leave the network, with every other endpoint of its node."""
    show_devices(
        "Removed", control("zigbee/remove", device=device, force=force)["devices"], as_json
    )


@zigbee.command()
@options.state_option
@options.json_option
def status(as_json: bool) -> None:
    """Show the radio and its network."""
    result = control("zigbee/status")
    line = f"Network: down. {result['trouble'] or ''}".rstrip()
    if network := result["network"]:
        line = (
            f"Network: channel {network['channel']}, PAN {network['pan']:#06x}, extended PAN"
            f" {network['extendedPan']}, EZSP {network['ezspVersion']}"
        )
    report(result, as_json, f"Radio: {result['radio'] or 'emulated'}", line)


def _lines(event: dict[str, Any]) -> Iterator[str]:
    if event["step"] != "paired":
        yield f"{event['address']} {_STEPS[event['step']]}"
    for device in event["devices"]:
        capabilities = ", ".join(device["capabilities"]) or "nothing that the hub can use"
        yield f"Paired {device['name']} ({device['deviceId']}): {capabilities}"
    for endpoint in sorted({each["endpoint"] for each in event["unused"]}):
        names = (name_of(e["cluster"]) for e in event["unused"] if e["endpoint"] == endpoint)
        yield f"  Not used on endpoint {endpoint}: {', '.join(names)}"
