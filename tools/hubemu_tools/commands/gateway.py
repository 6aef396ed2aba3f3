import os
import re
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from functools import wraps
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from hubemu.errors import HubError, ToolError
from hubemu.lan.listen import listen
from hubemu.spelling import choose

from .. import options
from ..adapter.jsonrpc import NOT_JSON, decode
from ..gateway.files import DEFAULT_AUTH, Files
from ..gateway.first_setup import KEYS_FILE, write_first_setup
from ..gateway.keyring import SAFE_KEY_LENGTH, Keyring, read_keyring
from ..output import note, print_json, report, say
from ..stopping import listen_for_stop
from ..target import choose_target

_FILE_HELP = {
    "auth": f"The keys and roles. Default: {DEFAULT_AUTH}.",
    "settings": "Default: settings.yaml beside the auth file.",
    "rules": "A folder of rule files. Default: rules, beside the auth file.",
    "data": "The folder of the database and audit log. Default: gateway-data, beside it too.",
}


def _file_options(command: Callable[..., None]) -> Callable[..., None]:
    """They work before and after a subcommand's name, and reach the command as `files`."""

    @wraps(command)
    def with_files(**arguments: Any) -> None:
        given = click.get_current_context().meta.setdefault(__name__, {})
        given |= options.without_unset(**{name: arguments.pop(name) for name in _FILE_HELP})
        command(files=Files.beside(given.get("auth", DEFAULT_AUTH))._replace(**given), **arguments)

    for name, text in reversed(_FILE_HELP.items()):
        is_folder = name in ("rules", "data")
        must_exist = name in ("settings", "rules")
        kind = click.Path(must_exist, not is_folder, is_folder, path_type=Path)
        with_files = click.option(f"--{name}", type=kind, help=text)(with_files)
    return with_files


def _address(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[?(.*?)\]?:)?([0-9]{1,5})", text)
    if match is None:
        raise click.BadParameter(f"{text!r} is not a PORT or HOST:PORT.")
    return match[1] or "127.0.0.1", int(match[2])


@click.group(invoke_without_command=True)
@_file_options
@click.option(
    "--listen",
    "address",
    type=_address,
    default="127.0.0.1:8000",
    show_default=True,
    metavar="[HOST:]PORT",
    help="Where the gateway serves. Port 0 takes any free one.",
)
@options.state_option
@click.option("--host", help="Reach this hub instead, with the key in $ALYT_LAN_NOISE_KEY.")
@click.option("--port", type=click.IntRange(0, 65535), help="That hub's port. Default: 6053.")
@click.option("--exit-with-stdin", is_flag=True, help="Stop when standard input closes.")
@options.json_option
def gateway(
    files: Files,
    address: tuple[str, int],
    host: str | None,
    port: int | None,
    exit_with_stdin: bool,
    as_json: bool,
) -> None:
    """Serve a hub's tools and a rule engine as MCP over HTTP, behind keys and roles.

    --state, --host and --port say where the hub is. `hubctl gateway init` writes a first set-up.
    """
    if not options.runs_alone(as_json):
        return
    _require_extra()
    keyring = read_keyring(files.auth, os.environ)
    from ..adapter.links import LanLink
    from ..gateway.gateway import open_gateway
    from ..gateway.hub_line import TIMEOUT_SECONDS
    from ..gateway.server import reachable_host, serving

    if port is not None and host is None:
        raise click.UsageError(
            "--port is the hub's, so give --host too. --listen is the gateway's."
        )
    target = choose_target(host, port)
    stop_requests = listen_for_stop(exit_with_stdin)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(*address))
        host, port = listener.getsockname()[:2]
        notices = _cautions(keyring, str(host))
        opened = stack.enter_context(
            open_gateway(files, lambda: LanLink(target, timeout=TIMEOUT_SECONDS))
        )
        stack.enter_context(
            serving(opened, keyring, listener, files.data, lambda: stop_requests.put(None))
        )
        for notice in (*notices, *opened.notices):
            note(notice)
        near = reachable_host(listener)
        site = f"http://[{near}]:{port}" if ":" in near else f"http://{near}:{port}"
        report(
            {"host": host, "port": port, "url": f"{site}/mcp", "data": str(files.data.absolute())},
            as_json,
            f"ready: MCP at {site}/mcp, data and audit log in {files.data}",
            f"Keys: {len(keyring.callers)}. Rules: {len(opened.engine.rules)}."
            f" Timezone: {opened.settings.timezone.key}.",
            f"The read-only page is {site}/, with a key as its password. Ctrl-C stops it.",
        )
        stop_requests.get()


