"""What commands print. Names come from hubs, so none of it can steer a terminal."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import click

# Control characters, line separators, changes of writing direction and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The escapes are JSON's, so JSON text keeps its meaning."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def say(*lines: str) -> None:
    print("".join(printable(line) + "\n" for line in lines), end="", flush=True)


def note(line: str) -> None:
    print(f"hubctl: {printable(line)}", file=sys.stderr, flush=True)


def print_json(value: object, indent: int | None = None) -> None:
    say(*json.dumps(value, ensure_ascii=False, indent=indent).split("\n"))


def report(result: object, as_json: bool, *lines: str) -> None:
    if as_json:
        print_json(result)
    else:
        say(*lines)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Cells are wrapped only to fit a terminal. In a pipe each row is one line."""
    from shutil import get_terminal_size

    cells = [list(map(printable, row)) for row in (headings, *rows)]
    widths = [max(map(_width, column)) for column in zip_longest(*cells, fillvalue="")]
    if sys.stdout.isatty() and sum(widths) + 2 * (len(widths) - 1) > get_terminal_size().columns:
        _print_wrapped(cells[0], cells[1:])
        return
    # By hand, since rich takes a millisecond for each row.
    lines = [
        "  ".join(cell + " " * (widths[n] - _width(cell)) for n, cell in enumerate(row)).rstrip()
        for row in cells
    ]
    click.echo("\n".join([click.style(lines[0], bold=True), *lines[1:]]))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _print_wrapped(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(each, overflow="fold") for each in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    with console.capture() as rendered:
        console.print(table)
    print("\n".join(line.rstrip() for line in rendered.get().splitlines()), flush=True)


def field_name(field: Mapping[str, Any]) -> str:
    return f"{field['capability']}.{field['key']}"


def value_text(field: Mapping[str, Any]) -> str:
    """The value of an observation or a write, with its unit."""
    value = field.get("value")
    if value is None:
        return "-"
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"{text} {field['unit']}" if field.get("unit") else text
