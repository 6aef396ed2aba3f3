"""App images: building them from the firmware's source, signing them, and checking them."""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import BadImage, BuildError

if TYPE_CHECKING:
    from .builder import build, stock_bytes
    from .format import AppImage, parse
    from .sources import find_firmware
    from .trust import Trust, verify

__all__ = [
    "AppImage",
    "BadImage",
    "BuildError",
    "Trust",
    "build",
    "find_firmware",
    "parse",
    "stock_bytes",
    "verify",
]

# Loaded on first use, since a hub with the stock image needs next to none of it.
_MODULES = {
    "AppImage": ".format",
    "Trust": ".trust",
    "build": ".builder",
    "find_firmware": ".sources",
    "parse": ".format",
    "stock_bytes": ".builder",
    "verify": ".trust",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_MODULES[name], __name__), name)
