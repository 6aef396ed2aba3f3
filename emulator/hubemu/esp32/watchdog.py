"""Interrupts firmware that does not return, on whichever thread runs it. It keeps real time.

One thread watches all hubs, and sleeps while none is called. It counts its own ticks rather than
reading a clock, so that a suspended process does not look hung.
"""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FrameType
from typing import Any
from weakref import ref

from ..errors import HubError
from .console import Console
from .crash import Place, is_firmware, place_of

DEFAULT_SECONDS = 5.0

_limit = ContextVar("watchdog limit", default=DEFAULT_SECONDS)
_TICK_SECONDS = 0.05
_BITING_TICK_SECONDS = 0.002
# The emulator's own code is interrupted only if this many tries found the firmware in it.
_POLITE_TRIES = 200
_DEBUGGERS = ("bdb", "pdb", "pydevd", "_pydev", "debugpy", "pudb", "ipdb")


class Bite(BaseException):
    """Raised in firmware that has run for too long."""


class Watchdog:
    """One chip's. Its gate lets one thread at a time call `run`."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.seconds = _limit.get()
        self.thread: int | None = None
        self._calls = self._calls_seen = 0
        self._tracer: object = None
        self._watched = False
        self._waited = 0.0
        self._tries = 0
        self._stuck_at: list[Place] | None = None

    def run(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """After a `Bite`, call `recover`."""
        if self.thread is not None:
            return function(*arguments)
        self._calls += 1
        self._tracer = sys.gettrace()
        try:
            self.thread = threading.get_ident()
            if not self._watched:
                _watcher.watch(self)
            return function(*arguments)
        finally:
            self.thread = None
            if self._stuck_at is not None:
                raise Bite

    def recover(self) -> list[Place]:
        """Where the firmware was stuck."""
        self.thread = None
        # One more bite may be on its way. Withdrawing it would leave CPython 3.11 spinning under
        # a debugger, so it is met here.
        with suppress(Bite), _watcher.lock:
            threading.get_ident()
        _watcher.bitten.discard(threading.get_ident())
        places, self._stuck_at = self._stuck_at, None
        return places or []

    def _look(self, elapsed: float) -> bool:
        """Whether there is any more to watch."""
        thread, calls = self.thread, self._calls
        if calls != self._calls_seen:
            self._calls_seen, self._waited, self._tries = calls, 0.0, 0
        elif thread is None:
            # In this order, since `run` takes no lock.
            self._watched = False
            self._watched = self.thread is not None
        else:
            self._waited += elapsed
            frame = sys._current_frames().get(thread)
            if self._stuck_at is None and (frame is None or _is_debugged(frame, self._tracer)):
                self._waited = 0.0
            elif frame is not None and self._waited >= self.seconds:
                self._bite(thread, calls, frame)
        return self._watched

    def _bite(self, thread: int, calls: int, frame: FrameType) -> None:
        places = [place_of(each, each.f_lineno) for each in _outwards(frame) if is_firmware(each)]
        if places and (self.thread, self._calls) == (thread, calls):
            self._stuck_at = self._stuck_at or places[::-1]
            _watcher.bitten.add(thread)
            self._tries += 1
            _raise_in(thread, anywhere=self._tries % _POLITE_TRIES == 0)


@contextmanager
def limited_to(seconds: float) -> Iterator[None]:
    """For the chips that are made meanwhile, which include the one that prepares a template."""
    if type(seconds) not in (int, float) or not seconds > 0:
        raise HubError(f"watchdog is a number of seconds above 0, not {seconds!r}")
    token = _limit.set(seconds)
    try:
        yield
    finally:
        _limit.reset(token)


def current_console() -> Console | None:
    """That of the chip whose firmware this thread is in. Shared modules cannot tell otherwise."""
    watchdogs, thread = tuple(_watcher._watchdogs), threading.get_ident()
    return next((it.console for each in watchdogs if (it := each()) and it.thread == thread), None)


def stop_if_bitten() -> None:
    """For firmware that catches everything, or sleeps."""
    if threading.get_ident() in _watcher.bitten:
        raise Bite


class _Watcher:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._work = threading.Condition(self.lock)
        self.bitten: set[int] = set()
        # Weak, or closed hubs would grow old enough to need a full garbage collection.
        self._watchdogs: set[ref[Watchdog]] = set()
        self._thread: threading.Thread | None = None

    def watch(self, watchdog: Watchdog) -> None:
        with self.lock:
            watchdog._watched = True
            if not self._watchdogs:
                self._work.notify()
            self._watchdogs.add(ref(watchdog))
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="watchdog", daemon=True)
                self._thread.start()

    def _run(self) -> None:
        with self.lock:
            while True:
                self._work.wait_for(lambda: self._watchdogs)
                tick = _BITING_TICK_SECONDS if self.bitten else _TICK_SECONDS
                self._work.wait(tick)
                self._watchdogs = {each for each in self._watchdogs if _needs_watching(each, tick)}


def _needs_watching(reference: ref[Watchdog], elapsed: float) -> bool:
    watchdog = reference()
    return watchdog is not None and watchdog._look(elapsed)


def _raise_in(thread: int, anywhere: bool) -> None:
    """The thread meets a `Bite` where it now stands."""
    import ctypes

    arguments = (ctypes.c_ulong(thread), ctypes.py_object(Bite))
    if anywhere or is_firmware(sys._current_frames().get(thread)):
        ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)


def _is_debugged(frame: FrameType, tracer: object) -> bool:
    if tracer is not None:
        module = getattr(tracer, "__module__", None) or type(tracer).__module__
        if not module.startswith("coverage"):
            return True
    monitoring = getattr(sys, "monitoring", None)
    if monitoring is not None and monitoring.get_tool(monitoring.DEBUGGER_ID):
        return True
    # One that was started during the call, as by `breakpoint()`.
    return any(
        str(each.f_globals.get("__name__")).startswith(_DEBUGGERS) for each in _outwards(frame)
    )


def _outwards(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


_watcher = _Watcher()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _Watcher.__init__(_watcher))
