"""Compiles a firmware module, such that the watchdog can stop it."""

import re
from functools import lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType
from typing import Any

from ..firmware_image.sources import STOCK_FOLDER, stock_sources
from .crash import MARK

_CATCHES_ALL = re.compile(rb"except\s*:|BaseException")
_MAY_SWALLOW = re.compile(rb"except\s*:|BaseException|finally|__exit__")


@lru_cache(maxsize=512)
def compiled(name: str, source: bytes, folder: Path | None) -> CodeType:
    """With a `folder`, a debugger finds the module's file there."""
    code = _code(name, source)
    return code if folder is None else _moved(code, str(folder / f"{name}.py"))


@lru_cache(maxsize=512)
def _code(name: str, source: bytes) -> CodeType:
    if cached := _installed_code(name, source):
        return cached
    path = f"<firmware>/{name}.py"
    tree = _interruptible(source, path) if _MAY_SWALLOW.search(source) else source
    code: CodeType = compile(tree, path, "exec", dont_inherit=True)
    return code


def _moved(code: CodeType, path: str) -> CodeType:
    """So that a copy of the firmware compiles only the modules that were edited."""
    if code.co_filename == path:
        return code
    constants = (_moved(each, path) if type(each) is CodeType else each for each in code.co_consts)
    return code.replace(co_filename=path, co_consts=tuple(constants))


def _installed_code(name: str, source: bytes) -> CodeType | None:
    """Python's cached bytecode, if the installed file is still this source."""
    if source != stock_sources().get(name) or _CATCHES_ALL.search(source):
        return None
    loader = SourceFileLoader(name, str(STOCK_FOLDER / f"{name}.py"))
    try:
        return loader.get_code(name) if loader.get_data(loader.path) == source else None
    except OSError:
        return None


def _interruptible(source: bytes, path: str) -> Any:
    """Each handler and each turn of a loop first raises a bite again that was caught."""
    import ast

    tree = ast.parse(source, path)
    for node in ast.walk(tree):
        if isinstance(node, ast.ExceptHandler | ast.While | ast.For):
            check = ast.Expr(ast.Call(ast.Name(MARK, ast.Load()), [], []))
            for part in ast.walk(check):
                ast.copy_location(part, node)
            node.body.insert(0, check)
    return tree
