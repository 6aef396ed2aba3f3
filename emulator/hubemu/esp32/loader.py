"""Loads firmware into a private namespace, so that hubs in one process can run different ones."""

import builtins
import os
import time
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from hubemu_firmware import NAME, VERSION

from ..errors import HubError
from ..firmware_image.sources import (
    ENTRY,
    PACKAGE,
    STOCK_FOLDER,
    Sources,
    digest,
    find_firmware,
    read_sources,
    stock_sources,
)
from .code import compiled
from .crash import MARK, MODULE_PREFIX
from .stored_flash import stock_backing
from .strict_json import StrictJson
from .watchdog import current_console, stop_if_bitten

if TYPE_CHECKING:
    from hubemu_firmware.board import Board, Firmware

_NAP_SECONDS = 0.02


class Image:
    """One firmware that may run. Without `data`, its app image is the stock one.

    All hubs share the stock image's modules, which hold no state. Any other image's might, so each
    boot runs them anew.
    """

    def __init__(
        self,
        sources: Sources,
        folder: Path | None = None,
        data: bytes | None = None,
        title: str = f"{NAME} {VERSION}",
    ) -> None:
        self.title = title
        self.sha256 = digest(sources)
        self.is_stock = data is None
        self.is_signed = data is not None and folder is None
        self._sources = sources
        self._folder = folder
        self._data = data

    @property
    def data(self) -> bytes:
        return self._data or stock_backing()

    def backing(self) -> bytes:
        """What a backed region of flash holds on a hub that was given this image."""
        return stock_backing() if self.is_signed else self.data

    def boot(self, board: "Board", retained: dict[str, Any] | None) -> "Firmware":
        modules = self.modules if self.is_stock else Modules(self._sources, self._folder)
        firmware: Firmware = modules.get(ENTRY).boot(board, retained)
        return firmware

    def tools(self) -> list[dict[str, Any]]:
        """The definitions that `tools/list` gives."""
        return list(self.modules.get("contract").tools())

    def contract(self, legacy: bool = False) -> dict[str, Any]:
        return dict(self.modules.get("contract").contract(StrictJson(), self.sha256, legacy))

    def paths(self) -> dict[str, Any]:
        return dict(self.modules.get("contract").paths())

    @cached_property
    def modules(self) -> "Modules":
        modules = Modules(self._sources, self._folder)
        modules.get(ENTRY)  # All of them, before another thread can see one half run.
        return modules


class Modules:
    def __init__(self, sources: Sources, folder: Path | None) -> None:
        self.loaded: dict[str, ModuleType] = {}
        self._sources = sources
        self._folder = folder
        self._builtins = vars(builtins) | {"__import__": self._import, "print": _print}
        self._builtins[MARK] = stop_if_bitten

    def get(self, name: str) -> ModuleType:
        module = self.loaded.get(name)
        if module is None:
            if name not in self._sources:
                raise ImportError(f"The firmware has no module {name}")
            code = compiled(name, self._sources[name], self._folder)
            module = self.loaded[name] = ModuleType(MODULE_PREFIX + name)
            vars(module).update(__file__=code.co_filename, __builtins__=self._builtins)
            exec(code, vars(module))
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
            module = builtins.__import__(name, globals, locals, fromlist)
            return _time_that_wakes() if module is time else module
        module = self.get(name or PACKAGE)
        if not name:
            for child in fromlist:
                if child in self._sources:
                    setattr(module, child, self.get(child))
        return module


@cache
def stock_image() -> Image:
    """The firmware that was installed with the emulator."""
    return Image(stock_sources(), STOCK_FOLDER)


def given_image(path: str | os.PathLike[str] | None) -> Image:
    """The image that a user names: a folder, which needs no signature, or a trusted file."""
    if path is None:
        return stock_image()
    from ..firmware_image.format import about_file, read_file

    if not isinstance(path, str | os.PathLike):
        raise HubError(f"firmware is the path of a folder or an image, not {type(path).__name__}")
    if os.path.isdir(os.path.expanduser(path)):
        return load_folder(find_firmware(path))
    with about_file(path):
        return trusted_image(read_file(path))


def load_folder(folder: Path) -> Image:
    return _built(tuple(read_sources(folder).items()), folder.absolute())


def trusted_image(data: bytes) -> Image:
    """Raises `BadImage` unless the user trusts it now. Until then, nothing of it is compiled."""
    from ..firmware_image.trust import verify

    image = verify(data)
    if image.signer is None:
        return stock_image()
    return _signed(image.data)


@lru_cache(maxsize=16)
def _built(sources: tuple[tuple[str, bytes], ...], folder: Path) -> Image:
    from ..firmware_image.builder import build_sources
    from ..firmware_image.format import parse
    from ..firmware_image.trust import check_board_version

    data = build_sources(dict(sources), folder, signed=False)
    image = parse(data)
    check_board_version(image.board_version)
    return Image(image.modules, folder, data, f"{image.project} {image.version}")


@lru_cache(maxsize=16)
def _signed(data: bytes) -> Image:
    from ..firmware_image.format import parse

    image = parse(data)
    return Image(image.modules, None, data, f"{image.project} {image.version}")


def _print(*values: object, sep: str = " ", **_: object) -> None:
    """To the console, as on a chip. The process's own output may be carrying MCP."""
    if console := current_console():
        for line in sep.join(map(str, values)).split("\n"):
            console.write(line)


@cache
def _time_that_wakes() -> ModuleType:
    """The watchdog cannot interrupt the real `sleep`."""

    def sleep(seconds: float) -> None:
        wake_at = time.monotonic() + seconds
        while (remaining := wake_at - time.monotonic()) > 0:
            stop_if_bitten()
            time.sleep(min(remaining, _NAP_SECONDS))

    module = ModuleType("time")
    vars(module).update(vars(time), sleep=sleep)
    return module