@gateway.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), required=False)
@options.json_option
def init(folder: Path | None, as_json: bool) -> None:
    """Write a first set-up, with one read-only key, into FOLDER (default: config)."""
    folder = folder or DEFAULT_AUTH.parent
    written = [str(path) for path in write_first_setup(folder)]
    keys, auth = (shlex.quote(str(folder / name)) for name in (KEYS_FILE, "auth.yaml"))
    report(
        {"written": written},
        as_json,
        f"Wrote {', '.join(written)}.",
        f"The key is in {keys}, which only you can read. With a hub running, go on with:",
        f"  . {keys if '/' in keys else './' + keys}",
        f"  hubctl gateway --auth {auth}",
    )


@gateway.command()
@_file_options
@options.json_option
def check(files: Files, as_json: bool) -> None:
    """Read the auth, settings and rule files without a hub, and show what they mean."""
    from ..gateway.rules.bundle import read_rule_files
    from ..gateway.settings import read_settings

    _require_extra()
    keys = {each.name: sorted(each.tokens) for each in read_keyring(files.auth, os.environ).callers}
    settings, rules = read_settings(files.settings), read_rule_files(files.rule_files())
    shown = settings._asdict() | {"timezone": settings.timezone.key}
    report(
        {"keys": keys, "settings": shown, "rules": list(rules.values())},
        as_json,
        *(f"key {name}: {', '.join(tokens)}" for name, tokens in keys.items()),
        f"voice allow-list: {', '.join(settings.gemini_tools) or 'no tools'}",
        f"timezone: {shown['timezone']}",
        *(f"rule {bundle['name']}: {path}" for path, bundle in rules.items()),
    )


@gateway.command()
@click.argument("tool", required=False)
@click.argument("arguments", metavar="[JSON]", default="{}")
@_file_options
@options.json_option
def voice(tool: str | None, arguments: str, files: Files, as_json: bool) -> None:
    """Print the running gateway's Gemini function declarations, or call TOOL as the voice."""
    from ..gateway.voice_client import VoiceClient

    client, indent = VoiceClient(files.data), None if as_json else 2
    if tool is None:
        print_json({"functionDeclarations": client.declarations()}, indent)
        return
    try:
        parsed = decode(arguments)
    except NOT_JSON:
        raise click.UsageError("The arguments are not JSON.") from None
    reply = client.call(tool, parsed)
    print_json(reply, indent)
    if "error" in reply["response"]:
        raise ToolError({"error": "refused"} | reply["response"]["error"])


@gateway.command("remove-rule")
@click.argument("name")
@_file_options
def remove_rule(name: str, files: Files) -> None:
    """Delete an imported rule, while the gateway is stopped."""
    from ..gateway.gateway import DATABASE, open_store
    from ..gateway.storage.records import Rule

    if not (files.data / DATABASE).exists():
        raise HubError(f"No gateway has its data in {files.data}.")
    with open_store(files.data) as store, store.transaction():
        rules = {rule.name: rule for rule in store.newest(Rule)}
        rule = rules[choose("rule", name, rules)]
        if rule.from_file:
            raise HubError(f"{rule.name} comes from {rule.author}. Remove that file.")
        store.delete_rule(rule.id)
    say(f"Removed {rule.name}.")


def _require_extra() -> None:
    if not all(map(find_spec, ("mcp", "mcp_types", "tzlocal"))):
        raise HubError("The gateway needs the official MCP SDK: pip install 'hubemu[gateway]'")


def _cautions(keyring: Keyring, host: str) -> list[str]:
    from ..gateway.admission import is_loopback

    weak = f"The key of {', '.join(keyring.short_keys)} has under {SAFE_KEY_LENGTH} characters"
    if is_loopback(host):
        return [f"{weak}, and is easy to guess."] if keyring.short_keys else []
    if keyring.short_keys:
        raise HubError(f"{weak}, which is too few beyond loopback.")
    return ["Keys cross the network as plain HTTP. Use a VPN, or a proxy with TLS."]
