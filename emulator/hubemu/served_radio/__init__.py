"""The emulated MG24 and its devices with no hub, on a serial port that any CPC host can open."""

from .radio import FAULT_NAMES, IMAGE_NAMES, ServedRadio

__all__ = ["FAULT_NAMES", "IMAGE_NAMES", "ServedRadio"]
