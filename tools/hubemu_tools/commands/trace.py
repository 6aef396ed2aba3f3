import json
import math
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import click

from hubemu.trace_entry import LAYERS, Entry

from .. import options
from ..adapter.jsonrpc import Json
from ..control.client import Control, HubGone
from ..output import note, say
from ..polling import polls

_POLL_SECONDS = 0.1


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Go on until Ctrl-C or the hub stops.")
@click.option("--seconds", type=options.SECONDS, help="Follow for this long, in real time.")
@click.option("--effect", metavar="ID", help="Only what this effect set off. Its end will do.")
@click.option("--device", help="Only what concerns this device.")
@click.option("--layer", type=click.Choice(LAYERS, case_sensitive=False), help="Only this layer.")
@click.option("--since", type=click.IntRange(0), default=0, help="Only after this entry's number.")
@click.option("--last", "-n", type=click.IntRange(0), help="Begin with only this many entries.")
@click.option("--output", "-o", metavar="FILE", help="Write JSON Lines there, and print nothing.")
@options.control_options
def trace(
    follow: bool, seconds: float | None, output: str | None, as_json: bool, **query: Any
) -> None:
    """Show what has happened in every layer, oldest first. --json prints JSON Lines.

    The hub keeps the last 10,000 entries. Where some are gone, a line says how many.
    """
    batches = _batches(query, seconds or (math.inf if follow else 0))
    with ExitStack() as stack:
        file = None
        for batch in batches:
            if output is not None and file is None:
                # Only now, so that a mistake in the command leaves an old file alone.
                file = stack.enter_context(open(output, "w", encoding="utf-8", newline="\n"))
            for line in batch:
                if "dropped" in line:
                    note(f"{line['dropped']} entries after number {line['after']} were dropped.")
            if file is not None:
                file.writelines(json.dumps(line) + "\n" for line in batch)
                file.flush()
            elif as_json:
                say(*(json.dumps(line, ensure_ascii=False) for line in batch))
            else:
                say(*(str(Entry(**line)) for line in batch if "dropped" not in line))


def _batches(query: Json, seconds: float) -> Iterator[list[Json]]:
    # One hub throughout: the next run from the same folder numbers its entries anew.
    control = Control.of_running_hub()
    for number, _ in enumerate(polls(_POLL_SECONDS, seconds)):
        try:
            page = control("trace/entries", **query)
        except HubGone:
            if number == 0:
                raise
            note("The hub has stopped.")
            return
        is_whole = query["last"] is not None and len(page["entries"]) == query["last"]
        gap = {"dropped": page["dropped"], "after": query["since"]}
        yield ([gap] if page["dropped"] and not is_whole else []) + page["entries"]
        query |= {"since": page["cursor"], "last": None}
