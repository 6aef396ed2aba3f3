from typing import Any

import click

from .. import options
from ..control.client import control
from ..output import report
from .matter import show_devices


@click.group()
def ble() -> None:
    """Find, add and remove the real Bluetooth sensors of a hub that runs with --radio."""


@ble.command()
@click.option("--seconds", type=float, help="How long to listen. Default: 10.")
@options.state_option
@options.json_option
def scan(seconds: float | None, as_json: bool) -> None:
    """List the BTHome sensors in range. Some speak only when their button is pressed."""
    sensors = control("ble/scan", **options.without_unset(seconds=seconds))["sensors"]
    report(sensors, as_json, *map(_line, sensors), f"Heard: {len(sensors)}.")


@ble.command()
@click.argument("address")
@click.argument("name")
@click.option("--room", help="The room that it is in.")
@click.option("--seconds", type=float, help="How long to wait for it. Default: 60.")
@options.state_option
@options.json_option
def add(as_json: bool, **given: Any) -> None:
    """Pair the sensor at ADDRESS when it next speaks. One that the hub has is renamed."""
    show_devices("Added", control("ble/add", **options.without_unset(**given))["devices"], as_json)


@ble.command()
@click.argument("device")
@options.state_option
@options.json_option
def remove(device: str, as_json: bool) -> None:
    """Forget a real sensor."""
    show_devices("Removed", control("ble/remove", device=device)["devices"], as_json)


def _line(sensor: dict[str, Any]) -> str:
    remark = "added" if sensor["added"] else "new"
    if not sensor["usable"]:
        remark = "encrypted, or not BTHome v2"
    return f"{sensor['address']}  {remark}  {sensor['name']}".rstrip()
