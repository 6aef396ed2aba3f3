import click

from hubemu.errors import HubError
from hubemu.real_radio.search import find_radio

from ...cpc.options import baud_option, flow_option, port_argument
from ...cpc.probe import examine, in_words
from ...options import json_option
from ...output import report


@click.command()
@port_argument
@baud_option
@flow_option
@click.option(
    "--no-restart",
    is_flag=True,
    help="Only ask a CPC radio for its versions. Its endpoints and binding stay unknown."
    " A retail Zigbee dongle restarts all the same.",
)
@json_option
def probe(
    port: str, baud: int | None, rtscts: bool | None, no_restart: bool, as_json: bool
) -> None:
    """Find the baud rate of PORT, and say what is there.

    It restarts the radio, as every host does when it connects, and stores or erases nothing. Stop
    any other host first: it refuses a port that it sees in use, but cannot see every host.
    PORT is a device, a pty or socket://HOST:PORT.
    """
    result = examine(port, find_radio(port, baud, rtscts), may_restart=not no_restart)
    report(result, as_json, *in_words(result))
    if result["problem"]:
        raise HubError(result["problem"])
