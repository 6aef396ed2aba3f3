"""`hubctl`: the table of commands, and how each kind of failure ends the process."""

import io
import os
import sys
from typing import Any, NoReturn

import click

from hubemu import HubError, ToolError, __version__

from . import interrupts
from .lazy_group import LazyGroup
from .options import state_option
from .output import note

COMMANDS = {
    "run": ("commands.run", "Boot an emulated hub and serve its LAN API."),
    "env": ("commands.env", "Print shell exports for the running hub's address and key."),
    "mcp": ("commands.mcp", "Connect an MCP client to a hub, over stdio."),
    "devices": ("commands.devices", "List the devices and what the hub last heard from them."),
    "act": ("commands.act", "Operate a device."),
    "watch": ("commands.watch", "Print changes as the hub hears of them."),
    "call": ("commands.call", "Call one of the hub's MCP tools."),
    "discover": ("commands.discover", "Find hubs on the network, by mDNS."),
    "matter": ("commands.matter", "Add, share and remove Matter devices."),
    "zigbee": ("commands.zigbee", "Pair and remove Zigbee devices."),
    "ble": ("commands.ble", "Find, add and remove real Bluetooth sensors."),
    "check": ("commands.check", "Test any hub, a real one too, against the vendor's rules."),
    "world": ("commands.world", "See and change the emulated house."),
    "fault": ("commands.fault", "Stage and end faults."),
    "clock": ("commands.clock", "Show, stop and move the hub's time."),
    "reboot": ("commands.reboot", "Restart the emulated hub."),
    "snapshot": ("commands.snapshot", "Save and restore the hub and its house."),
    "trace": ("commands.trace", "Show or follow what happens in every layer."),
    "scenario": ("commands.scenario", "Run scenario files, perhaps around your own agent."),
    "catalogue": ("commands.catalogue", "Search real products that a home file can name."),
    "clone": ("commands.clone", "Copy a real device from Home Assistant's diagnostics."),
    "cpc": ("commands.cpc", "Work with an MG24 radio, real or emulated, over CPC."),
    "build": ("commands.build", "Make a signed firmware image from a folder."),
    "flash": ("commands.flash", "Write firmware to the emulated hub, over its serial port."),
    "ota": ("commands.ota", "Update the emulated hub's firmware over the LAN API."),
    "monitor": ("commands.monitor", "Show the emulated hub's console."),
    "reset": ("commands.reset", "Reset the emulated hub, over its serial port."),
    "erase-flash": ("commands.erase_flash", "Erase all of the emulated hub's flash."),
    "read-flash": ("commands.read_flash", "Copy the emulated hub's flash to a file."),
    "image-info": ("commands.image_info", "Describe and check a firmware image."),
    "nvs": ("commands.nvs", "Show what the firmware has stored, with secrets masked."),
    "trust": ("commands.trust", "Choose whose firmware images may run on this computer."),
    "cloud": ("commands.cloud", "Stand in for the vendor's HTTP API, beside the running hub."),
    "dashboard": ("commands.dashboard", "Open the running hub's live page in a browser."),
    "gateway": ("commands.gateway", "Serve MCP over HTTP, with permissions and rules."),
    "contract": ("commands.contract", "Export the tool contract as JSON."),
    "paths": ("commands.paths", "Export the capabilities and their device paths as JSON."),
    "openapi": ("commands.openapi", "Export the control API's description as JSON."),
    "completion": ("commands.completion", "Print the script for a shell's Tab completion."),
    "bench": ("bench.command", "Measure the emulator beside its peers."),
}

FAILED = 1
OUTCOME_UNKNOWN = 3
BROKEN_PIPE = 141


class Hubctl(LazyGroup):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(interrupts.exit_status())
        except BrokenPipeError:
            _discard_output()
            ctx.exit(BROKEN_PIPE)


@click.group(
    cls=Hubctl,
    table=COMMANDS,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@state_option
@click.version_option(__version__, message="hubctl %(version)s")
@click.pass_context
def hubctl(ctx: click.Context) -> None:
    """Run an emulated ALYT hub, and talk to it or to a real one."""
    interrupts.begin_command()
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())


def main() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    if "_HUBCTL_COMPLETE" in os.environ:
        from .completion import equip

        equip(hubctl)
    try:
        status = hubctl.main(prog_name="hubctl", standalone_mode=False)
    except click.Abort:
        status = interrupts.exit_status()
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except HubError as error:
        is_unknown = isinstance(error, ToolError) and error.code == "outcome_unknown"
        _fail(str(error), OUTCOME_UNKNOWN if is_unknown else FAILED)
    except OSError as error:
        _discard_output()
        _fail(str(error), FAILED)
    sys.exit(status)


def _fail(message: str, status: int) -> NoReturn:
    note(" ".join(line.strip() for line in message.splitlines()))
    sys.exit(status)


def _discard_output() -> None:
    """Else Python tries the failed write again at exit, and complains."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
