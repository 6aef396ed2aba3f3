"""An emulator of the ALYT home hub, its radio and a house of devices."""

__version__ = "0.1.0"
