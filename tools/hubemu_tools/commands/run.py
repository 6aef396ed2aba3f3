import gc
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import click

from hubemu.errors import HubError
from hubemu.identity import KEY_VARIABLE
from hubemu.lan.listen import DEFAULT_PORT
from hubemu.state_folder import ControlAccess, StateFolder

from .. import options
from ..control.server import serving
from ..cpc.options import baud_option, flow_option
from ..output import note, print_json, say
from ..plugins import plugin_option
from ..saving import SAVE_EVERY_SECONDS, save_until_stopped
from ..stopping import is_asked_to_stop, listen_for_stop
from ..suggestions import suggestions
from ..target import exported_key

if TYPE_CHECKING:
    from hubemu import Hub

MOST_HUBS = 5000

_UNSHARED = {
    "radio": "A radio serves one hub",
    "serial": "A TCP serial port leads to one hub",
    "matter_interface": "Only a single hub goes on a real Matter network",
    "matter_roots": "Only a single hub goes on a real Matter network",
    "matter_attestation": "Only a single hub goes on a real Matter network",
}

_KEY_NOTICE = (
    f"This run's key is the one in {KEY_VARIABLE}. It is not stored, so clients need it too."
)
_FLEET_KEY_NOTICE = f"{KEY_VARIABLE} is not used, since each hub has a key of its own."


