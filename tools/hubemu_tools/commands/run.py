import gc
import shlex
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty
from typing import TYPE_CHECKING, Any

import click

from hubemu.errors import HubError
from hubemu.identity import KEY_VARIABLE
from hubemu.lan.listen import DEFAULT_PORT
from hubemu.state_folder import StateFolder

from .. import options
from ..control.server import serving
from ..cpc.options import baud_option, flow_option
from ..output import note, print_json, printable, say
from ..plugins import plugin_option
from ..stopping import listen_for_stop
from ..target import exported_key

if TYPE_CHECKING:
    from hubemu import Hub

SAVE_EVERY_SECONDS = 30

_KEY_NOTICE = (
    f"This run's key is the one in {KEY_VARIABLE}. It is not stored, so clients need it too."
)


@click.command()
@click.argument("home", required=False)
@click.option("--snapshot", metavar="FILE", help="Start from this snapshot, in place of a HOME.")
@options.state_option
@click.option("--temp", is_flag=True, help="Use a temporary state folder, removed at exit.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="'auto' claims a free 127.x.y.z."
)
@click.option("--port", default=DEFAULT_PORT, show_default=True, help="0 takes any free port.")
@click.option("--advertise", metavar="ADDR", help="Announce the hub by mDNS at this address.")
@click.option(
    "--matter-interface",
    metavar="NAME",
    help="Also speak Matter by UDP and mDNS on this network interface.",
)
@click.option(
    "--matter-root",
    "matter_roots",
    metavar="PATH",
    multiple=True,
    help="Also trust this attestation root, or a folder of them. May be repeated.",
)
@click.option(
    "--matter-attestation",
    metavar="DIR",
    help="Give the emulated devices the certificates and declaration in this folder.",
)
@click.option("--radio", metavar="PORT", help="Use the MG24 board on this port, not the model.")
@baud_option
@flow_option
@click.option("--firmware", metavar="IMAGE|DIR", help="Put this firmware in flash, and boot it.")
@click.option("--serial", metavar="tcp://[HOST]:PORT", help="Also offer the serial port on TCP.")
@plugin_option
@options.seed_option
@options.clock_option
@click.option(
    "--mcp",
    type=click.Choice(["current", "legacy", "none"]),
    help="Act as an older firmware, with only legacy MCP or with none.",
)
@click.option("--boot-ms", type=int, help="Where the 32-bit millisecond counter starts.")
@click.option("--ledger-size", type=int, help="How many live effect IDs the hub can hold.")
@click.option("--internal-bytes", type=int, help="The size of the internal heap.")
@click.option("--psram-bytes", type=int, help="The size of the PSRAM heap.")
@click.option(
    "--flash-size",
    "--flash-bytes",
    "flash_bytes",
    type=options.size,
    metavar="SIZE",
    help="The size of the flash: 4MB, 8MB, 16MB (the default) or 32MB.",
)
@click.option("--ezsp-version", type=int, help="The EZSP version that the radio speaks.")
@click.option("--exit-with-stdin", is_flag=True, help="Stop when standard input closes.")
@options.json_option
def run(
    temp: bool,
    exit_with_stdin: bool,
    as_json: bool,
    baud: int | None,
    rtscts: bool | None,
    **settings: Any,
) -> None:
    """Boot an emulated hub and serve its LAN API until stopped.

    HOME is a home file. Without it the hub keeps the home it had last time, or gets the demo home.
    With --radio it starts with no emulated devices.
    """
    if temp and options.state_was_given():
        raise click.UsageError("Give --temp or --state, not both.")
    if settings["home"] is not None and settings["snapshot"] is not None:
        raise click.UsageError("A snapshot holds its own home. Give HOME or --snapshot, not both.")
    notices: list[str] = []
    if settings["radio"] is not None:
        from ..cpc.search import find_cpc

        found = find_cpc(settings["radio"], baud, rtscts)
        settings |= {"radio_baud": found.baud, "radio_rtscts": found.rtscts}
        notices += found.warnings
    elif baud is not None or rtscts is not None:
        raise click.UsageError("--baud and --flow are for the port that --radio names.")
    key = exported_key()
    stop_requests = listen_for_stop(exit_with_stdin)
    with ExitStack() as stack:
        state = stack.enter_context(_temporary_folder()) if temp else options.state_path()
        hub = stack.enter_context(_boot(options.without_unset(state=state, key=key, **settings)))
        serial = _open_serial_port(hub)
        access = stack.enter_context(serving(hub, state))
        notices += [] if StateFolder(state).running_at().key_is_stored else [_KEY_NOTICE]
        notices += _boot_problems(hub)
        if hub.radio is not None:
            notices += hub.radio.notices
            hub.radio.on_news.append(_tell_of_radio)
        if as_json:
            for notice in notices:
                note(notice)
            address = {"host": hub.host, "port": hub.port, "state": str(state), "url": access.url}
            print_json(address | options.without_unset(serial=serial))
        else:
            say(
                f"ready: {hub.name} at {hub.host}:{hub.port}, seed {hub.seed},"
                f" serial port {serial or 'none'}, state in {state}",
                *notices,
                "Ctrl-C stops it. In another terminal, try:",
                *_suggestions(hub, state, has_mcp=settings["mcp"] != "none"),
            )
        while True:
            try:
                stop_requests.get(timeout=SAVE_EVERY_SECONDS)
                return
            except Empty:
                _save(hub)


def _boot_problems(hub: "Hub") -> list[str]:
    signs = ("No bootable app", "is not paired")
    return [line for line in hub.console.lines if any(sign in line for sign in signs)]


def _tell_of_radio(line: str) -> None:
    with suppress(OSError):  # Nobody is reading, which is no failure of the hub.
        note(line)


def _save(hub: "Hub") -> None:
    try:
        hub.save()
    except HubError as error:
        note(f"The state was not saved. {error}")


def _boot(settings: dict[str, Any]) -> "Hub":
    # Start-up makes many objects and next to no garbage.
    gc.disable()
    try:
        from hubemu import Hub

        return Hub(**settings)
    finally:
        gc.freeze()
        gc.enable()


def _open_serial_port(hub: "Hub") -> str | None:
    """A hub is of use without one, as where there are no ptys."""
    try:
        return hub.serial_port.name
    except HubError as error:
        note(f"The hub has no serial port. {error}")
        return None


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="hubemu-") as folder:
        yield Path(folder)


def _suggestions(hub: "Hub", state: Path, has_mcp: bool) -> list[str]:
    commands = [["env"]]
    if has_mcp:
        commands = [["devices"], *_example_action(hub), ["mcp", "--config", "claude-desktop"]]
    if hub.radio is not None and hub.zigbee.network is not None:
        commands.insert(0, ["zigbee", "permit-join"])
    is_found = state == options.default_state_path() == options.state_path()
    program = _own_command() + ([] if is_found else ["--state", str(state)])
    return ["  " + shlex.join(program + command) for command in commands]


def _example_action(hub: "Hub") -> list[list[str]]:
    for device in hub.devices:
        if "light" in device.state and (hub.radio is None or device.via == "wifi"):
            is_typable = printable(device.name) == device.name and not device.name.startswith("-")
            return [["act", device.name if is_typable else device.id, "light.power=on"]]
    return []


def _own_command() -> list[str]:
    from shutil import which

    script = Path(sys.argv[0]).absolute()
    if script.stem != "hubctl":
        return [sys.executable, "-m", "hubemu_tools"]
    return ["hubctl" if which("hubctl") == str(script) else str(script)]
