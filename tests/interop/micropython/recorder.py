"""Records all that crosses the `Board` boundary, in the line format of `replay.py`."""

import math

_BOARD_PARTS = ("storage", "heap", "lan", "zigbee", "matter", "ble")


class Recorder:
    """Stands in for an `Image`.

    `inputs` has the calls to the firmware and the board's answers. `outputs` has the calls to the
    board and the firmware's answers. Both are text at once, since the values may change later.
    """

    def __init__(self, image):
        self.backing, self.is_signed = image.backing, False
        self.inputs = []
        self.outputs = []
        self._image = image

    def __getattr__(self, name):
        return getattr(self._image, name)

    def boot(self, board, retained):
        recorded = _Tapped(board, "board", "", self.outputs, self.inputs)
        recorded.settings, recorded.json = board.settings, board.json
        for part in _BOARD_PARTS:
            tapped = _Tapped(getattr(board, part), "board", part + ".", self.outputs, self.inputs)
            setattr(recorded, part, tapped)
        self.inputs.append(ascii(("firmware", "boot", (board.settings, retained))))
        firmware = self._image.boot(recorded, retained)
        self.outputs.append(ascii(("firmware", "boot", None)))
        return _Tapped(firmware, "firmware", "", self.inputs, self.outputs)


class _Tapped:
    def __init__(self, target, side, prefix, calls, answers):
        self._tap = (target, side, prefix, calls, answers)

    def __getattr__(self, name):
        target, side, prefix, calls, answers = self._tap

        def call(*arguments):
            calls.append(ascii((side, prefix + name, arguments)))
            answer = getattr(target, name)(*arguments)
            answers.append(ascii((side, prefix + name, answer)))
            return answer

        return call


def parse(line):
    """The side that was called, the method, and its arguments or its answer."""
    return eval(line, {"__builtins__": {}, "nan": math.nan, "inf": math.inf})
