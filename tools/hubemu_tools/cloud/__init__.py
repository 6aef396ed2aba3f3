"""A stand-in for the vendor's HTTP API. `Cloud` is loaded on first use, as pytest imports this."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .server import Cloud

__all__ = ["Cloud"]


def __getattr__(name: str) -> object:
    if name != "Cloud":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .server import Cloud

    return Cloud
