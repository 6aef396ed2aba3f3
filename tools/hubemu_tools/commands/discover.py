import click

from .. import discovery, options
from ..output import print_json, print_table, say

_COLUMNS = {
    "Name": "name",
    "Host": "host",
    "Port": "port",
    "Description": "friendly_name",
    "Project": "project",
}


@click.command()
@click.option(
    "--seconds", type=options.SECONDS, default=2.0, show_default=True, help="How long to listen."
)
@click.option("--interface", metavar="ADDR", help="Listen only on the interface with this address.")
@options.state_option
@options.json_option
def discover(seconds: float, interface: str | None, as_json: bool) -> None:
    """Find hubs, and other devices with the same LAN API, by mDNS."""
    found = discovery.discover(seconds, interface)
    if as_json:
        print_json(found)
    elif found:
        rows = ([str(each[member] or "") for member in _COLUMNS.values()] for each in found)
        print_table(list(_COLUMNS), rows)
    else:
        say("Nothing answered. A hub on 127.0.0.1 is announced only with `hubctl run --advertise`.")
