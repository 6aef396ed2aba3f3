import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from hubemu import HubError
from hubemu.catalogue import PROTOCOLS, CatalogueError, store

from .. import options
from ..catalogue import display
from ..output import note, print_json, print_table, printable, report

LEDGER = "https://on.dcl.csa-iot.org"

_protocol_option = click.option(
    "--protocol", type=click.Choice(PROTOCOLS, case_sensitive=False), help="Only this protocol."
)


@click.group(invoke_without_command=True)
@options.json_option
@click.pass_context
def catalogue(ctx: click.Context, as_json: bool) -> None:
    """Search real products, which a home file can name with `model:`. By itself, show counts."""
    if options.runs_alone(as_json):
        ctx.invoke(stats, as_json=as_json)


@catalogue.command()
@click.argument("words", nargs=-1)
@_protocol_option
@click.option("--brand", help="Only this brand.")
@click.option("--capability", help="Only models with this capability, such as cover.")
@click.option("--limit", type=click.IntRange(0), default=20, help="Default: 20. 0 lists all.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many.")
@options.json_option
def search(
    words: tuple[str, ...], limit: int, offset: int, as_json: bool, **filters: str | None
) -> None:
    """List the models that have all WORDS, in any case, spacing or accents."""
    text, known = " ".join(words), store.catalogue()
    total, models = known.search(text, limit=limit or None, offset=offset, **filters)
    if as_json:
        print_json({"total": total, "models": [display.model_json(model) for model in models]})
    elif not total:
        is_narrowed = filters["brand"] or filters["capability"]
        advice = "Try fewer options." if is_narrowed else known.advice(text, filters["protocol"])
        note(f"No model matches. {advice}")
    else:
        rows = (
            (each.name, each.description, ", ".join(each.protocols), ", ".join(each.capabilities))
            for each in models
        )
        print_table(("Model", "Product", "Protocol", "Capabilities"), rows)
        if len(models) < total:
            note(f"{len(models):,} of {total:,} shown. Add a word, or give --limit 0.")


@catalogue.command()
@click.argument("name", nargs=-1, required=True)
@_protocol_option
@options.json_option
def show(name: tuple[str, ...], protocol: str | None, as_json: bool) -> None:
    """Describe one model. NAME is a brand and model, or Matter IDs as in 0x130A:0x0050."""
    model = store.catalogue().find(" ".join(name), protocol)
    report(display.model_json(model), as_json, *display.model_lines(model))


@catalogue.command()
@options.json_option
def stats(as_json: bool) -> None:
    """Count the models, and say where they come from."""
    counts = store.catalogue().stats()
    report(counts, as_json, *display.stats_lines(counts))


@catalogue.command()
@click.argument("export", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--url", help=f"A node of the ledger. Default: {LEDGER}.")
@click.option("--timeout", type=options.SECONDS, default=60, help="For each page. Default: 60.")
@options.json_option
@click.pass_context
def update(
    ctx: click.Context, export: tuple[Path, ...], url: str | None, timeout: float, as_json: bool
) -> None:
    """Fetch the Matter models from the CSA's ledger, or read them from a saved EXPORT.

    EXPORT is one or more files or folders. If anything fails, the catalogue stays as it was.
    """
    from hubemu.catalogue.ledger import Ledger

    from ..catalogue import rest, saved

    if export and url is not None:
        raise click.UsageError("Give an export or --url, not both.")
    try:
        if export:
            source = ", ".join(str(path.absolute()) for path in export)
            lists = saved.read(export)
        else:
            source = LEDGER if url is None else url
            lists = rest.fetch(source, timeout, _show_progress)
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        ledger = Ledger(source=printable(source)[:1000], fetched=now)
        ledger.extend(lists)
        store.replace_ledger(ledger)
    except (HubError, OSError) as error:
        raise CatalogueError(f"{str(error).rstrip('.')}. The catalogue is unchanged.") from None
    ctx.invoke(stats, as_json=as_json)


def _show_progress(name: str, rows: int) -> None:
    if sys.stderr.isatty():
        note(f"Read {rows:,} rows of {name}.")
