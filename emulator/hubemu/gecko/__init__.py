"""Silicon Labs' Gecko bootloader: its menu, its XMODEM and its GBL files."""
