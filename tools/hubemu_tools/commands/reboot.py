import click

from .. import options
from ..control.client import control
from ..output import report


@click.command()
@options.control_options
def reboot(as_json: bool) -> None:
    """Restart the emulated hub's ESP32. It drops its clients and starts a new epoch."""
    report(control("hub/reboot"), as_json, "Rebooted. Fields are unknown until devices report.")
