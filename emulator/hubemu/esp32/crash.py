"""A panic or a bite of the watchdog, and how to tell the firmware's errors from others'."""

import struct
import sys
from opcode import opmap
from types import FrameType, TracebackType

from ..lan.backend import HungUp
from .flash.nvs_log import NvsError
from .resets import PANIC, WATCHDOG

MODULE_PREFIX = "firmware."
MARK = "__stop_if_bitten__"  # Among the builtins of the firmware, and of nothing else.

_SHOWN_PLACES = 16
# Parts of the `Board` that only do as they are told, and these errors for being told nonsense.
_PASSIVE_PARTS = tuple(
    f"{__package__}.{name}"
    for name in ("strict_json", "storage", "flash.", "heap", "board", "console", "code")
) + tuple(f"hubemu.zigbee.{name}" for name in ("host", "interview", "outbox", "wire", "zcl"))
_CALLERS = tuple(f"{__package__}.{name}" for name in ("guard", "watchdog", "loader"))
_MISUSE = (
    NvsError,
    TypeError,
    ValueError,
    LookupError,
    ArithmeticError,
    ImportError,
    SyntaxError,
    struct.error,
)
# The interpreter's own words for these name only types and identifiers.
_DISCREET = (
    NameError,
    AttributeError,
    TypeError,
    IndexError,
    ArithmeticError,
    RecursionError,
    ImportError,
)

Place = tuple[str, int, str]  # File, line, function.


class Crash:
    """`reason` is "panic" or "task watchdog". `str` gives what the console showed."""

    def __init__(self, reason: str, entry: str, places: list[Place], error: str) -> None:
        self.reason = reason
        self.entry = entry
        self.places = places[-_SHOWN_PLACES:]
        self.error = error
        self.expected = False

    @property
    def summary(self) -> str:
        where = "{}:{} in {}".format(*self.places[-1]) if self.places else self.entry
        return f"{self.error} ({where})"

    def __str__(self) -> str:
        places = ['  File "{}", line {}, in {}'.format(*place) for place in self.places]
        return "\n".join(["Traceback (most recent call last):", *places, self.error])

    def __repr__(self) -> str:
        return f"<Crash: {self.summary}>"


class FirmwareCrashed(HungUp):
    """The firmware crashed or hung during this call, and the hub has reset."""


def hang(entry: str, places: list[Place], seconds: float) -> Crash:
    text = f"Task watchdog got triggered: {entry} did not return in {seconds:g} s"
    return Crash(WATCHDOG.name, entry, places, text)


def wrong_answer(entry: str, answer: object, wanted: type) -> Crash:
    text = f"TypeError: {entry} returned {type(answer).__name__}, not {wanted.__name__}"
    return Crash(PANIC.name, entry, [], text)


def panic(entry: str, error: BaseException) -> Crash | None:
    """None if the error is not the firmware's, but the emulator's or that of a user's hook."""
    steps: list[TracebackType] = []
    step = error.__traceback__
    while step is not None:
        steps.append(step)
        step = step.tb_next
    if isinstance(error, KeyboardInterrupt) and not (
        is_firmware(steps[-1].tb_frame) and _was_raised(steps[-1])
    ):
        return None
    ours = [step for step in steps if is_firmware(step.tb_frame)]
    beyond = steps[steps.index(ours[-1]) + 1 :] if ours else steps
    for step in beyond if not isinstance(error, RecursionError) else ():
        module = str(step.tb_frame.f_globals.get("__name__"))
        is_misuse = isinstance(error, _MISUSE) and module.startswith(_PASSIVE_PARTS)
        is_neutral = module.partition(".")[0] in sys.stdlib_module_names or module in _CALLERS
        if not (is_misuse or is_neutral):
            return None
    places = [place_of(step.tb_frame, step.tb_lineno) for step in ours]
    return Crash(PANIC.name, entry, places, _described(error, steps[-1]))


def is_firmware(frame: FrameType | None) -> bool:
    return frame is not None and MARK in frame.f_builtins


def place_of(frame: FrameType, line: int | None) -> Place:
    module = str(frame.f_globals.get("__name__")).removeprefix(MODULE_PREFIX)
    return f"{module}.py", line or frame.f_code.co_firstlineno, frame.f_code.co_name


def _described(error: BaseException, origin: TracebackType) -> str:
    """With its text only if that cannot quote a payload."""
    name, code = type(error).__name__, origin.tb_frame.f_code
    if not error.args:
        return name
    if isinstance(error, _DISCREET) and not _was_raised(origin):
        return f"{name}: {error}"
    if all(type(each) is str and each in code.co_consts for each in error.args):
        return f"{name}: {', '.join(error.args)}"
    return f"{name} (its text is not shown, as it may quote data)"


def _was_raised(origin: TracebackType) -> bool:
    """By a `raise` statement, and not by the interpreter."""
    return origin.tb_frame.f_code.co_code[origin.tb_lasti] == opmap["RAISE_VARARGS"]
