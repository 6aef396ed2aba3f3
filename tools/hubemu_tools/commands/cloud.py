import shlex
from contextlib import closing
from uuid import UUID, uuid4

import click

from hubemu.errors import HubError
from hubemu.state_folder import StateFolder

from .. import options
from ..cloud.access import SCOPES, mint
from ..output import report
from ..stopping import listen_for_stop


@click.group(invoke_without_command=True, subcommand_metavar="[token]")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: a free one.")
@click.option("--exit-with-stdin", is_flag=True, help="Stop when standard input closes.")
@options.control_options
def cloud(port: int, exit_with_stdin: bool, as_json: bool) -> None:
    """Stand in for the vendor's HTTP API on 127.0.0.1, beside the running hub.

    `hubctl env` then exports its URL, the owner's token, and the IDs that calls need.
    """
    if not options.runs_alone(as_json):
        return
    from ..cloud.hub_line import HubLine
    from ..cloud.server import Cloud

    folder = StateFolder(options.state_path())
    stop = listen_for_stop(exit_with_stdin)
    with (
        closing(HubLine(folder.path)) as line,
        Cloud(line, port) as server,
        folder.serving_cloud(server.access),
    ):
        state = f" --state {shlex.quote(str(folder.path))}" if options.state_was_given() else ""
        report(
            {
                "host": "127.0.0.1",
                "port": server.port,
                "state": str(folder.path),
                "url": server.url,
            },
            as_json,
            f"ready: a stand-in for the vendor's API at {server.url}, beside {folder.path}",
            "Ctrl-C stops it. In another terminal, try:",
            f'  eval "$(hubctl env{state})"',
            '  echo "Authorization: Bearer $HUBEMU_CLOUD_TOKEN" |'
            ' curl -H @- "$HUBEMU_CLOUD_URL/v1/devices?tenantId=$HUBEMU_TENANT_ID"',
        )
        stop.get()


@cloud.command()
@click.option("--unrelated", is_flag=True, help="A member of some other tenant.")
@click.option("--tenant", type=click.UUID, help="A member of this tenant.")
@click.option("--property", "property_id", type=click.UUID, help="A member of only this property.")
@click.option("--narrowed", is_flag=True, help="A member of a part of the home, as a guest is.")
@click.option("--scope", multiple=True, help=f"Only these of {', '.join(SCOPES)}.")
@options.control_options
def token(
    unrelated: bool,
    tenant: UUID | None,
    property_id: UUID | None,
    narrowed: bool,
    scope: tuple[str, ...],
    as_json: bool,
) -> None:
    """Print a token with less than the owner's rights, to test how your code takes a refusal."""
    if not (unrelated or tenant or property_id or narrowed or scope):
        raise click.UsageError("Say what it lacks. The owner's token comes from `hubctl env`.")
    folder = StateFolder(options.state_path())
    if (access := folder.cloud_access()) is None:
        raise HubError(f"No cloud is running beside {folder.path}. Start one with `hubctl cloud`.")
    tenant = tenant or (uuid4() if unrelated else None)
    minted = mint(access.secret, tenant, property_id, narrowed, scope or None)
    report({"token": minted}, as_json, minted)
