"""From a folder of source to an app image."""

import ast
import os
from functools import cache
from pathlib import Path
from typing import Any

from hubemu_firmware import NAME, VERSION
from hubemu_firmware.board import BOARD_VERSION

from .errors import BuildError
from .format import MAX_TEXT_BYTES, encode
from .sources import PACKAGE, Sources, find_firmware, read_sources, stock_sources


def build(folder: str | os.PathLike[str] | None = None, signed: bool = True) -> bytes:
    """Signs with the user's key, which is made if need be. Runs nothing of the firmware."""
    found = find_firmware(folder)
    return build_sources(read_sources(found), found, signed)


def build_sources(sources: Sources, folder: Path, signed: bool) -> bytes:
    from .micropython_check import check
    from .trust import Trust

    if problems := check(sources):
        raise BuildError(*(f"{folder / name}.py:{line}: {text}" for name, line, text in problems))

    def constant(module: str, name: str, sort: type) -> Any:
        line, value = _assigned(sources.get(module, b""), name)
        if type(value) is not sort or not _fits(value):
            wanted = f"a text of at most {MAX_TEXT_BYTES} bytes" if sort is str else "a number"
            raise BuildError(f"{folder / module}.py:{line}: {name} must be written out as {wanted}")
        return value

    return encode(
        sources,
        constant(PACKAGE, "NAME", str),
        constant(PACKAGE, "VERSION", str),
        constant("board", "BOARD_VERSION", int),
        Trust().signing_key() if signed else None,
    )


@cache
def stock_bytes() -> bytes:
    """The installed firmware's image. It is known by its content, and needs no signature."""
    return encode(stock_sources(), NAME, VERSION, BOARD_VERSION, None)


def _assigned(source: bytes, name: str) -> tuple[int, object]:
    """The line and the value of a module's constant."""
    for statement in reversed(ast.parse(source).body):
        match statement:
            case (
                ast.Assign(targets=[ast.Name(id=found)], value=value)
                | ast.AnnAssign(target=ast.Name(id=found), value=value)
            ) if found == name:
                return statement.lineno, value.value if isinstance(value, ast.Constant) else None
    return 1, None


def _fits(value: Any) -> bool:
    if isinstance(value, str):
        return value.isprintable() and len(value.encode()) <= MAX_TEXT_BYTES
    return bool(0 <= value <= 0xFFFF)
