"""A whole run's results, and their form for people."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table

from hubemu.mcp_client import MODERN_VERSION

from .effort import Effort
from .measure import Comparison, Figure, Measured

_HEADINGS = ("Work", "Ours", "Peer", "Theirs", "Ratio", "Target", "Result")
_WIDTH_IN_A_FILE = 140


@dataclass
class Report:
    machine: str
    versions: dict[str, str]
    quick: bool
    effort: Effort
    rows: list[Measured]


def show(report: Report) -> None:
    console = Console(markup=False, highlight=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_FILE
    table = Table(*_HEADINGS, box=box.HORIZONTALS, show_lines=True, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in report.rows:
        ours = (f"{row.name}\n{row.work}", _figure(row.ours, row.unit))
        if row.limit is not None:
            table.add_row(*ours, "", "", "", f"at most {row.limit:g}", row.verdict)
        elif not row.comparisons:
            table.add_row(*ours)
        for comparison in row.comparisons:
            table.add_row(*ours, *_cells(comparison, row.unit))
    console.print(table)
    for line in _notes(report):
        console.print(line, soft_wrap=True)


def _cells(comparison: Comparison, unit: str) -> tuple[str, ...]:
    peer, verdict = comparison.peer, comparison.verdict
    target = "" if comparison.target is None else f"{round(comparison.target, 2):g}x"
    if comparison.theirs is None or comparison.ratio is None or comparison.round_ratios is None:
        return peer, "", "", target, verdict
    rounds = comparison.round_ratios
    figures = _figure(comparison.theirs, unit), f"{_number(comparison.ratio)}x\n{_spread(rounds)}"
    if comparison.target is None:
        return peer, *figures, target, verdict
    rounds_met = sum(ratio >= comparison.target for ratio in rounds)
    return peer, *figures, target, f"{verdict}\n{rounds_met}/{len(rounds)} rounds"


def _notes(report: Report) -> Iterator[str]:
    comparisons = [comparison for row in report.rows for comparison in row.comparisons]
    yield from dict.fromkeys(each.missing for each in comparisons if each.missing)
    if report.quick:
        yield "This was a smoke run: nothing was warm, so do not quote its figures."
    else:
        yield (
            f"Medians of {report.effort.rounds} alternating rounds, over their lowest and highest."
            " A ratio above 1 is in our favour; the last column counts rounds that met the target."
        )
        yield (
            f"Tool calls are MCP {MODERN_VERSION}. Each side is warmed with"
            f" {report.effort.warm_up_calls:,} calls, or"
            f" {report.effort.warm_up_commissionings} commissionings."
        )
    yield f"Machine: {report.machine}"
    yield "Versions: " + ", ".join(f"{name} {version}" for name, version in report.versions.items())


def _figure(figure: Figure, unit: str) -> str:
    return f"{_number(figure.median)} {unit}\n{_spread(figure.samples)}"


def _spread(values: list[float]) -> str:
    return f"{_number(min(values))}-{_number(max(values))}"


def _number(value: float) -> str:
    decimals = 0 if value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f}"
