import os

import click

from hubemu.errors import HubError, ToolError
from hubemu.spelling import choose

from .. import options
from ..adapter.catalogue import portable_name
from ..adapter.jsonrpc import NOT_JSON, Json, decode
from ..output import print_json
from ..refusals import with_effect_ids
from ..remote_hub import RemoteHub
from ..target import choose_target


@click.command()
@click.argument("tool")
@click.argument("arguments", metavar="[JSON]", default="{}")
@options.hub_options
@options.json_option
def call(tool: str, arguments: str, host: str | None, port: int | None, as_json: bool) -> None:
    """Call TOOL, such as alyt.read or alyt_read, and print its result.

    JSON holds the arguments. An action, or a Matter write or invoke, is given a missing effectId.
    No call is ever retried. With --json the result takes one line, and a refusal is printed too.
    """
    parsed = _parse_arguments(arguments)
    with RemoteHub(choose_target(host, port), any_schema=True) as hub:
        names = hub.tool_names()
        if tool not in map(portable_name, names):
            tool = choose("tool", tool, names)
        try:
            result = hub.call(tool, parsed)
        except ToolError as refusal:
            if as_json:
                print_json(refusal.details)
            raise with_effect_ids(refusal.details) from None
    print_json(result, indent=None if as_json else 2)
    _fail_if_partly_refused(result)


def _parse_arguments(text: str) -> Json:
    try:
        arguments = decode(os.fsencode(text))
    except NOT_JSON as error:
        raise click.UsageError(f"The arguments are not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise click.UsageError("The arguments must be a JSON object.")
    return arguments


def _fail_if_partly_refused(result: Json) -> None:
    items = result.get("results")
    if isinstance(items, list):
        refused = sum(isinstance(each, dict) and each.get("status") == "refused" for each in items)
        if refused:
            raise HubError(f"The hub refused {refused} of {len(items)} actions.")
