import os
import shlex
import threading
from queue import SimpleQueue
from typing import Any

import click

from hubemu.serial_port.address import parse_tcp
from hubemu.served_radio import IMAGE_NAMES, ServedRadio
from hubemu_cpc import KEY_SIZE

from ... import options
from ...cpc import radio_console
from ...output import print_json, say
from ...saving import SAVE_EVERY_SECONDS, save_until_stopped
from ...stopping import listen_for_stop


@click.command()
@click.argument("home", required=False)
@click.option("--serial", metavar="tcp://[HOST]:PORT", help="Listen on TCP, in place of a pty.")
@click.option("--link", metavar="PATH", help="Give the pty this lasting name.")
@click.option(
    "--image",
    type=click.Choice(IMAGE_NAMES),
    help="Which endpoints it offers. Default: hub, with Zigbee, Thread and Bluetooth.",
)
@click.option("--protocol", type=int, help="The CPC protocol, 5 or 6. Default: 6.")
@click.option("--ezsp-version", type=int, help="The EZSP version that it speaks.")
@click.option("--app-version", metavar="TEXT", help="The version that its application reports.")
@click.option("--baud", "bitrate", type=int, help="Its baud rate. Default: 115200.")
@click.option(
    "--flow",
    type=click.Choice(["rtscts", "none"]),
    default="rtscts",
    help="The flow control that it reports. Default: rtscts.",
)
@click.option("--rx-capability", type=int, help="The longest message that it takes, in bytes.")
@click.option(
    "--security",
    type=click.Choice(["unbound", "bound"]),
    help="Encrypt the link. Without --key-file, `bound` is to a key that no host has.",
)
@click.option("--key-file", metavar="FILE", help="Be bound to the key in this file.")
@click.option("--allow-unbind", is_flag=True, help="Let a host undo the binding.")
@click.option(
    "--state",
    metavar="DIR",
    help="Keep its binding, network, image and devices in this folder. Default: keep nothing.",
)
@click.option(
    "--fault",
    "faults",
    metavar="'NAME [ARGS]'",
    multiple=True,
    help="Start with this fault, worded as for `hubctl fault`. May be repeated.",
)
@click.option("--seed", type=int, help="Make the faults' random choices repeatable.")
@click.option("--exit-with-stdin", is_flag=True, help="Stop when standard input closes.")
@options.json_option
def serve(
    flow: str,
    security: str | None,
    key_file: str | None,
    faults: tuple[str, ...],
    exit_with_stdin: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Offer the emulated radio and the devices of HOME to any CPC host, until stopped.

    The devices are new, and join when a host permits it. Type `help` while it runs, for the
    commands that change them and stage faults.

    \b
    hubctl cpc serve --link /tmp/mg24
    hubctl cpc serve home.yaml --serial tcp://:0 --image zigbee --fault 'bad-crc share=0.1'
    """
    if settings["state"] == "":
        raise click.BadParameter("it names no folder.", param_hint="--state")
    if settings["state"] is None and options.state_was_given():
        settings["state"] = options.state_path()
    settings |= {"flow_control": flow == "rtscts", "security": security is not None}
    settings["binding_key"] = _binding_key(security, key_file)
    stop_requests = listen_for_stop(exit_with_stdin=False)
    radio_console.allow_background()
    with ServedRadio(**options.without_unset(**settings)) as radio:
        console = radio_console.Console(radio, as_json)
        for fault in faults:
            console.fault(radio_console.split(fault), is_quiet=True)
        _say_ready(radio, settings, as_json)
        typing = (console, stop_requests if exit_with_stdin else SimpleQueue())
        threading.Thread(target=_obey_input, args=typing, daemon=True).start()
        save_until_stopped([radio], stop_requests, SAVE_EVERY_SECONDS)


def _binding_key(security: str | None, key_file: str | None) -> bytes | None:
    if key_file is None:
        return os.urandom(KEY_SIZE) if security == "bound" else None
    if security == "unbound":
        raise click.UsageError("Give --security unbound or --key-file, not both.")
    from hubemu.binding_keys import read_key_file

    return read_key_file(key_file)


def _say_ready(radio: ServedRadio, settings: dict[str, Any], as_json: bool) -> None:
    if as_json:
        ready: dict[str, Any] = {"serial": radio.port, "endpoints": radio.endpoints}
        if settings["serial"] is not None:
            ready["host"], ready["port"] = parse_tcp(radio.port)
        if settings["state"] is not None:
            ready["state"] = os.path.abspath(os.path.expanduser(settings["state"]))
        print_json(ready)
    else:
        count = len(radio.devices)
        say(
            f"ready: an emulated MG24 at {radio.port}, endpoints"
            f" {', '.join(map(str, radio.endpoints))}, {count} device{'' if count == 1 else 's'}",
            "Type `help` for commands. Ctrl-C stops it. In another terminal, try:",
            f"  hubctl cpc probe {shlex.quote(radio.port)}",
        )


def _obey_input(console: radio_console.Console, on_end: SimpleQueue[None]) -> None:
    try:
        for line in radio_console.typed_lines():
            console.obey(line)
    finally:
        on_end.put(None)
