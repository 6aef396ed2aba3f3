"""What Ctrl-C, SIGTERM and SIGHUP do to `hubctl`, from its first line to its last.

Until a command begins there is nothing to tidy, so they end the process at once. Then they raise
one `KeyboardInterrupt`, at a moment when that is safe. After the command they change nothing.
"""

import _thread
import atexit
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_RETRY_SECONDS = 0.002
_LONGEST_WAIT_SECONDS = 1
_TIDYING_SECONDS = 3

# Raised inside these, the exception is lost, printed or changed, or leaves a folder behind.
_DELICATE_MODULES = {"importlib._bootstrap", "_frozen_importlib", "asyncio.events", "tempfile"}


class _State:
    is_taken_over = False
    has_begun = False
    holds = 0
    number: int = signal.SIGINT
    first_heard: float | None = None
    last_raised: float | None = None


_state = _State()


def stop_signals() -> list[int]:
    """Less those that we were started to ignore, as by nohup."""
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


def take_over() -> None:
    _state.is_taken_over = True
    _handle_with(interrupt)
    # Python gives handled signals their default action back while it shuts down.
    atexit.register(_handle_with, signal.SIG_IGN)
    report = sys.unraisablehook

    def try_again(lost: "sys.UnraisableHookArgs") -> None:
        if lost.exc_type is KeyboardInterrupt:  # It met a finalizer or a weak reference's callback.
            _state.last_raised = None
            repeat(_state.number, _RETRY_SECONDS)
        else:
            report(lost)

    sys.unraisablehook = try_again


def begin_command() -> None:
    _state.has_begun = True


def exit_status() -> int:
    """Of an interrupted command, as shells number it."""
    return 128 + _state.number


@contextmanager
def deciding_the_exit() -> Iterator[None]:
    status = 1
    try:
        yield
    except SystemExit as exit:
        status = exit.code if isinstance(exit.code, int) else int(exit.code is not None)
        raise
    except BaseException as error:
        if not _follows_interrupt(error):
            raise
        status = exit_status()
        sys.exit(status)
    finally:
        _state.holds += 1
        with suppress(OSError, ValueError, AttributeError):
            sys.stdout.flush()
        # Python now waits for other threads, which must not make it deaf.
        _handle_with(lambda *_: os._exit(status))


@contextmanager
def held_back() -> Iterator[None]:
    """For the step from starting something to having arranged its end."""
    _state.holds += 1
    try:
        yield
    finally:
        _state.holds -= 1


def interrupt(number: int, frame: FrameType | None) -> None:
    if _state.is_taken_over and not _state.has_begun:
        os._exit(128 + number)
    now = time.monotonic()
    if _state.last_raised is not None and now < _state.last_raised + _TIDYING_SECONDS:
        return
    if _state.first_heard is None:
        _state.number, _state.first_heard = number, now
    can_wait = now < _state.first_heard + _LONGEST_WAIT_SECONDS
    if _state.holds or (can_wait and _is_delicate(frame)):
        repeat(number, _RETRY_SECONDS)
    else:
        _state.last_raised = now
        raise KeyboardInterrupt


def repeat(number: int, seconds: float, is_needed: Callable[[], bool] = lambda: True) -> None:
    """From a handler. `threading` takes locks that the interrupted code may hold."""
    main_thread = _thread.get_ident()

    def send() -> None:
        time.sleep(seconds)
        if not is_needed():
            return
        if sys.platform == "win32":
            _thread.interrupt_main(signal.Signals(number))
        else:
            signal.pthread_kill(main_thread, number)

    _thread.start_new_thread(send, ())


def _handle_with(handler: Callable[[int, FrameType | None], object] | signal.Handlers) -> None:
    for number in stop_signals():
        signal.signal(number, handler)


def _is_delicate(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_globals.get("__name__") not in _DELICATE_MODULES:
        frame = frame.f_back
    return frame is not None


def _follows_interrupt(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None
