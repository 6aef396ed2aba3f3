import sys
from collections.abc import Iterable
from typing import Any

import click

from .. import options
from ..control.client import control
from ..output import print_json, report, say


@click.group()
def matter() -> None:
    """Add, share and remove the running hub's Matter devices."""


@matter.command()
@click.argument("code", nargs=-1, required=True)
@click.option("--name", help="What the hub calls it. Default: what the device calls itself.")
@click.option("--room", help="The room that it is in.")
@options.state_option
@options.json_option
def pair(code: tuple[str, ...], name: str | None, room: str | None, as_json: bool) -> None:
    """Add an outside device that is on the network and open for commissioning.

    CODE is its manual or QR code. With -, it is read from standard input, where other users of
    the machine cannot see it.
    """
    text = sys.stdin.readline(1024) if code == ("-",) else " ".join(code)
    paired = control("matter/pair", code=text, name=name, room=room)
    show_devices("Paired", paired["devices"], as_json)


@matter.command()
@click.argument("name")
@click.argument("kind", required=False)
@click.option("--via", default="wifi", help="wifi (default) or thread.")
@click.option("--room", help="Where it stands. The hub learns a room only at pairing.")
@click.option("--matter-type", metavar="TYPE", help="A Matter device type, in place of KIND.")
@click.option("--model", help="A product from `hubctl catalogue`, in place of KIND.")
@options.state_option
@options.json_option
def unbox(as_json: bool, **entry: str | None) -> None:
    """Bring an emulated device into the house unpaired, and show the code on its label.

    \b
    hubctl matter unbox "Porch light" light --via thread
    """
    device = control("matter/unbox", entry=options.without_unset(**entry))
    report(device, as_json, f"{device['name']} waits to be paired. Code: {device['setupCode']}")


@matter.command()
@click.argument("device")
@click.option("--seconds", type=int, help="How long the window stays open: 180 (default) to 900.")
@options.state_option
@options.json_option
def share(device: str, seconds: int | None, as_json: bool) -> None:
    """Open a device to one other controller, and show the code that lets it in."""
    invitation = control("matter/share", device=device, seconds=seconds)
    if as_json:
        print_json(invitation)
        return
    code = invitation["code"]
    say(f"Open to one other controller for {invitation['seconds']} s.")
    say(f"Code: {code[:4]}-{code[4:7]}-{code[7:]}", f"QR:   {invitation['qr']}")
    for line in _qr_lines(invitation["qr"]):
        # The blocks are the light modules, and not every scanner reads an inverted code.
        click.secho(line, fg="bright_white", bg="black")


@matter.command()
@click.argument("device")
@click.option("--force", is_flag=True, help="Forget it even if it does not answer.")
@options.state_option
@options.json_option
def remove(device: str, force: bool, as_json: bool) -> None:
    """Take a device off the hub's fabric, with every other endpoint of its node."""
    show_devices(
        "Removed", control("matter/remove", device=device, force=force)["devices"], as_json
    )


@matter.command()
@options.state_option
def root() -> None:
    """Print the emulated devices' attestation root, for another controller to trust."""
    say(*control("matter/root")["root"].splitlines())


def show_devices(verb: str, devices: Iterable[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(devices)
    else:
        say(*(f"{verb} {each['name']} ({each['deviceId']})" for each in devices))


def _qr_lines(text: str) -> list[str]:
    from io import StringIO

    import segno

    picture = StringIO()
    segno.make_qr(text).terminal(picture, compact=True)
    return picture.getvalue().splitlines()
