import re
from pathlib import Path

import click

from hubemu.real_radio.search import find_cpc

from ...cpc import endpoints
from ...cpc.bridge_run import Settings, run_bridge
from ...cpc.capture import check_replaceable
from ...cpc.options import baud_option, flow_option, port_argument
from ...cpc.zigbee_offer import ResetPolicy
from ...options import json_option
from ...stopping import listen_for_stop


def _endpoint(text: str) -> tuple[int, int | None]:
    name, has_port, port = text.partition("=")
    number = endpoints.number_of(name)
    if number is None:
        raise click.BadParameter(
            f"{name!r} is not zigbee, spinel, hci or a number from {endpoints.FIRST} to"
            f" {endpoints.LAST}."
        )
    if has_port and not (re.fullmatch("[0-9]{1,5}", port) and int(port) <= 0xFFFF):
        raise click.BadParameter(f"{port!r} is not a TCP port.")
    return number, int(port) if has_port else None


@click.command()
@port_argument
@baud_option
@flow_option
@click.option(
    "-e",
    "--endpoint",
    "wanted",
    type=_endpoint,
    multiple=True,
    metavar="NAME[=TCP_PORT]",
    help="Offer only this one, by name or number, perhaps on this loopback port. May be repeated.",
)
@click.option("--socket", "on_sockets", is_flag=True, help="Use loopback sockets, not ptys.")
@click.option(
    "--links",
    type=Path,
    metavar="DIR",
    help="Where the links to the ptys go. Default: a folder for PORT in your data folder.",
)
@click.option("--capture", type=Path, metavar="FILE", help="Write pcapng, with keys masked.")
@click.option(
    "--ash-reset",
    type=click.Choice(["auto", "radio", "endpoint"]),
    default="auto",
    show_default=True,
    help="What a Zigbee client's reset restarts. auto spares the other endpoints where it can.",
)
@click.option("-q", "--quiet", is_flag=True, help="Show no frames.")
@click.option("--exit-with-stdin", is_flag=True, help="Stop when standard input closes.")
@json_option
def bridge(
    port: str,
    baud: int | None,
    rtscts: bool | None,
    wanted: tuple[tuple[int, int | None], ...],
    on_sockets: bool,
    links: Path | None,
    capture: Path | None,
    ash_reset: ResetPolicy,
    quiet: bool,
    exit_with_stdin: bool,
    as_json: bool,
) -> None:
    """Offer each endpoint of the radio on PORT in the framing that its clients expect.

    Zigbee's EZSP gets ASH, Spinel gets HDLC-lite, Bluetooth's HCI gets H4, and any other message
    follows its length (two bytes, low first). PORT is a device, a pty or socket://HOST:PORT.
    """
    if capture is not None:
        check_replaceable(capture)
    found = find_cpc(port, baud, rtscts)
    settings = Settings(dict(wanted), on_sockets, links, capture, ash_reset, quiet, as_json)
    run_bridge(port, found, settings, listen_for_stop(exit_with_stdin))
