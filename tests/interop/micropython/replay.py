"""Runs on MicroPython: feeds the firmware a recording's inputs, and prints what it does.

Both are one Python literal a line. The inputs are streamed, so the heap holds only one of them.
"""

import gc
import sys

from strict_json import StrictJson

from hubemu_firmware.app import boot

_FLOAT_NAMES = {"nan": float("nan"), "inf": float("inf")}


def read_input():
    line = sys.stdin.readline()
    return eval(line, _FLOAT_NAMES) if line else None


def board_call(name):
    def call(*arguments):
        print(("board", name, arguments))
        kind, recorded_name, answer = read_input()
        if (kind, recorded_name) != ("board", name):
            raise AssertionError(
                f"The firmware called {name}, and the recording has {recorded_name}"
            )
        return answer

    return call


class Part:
    def __init__(self, prefix):
        self._prefix = prefix

    def __getattr__(self, name):
        return board_call(self._prefix + name)


class Board(Part):
    def __init__(self, settings):
        super().__init__("")
        self.settings = settings
        self.json = StrictJson()
        for part in ("storage", "heap", "lan", "zigbee", "matter", "ble"):
            setattr(self, part, Part(part + "."))


def main():
    # Collect early, or what lasts is scattered among garbage and no large block stays free.
    gc.threshold(32 * 1024)
    firmware = None
    while entry := read_input():
        kind, name, arguments = entry
        if kind != "firmware":
            raise AssertionError(f"The firmware did not call {name}")
        if name == "boot":
            firmware = None  # A reset frees the old one first.
            firmware = boot(Board(arguments[0]), arguments[1])
            print(("firmware", name, None))
        else:
            print(("firmware", name, getattr(firmware, name)(*arguments)))


main()
