"""Loads firmware into a private namespace, so that hubs in one process can run different ones."""

import builtins
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from hubemu_firmware import board as board_types

from .strict_json import StrictJson

if TYPE_CHECKING:
    from hubemu_firmware.board import Board, Firmware

_PACKAGE = "__init__"
_STOCK_FOLDER = Path(board_types.__file__).parent


class Image:
    """One firmware's modules. They hold no state, so all hubs that run it share them.

    An `installed` one may use Python's cached bytecode, which misses a quick edit of equal length.
    """

    def __init__(self, sources: Mapping[str, bytes], folder: Path, installed: bool) -> None:
        self._installed = installed
        self._sources = sources
        self._folder = folder
        self._modules: dict[str, ModuleType] = {}
        self._builtins = vars(builtins) | {"__import__": self._import}
        digest = hashlib.sha256()
        for name in sorted(sources):
            digest.update(b"%s %d\n%s" % (name.encode(), len(sources[name]), sources[name]))
        self.sha256 = digest.hexdigest()
        self._boot = self._module("app").boot

    def boot(self, board: "Board", retained: dict[str, Any] | None) -> "Firmware":
        firmware: Firmware = self._boot(board, retained)
        return firmware

    def tools(self) -> list[dict[str, Any]]:
        """The definitions that `tools/list` gives."""
        return list(self._module("contract").tools())

    def contract(self, legacy: bool = False) -> dict[str, Any]:
        return dict(self._module("contract").contract(StrictJson(), self.sha256, legacy))

    def paths(self) -> dict[str, Any]:
        return dict(self._module("contract").paths())

    def _module(self, name: str) -> ModuleType:
        module = self._modules.get(name)
        if module is None:
            if name not in self._sources:
                raise ImportError(f"The firmware has no module {name}")
            module = self._modules[name] = ModuleType(f"firmware.{name}")
            module.__file__ = str(self._folder / f"{name}.py")
            vars(module)["__builtins__"] = self._builtins
            cached = self._installed and SourceFileLoader(name, module.__file__).get_code(name)
            exec(cached or compile(self._sources[name], module.__file__, "exec"), vars(module))
        return module

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        if not level:
            return builtins.__import__(name, globals, locals, fromlist)
        module = self._module(name or _PACKAGE)
        if not name:
            for child in fromlist:
                if child in self._sources:
                    setattr(module, child, self._module(child))
        return module


def load_folder(folder: Path) -> Image:
    sources = tuple((path.stem, path.read_bytes()) for path in sorted(folder.glob("*.py")))
    return _load(sources, folder)


@lru_cache(maxsize=16)
def _load(sources: tuple[tuple[str, bytes], ...], folder: Path) -> Image:
    return Image(dict(sources), folder, installed=folder == _STOCK_FOLDER)


@cache
def stock_image() -> Image:
    """The firmware that was installed with the emulator."""
    return load_folder(_STOCK_FOLDER)