@click.command()
@click.argument("home", required=False)
@click.option("--snapshot", metavar="FILE", help="Start from this snapshot, in place of a HOME.")
@options.state_option
@click.option("--temp", is_flag=True, help="Use a temporary state folder, removed at exit.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="'auto' claims a free 127.x.y.z."
)
@click.option("--port", default=DEFAULT_PORT, show_default=True, help="0 takes any free port.")
@click.option(
    "--hubs",
    type=click.IntRange(1, MOST_HUBS),
    metavar="N",
    help="Serve a fleet of N hubs, on ports that count up, with state in DIR/1 to DIR/N.",
)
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
@click.option(
    "--channel",
    "radio_channel",
    type=click.IntRange(11, 26),
    help="The Zigbee channel, if the board is blank. Default: a quiet one.",
)
@click.option("--firmware", metavar="IMAGE|DIR", help="Put this firmware in flash, and boot it.")
@click.option(
    "--serial",
    metavar="tcp://[HOST]:PORT",
    help="Also offer the serial port on TCP, with no authentication. Default HOST: 127.0.0.1.",
)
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
@click.option("--internal-bytes", type=int, help="The size of the internal heap, in bytes.")
@click.option("--psram-bytes", type=int, help="The size of the PSRAM heap, in bytes.")
@click.option(
    "--flash-size",
    "--flash-bytes",
    "flash_bytes",
    type=options.size,
    metavar="SIZE",
    help="The size of the flash: 4MB, 8MB, 16MB (the default) or 32MB.",
)
@click.option(
    "--ezsp-version",
    type=int,
    help="The EZSP version that the radio speaks: 13 (the default), 14, or 16 to 19.",
)
@click.option("--exit-with-stdin", is_flag=True, help="Stop when standard input closes.")
@options.json_option
def run(
    temp: bool,
    hubs: int | None,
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
    if hubs is not None:
        _refuse_unshared(settings)
    if settings["radio"] is not None:
        settings |= {"radio_baud": baud, "radio_rtscts": rtscts}
    elif (baud, rtscts, settings["radio_channel"]) != (None, None, None):
        raise click.UsageError("--baud, --flow and --channel are for the board that --radio names.")
    if hubs is not None:
        _run_fleet(hubs, temp, as_json, settings, listen_for_stop(exit_with_stdin))
        return
    key = exported_key()
    stop_requests = listen_for_stop(exit_with_stdin)
    with ExitStack() as stack:
        state = stack.enter_context(_temporary_folder()) if temp else options.state_path()
        hub = stack.enter_context(_boot(options.without_unset(state=state, key=key, **settings)))
        serial = _open_serial_port(hub)
        access = stack.enter_context(serving(hub, state))
        notices = [] if StateFolder(state).running_at().key_is_stored else [_KEY_NOTICE]
        notices += _boot_problems(hub)
        if hub.radio is not None:
            notices += hub.radio.notices
            hub.radio.on_news.append(_tell_of_radio)
        if as_json:
            for notice in notices:
                note(notice)
            print_json(_whereabouts(hub, state, access, serial))
        else:
            say(
                f"ready: {hub.name} at {hub.host}:{hub.port}, seed {hub.seed},"
                f" serial port {serial or 'none'}, state in {state}",
                *notices,
                "Ctrl-C stops it. In another terminal, try:",
                *suggestions(hub, state, has_mcp=settings["mcp"] != "none"),
            )
        save_until_stopped([hub], stop_requests, SAVE_EVERY_SECONDS)


def _refuse_unshared(settings: dict[str, Any]) -> None:
    for option in click.get_current_context().command.params:
        if option.name in _UNSHARED and settings[option.name] not in (None, ()):
            reason = _UNSHARED[option.name]
            raise click.UsageError(f"{reason}. Give {option.opts[0]} or --hubs, not both.")


def _run_fleet(
    size: int, temp: bool, as_json: bool, settings: dict[str, Any], stop_requests: SimpleQueue[None]
) -> None:
    from ..collector import short_collections
    from ..control.server import serving_all
    from ..fleet import Fleet
    from ..progress import progress_bar

    with ExitStack() as stack:
        state = stack.enter_context(_temporary_folder()) if temp else options.state_path()
        if state == options.default_state_path():
            state = state.with_name("fleet")
        fleet = stack.enter_context(Fleet(state, size, options.without_unset(**settings)))
        with progress_bar("Booting", size) as show_progress:
            for number in fleet.boot():
                if is_asked_to_stop(stop_requests, 0):
                    return
                show_progress(number)
        hubs = list(fleet.hubs.values())
        serials = [_open_serial_port(hub) if fleet.has_serial_ports else None for hub in hubs]
        accesses = stack.enter_context(serving_all(fleet.hubs))
        notices = [_FLEET_KEY_NOTICE] if os.environ.get(KEY_VARIABLE) else []
        for number, hub in enumerate(hubs, 1):
            notices += [f"Hub {number}: {line}" for line in _boot_problems(hub)]
        if as_json:
            for notice in notices:
                note(notice)
            members = zip(fleet.hubs.items(), accesses, serials, strict=True)
            listed = [
                {"name": hub.name} | _whereabouts(hub, folder, access, serial)
                for (folder, hub), access, serial in members
            ]
            print_json({"state": str(state), "hubs": listed})
        else:
            ends = dict.fromkeys(f"{hub.host}:{hub.port}" for hub in (hubs[0], hubs[-1]))
            say(
                f"ready: {size} {'hub' if size == 1 else 'hubs'} at {' ... '.join(ends)},"
                f" state in {state}",
                *notices,
                "Ctrl-C stops them. Each has a numbered folder. In another terminal, try:",
                *suggestions(hubs[-1], state / str(size), has_mcp=settings["mcp"] != "none"),
            )
        with short_collections():
            save_until_stopped(hubs, stop_requests, SAVE_EVERY_SECONDS)


def _whereabouts(
    hub: "Hub", state: Path, access: ControlAccess, serial: str | None
) -> dict[str, Any]:
    address = {"host": hub.host, "port": hub.port, "state": str(state), "url": access.url}
    return address | options.without_unset(serial=serial)


def _boot_problems(hub: "Hub") -> list[str]:
    signs = ("No bootable app", "is not paired")
    return [line for line in hub.console.lines if any(sign in line for sign in signs)]


def _tell_of_radio(line: str) -> None:
    with suppress(OSError):  # Nobody is reading, which is no failure of the hub.
        note(line)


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
