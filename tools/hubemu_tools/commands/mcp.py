import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from hubemu.errors import HubError
from hubemu.identity import KEY_VARIABLE

from .. import options
from ..adapter.client_setup import CLIENTS, setup_text
from ..adapter.links import EmbeddedLink, LanLink, Link
from ..adapter.relay import Relay
from ..adapter.stdio import serve
from ..adapter.translator import Translator
from ..output import note, say
from ..plugins import given_plugins, plugin_option
from ..target import choose_target

_RECONNECT_SECONDS = 3.0


@click.command()
@click.argument("home", required=False)
@options.hub_options
@click.option("--embedded", is_flag=True, help="Boot a temporary hub in this process.")
@options.seed_option
@options.clock_option
@plugin_option
@click.option("--raw", is_flag=True, help="Change nothing in transit.")
@click.option(
    "--config",
    "client",
    type=click.Choice(list(CLIENTS)),
    help="Print this client's set-up for the other options, and exit.",
)
def mcp(
    host: str | None,
    port: int | None,
    embedded: bool,
    raw: bool,
    client: str | None,
    **hub_settings: Any,
) -> None:
    """Serve a hub's MCP tools on standard input and output.

    HOME, --seed and --clock describe the hub that --embedded boots.
    """
    settings = options.without_unset(**hub_settings)
    address = options.without_unset(host=host, port=port)
    if embedded and address:
        raise click.UsageError("--embedded boots its own hub, so it takes no --host or --port.")
    if settings and not embedded:
        raise click.UsageError("HOME, --seed and --clock need --embedded.")
    if given_plugins() and not embedded:
        raise click.UsageError("--plugin needs --embedded, or else belongs to hubctl run.")
    if client is not None:
        _print_setup(client, embedded, raw, settings | address)
        return
    with ExitStack() as stack:
        if embedded:
            link = _embedded_link(stack, settings)
        else:
            target = choose_target(host, port)
            link = stack.enter_context(closing(LanLink(target, _RECONNECT_SECONDS)))
        serve(Relay(link) if raw else Translator(link), sys.stdin.buffer, sys.stdout.buffer)


def _embedded_link(stack: ExitStack, settings: dict[str, Any]) -> Link:
    from hubemu import Hub

    from ..control.embedded import serving_embedded

    hub = Hub(**settings)
    link = stack.enter_context(closing(EmbeddedLink(hub)))
    try:
        stack.enter_context(serving_embedded(hub, options.state_path()))
    except HubError as error:
        note(f"This hub has no dashboard. {error}")
    return link


def _print_setup(client: str, embedded: bool, raw: bool, given: dict[str, Any]) -> None:
    # Clients start servers in any folder, and -P keeps that folder's modules out.
    args = ["-P", "-m", "hubemu_tools", "mcp", *(["--raw"] if raw else [])]
    if embedded:
        args.append("--embedded")
    elif not given:
        given = {"state": options.state_path()}
    if "home" in given:
        home = Path(given.pop("home")).expanduser().absolute()
        if not home.is_file():
            raise HubError(f"There is no home file {home}.")
        args.append(str(home))
    for name, value in given.items():
        args += [f"--{name}", str(value)]
    for plugin in given_plugins():
        args += ["--plugin", plugin]
    say(*setup_text(client, sys.executable, args).split("\n"))
    note(f"Add this to {CLIENTS[client].where}.")
    if "host" in given or "port" in given:
        note(f"The client must also give the server the hub's key, in {KEY_VARIABLE}.")
