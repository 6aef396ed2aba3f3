"""The emulated MG24 and its devices with no hub, on a serial port that any CPC host can open."""

from .radio import ServedRadio

__all__ = ["ServedRadio"]
