"""`hubctl cpc bind`: the only place where hubemu binds or unbinds a board."""

import asyncio
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import click

from hubemu import HubError, radio_trouble
from hubemu.binding_keys import KeySlot, read_key_file, save_key, stored_keys
from hubemu.private_file import write_private
from hubemu.real_radio.search import Found, find_cpc
from hubemu_cpc import KEY_SIZE, BindFailed, Bound, Cause, Event, LinkDown, Primary, Ready, Unbound
from hubemu_cpc.aio import CpcPortError, SerialLink

from ...cpc.options import baud_option, flow_option, port_argument
from ...options import json_option
from ...output import note, printable, report

_Outcome = Ready | LinkDown | BindFailed | Unbound

_RETRY_SECONDS = 0.2
_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGTSTP", "SIGBREAK")
_BIND_WARNING = (
    "Once bound, the radio on {port} talks only to hosts that hold its key. Most images refuse to"
    " unbind, so a lost key means erasing the chip with a debugger. Keep it plugged in."
)
_UNBIND_WARNING = "The radio on {port} will forget its key, and any host can then bind it."


@click.command()
@port_argument
@baud_option
@flow_option
@click.option(
    "--key-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Use this key, from another host: a file of 32 hex digits, or one that hubemu stored.",
)
@click.option("--unbind", is_flag=True, help="Ask the radio to forget its key instead.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation.")
@json_option
def bind(
    port: str,
    baud: int | None,
    rtscts: bool | None,
    key_file: Path | None,
    unbind: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Share a key with a radio that encrypts its link.

    This resets the radio. On a real board a binding is hard to undo: keep a copy of the key's file.
    """
    given = None if key_file is None else read_key_file(key_file)
    radio = _Radio(port, find_cpc(port, baud, rtscts), [given] if given else stored_keys(port))
    if not radio.found.details["security"]:
        raise HubError(f"The radio on {port} has no security, so it needs no key.")
    found = radio.run(radio.primary.start)
    cause = found.cause if isinstance(found, LinkDown) else None
    if cause not in (None, Cause.NOT_BOUND, Cause.NO_KEY, Cause.WRONG_KEY):
        raise radio.failure(found)

    path = None
    changed = unbind != (cause is Cause.NOT_BOUND)
    if unbind and changed:
        _confirm(_UNBIND_WARNING.format(port=port), "Unbind it?", yes)
        radio.unbind(has_key=cause is None)
    elif changed:
        _confirm(_BIND_WARNING.format(port=port), "Bind it?", yes)
        path = radio.bind(given)
    elif not unbind:
        if given and cause is not None:
            raise HubError(f"The radio on {port} is bound, and not with the key in {key_file}.")
        if cause is not None or radio.primary.binding_key is None:
            raise radio.failure(found)
        path = save_key(port, radio.primary.binding_key)

    state = f"The radio on {port} is {'now' if changed else 'already'}"
    report(
        {"serial": port, "bound": not unbind, "changed": changed, "key_file": path and str(path)},
        as_json,
        f"{state} unbound." if unbind else f"{state} bound. Its key is in {path}: keep a copy.",
    )


class _Radio:
    def __init__(self, port: str, found: Found, keys: Sequence[bytes]) -> None:
        self.port = port
        self.found = found
        self.primary = Primary(keys=keys)

    def bind(self, given: bytes | None) -> Path:
        if given is None and (path := self._bind_by_ecdh()):
            return path
        key = given or os.urandom(KEY_SIZE)
        path = save_key(self.port, key)
        outcome = self.run(lambda now: self.primary.bind(now, key))
        if given and isinstance(outcome, BindFailed) and outcome.cause is Cause.WRONG_METHOD:
            raise HubError(
                f"The radio on {self.port} is not bound, and takes no given key: it binds by ECDH."
                " Leave out --key-file to make a new one."
            )
        return self._proven(outcome, path)

    def unbind(self, has_key: bool) -> None:
        def within_session(event: Event) -> bool:
            if isinstance(event, Ready):
                self.primary.unbind(SerialLink.now())
            return isinstance(event, Ready)

        outcome = self.run(self.primary.start if has_key else self.primary.unbind, within_session)
        if not isinstance(outcome, Unbound):
            raise self.failure(outcome)

    def run(
        self, act: Callable[[int], None], handles: Callable[[Event], bool] = lambda event: False
    ) -> _Outcome:
        """Open the port, act, and return the first outcome that `handles` leaves."""
        try:
            return asyncio.run(self._run(act, handles))
        except CpcPortError as error:
            raise HubError(radio_trouble.cannot_open(self.port, error)) from None

    def failure(self, outcome: _Outcome) -> HubError:
        assert isinstance(outcome, LinkDown | BindFailed)
        if isinstance(outcome, LinkDown):
            return HubError(radio_trouble.link_down(self.port, outcome.reason, outcome.cause))
        return HubError(f"Nothing has changed on {self.port}: {outcome.reason}.")

    async def _run(self, act: Callable[[int], None], handles: Callable[[Event], bool]) -> _Outcome:
        done: asyncio.Future[_Outcome] = asyncio.get_running_loop().create_future()

        def on_event(event: Event) -> None:
            try:
                if not done.done() and not handles(event) and isinstance(event, _Outcome):
                    done.set_result(event)
            except HubError as error:
                done.set_exception(error)

        link = SerialLink(
            self.port,
            self.primary,
            baudrate=self.found.baud,
            rtscts=self.found.rtscts,
            on_event=on_event,
            recover=False,
        )
        await link.line.open()
        try:
            act(link.now())
            link.flush()
            return await done
        finally:
            await link.close()

    def _bind_by_ecdh(self) -> Path | None:
        """Return None if the radio binds by plaintext.

        The radio keeps the key before it sends its half, so no host can store it first. We make
        room for it beforehand, and store it before we acknowledge that half.
        """
        slot = KeySlot(self.port)

        def store(event: Event) -> bool:
            if isinstance(event, Bound):
                _store(slot, event.key)
            return False

        with _uninterrupted():
            try:
                outcome = self.run(self.primary.bind, store)
            finally:
                slot.discard()
        if isinstance(outcome, BindFailed) and outcome.cause is Cause.WRONG_METHOD:
            return None
        if isinstance(outcome, LinkDown) and not slot.is_filled:
            raise HubError(
                f"The link failed while binding ({outcome.reason}). Run this again: if the radio"
                " then turns out to be bound, its key never arrived, and it needs --unbind or a"
                " chip erase."
            )
        return self._proven(outcome, slot.path)

    def _proven(self, outcome: _Outcome, path: Path) -> Path:
        if isinstance(outcome, LinkDown):
            raise HubError(
                f"The key is safe in {path}, but the link then failed ({outcome.reason})."
                " Run this again to see whether the radio is bound."
            )
        if not isinstance(outcome, Ready):
            raise self.failure(outcome)
        return path


def _store(slot: KeySlot, key: bytes) -> None:
    """Ends only once the key is on a disk: this process has the one copy outside the radio."""
    for attempt in count():
        try:
            slot.fill(key)
            return
        except OSError as error:
            trouble = f"The radio is bound, but {slot.path} cannot be written: {error.strerror}."
        with suppress(OSError):
            rescue = Path(tempfile.gettempdir(), f"hubemu-binding-{slot.path.stem}.key")
            write_private(rescue, key.hex().encode())
            raise HubError(
                f"{trouble} The only copy of the key is in {rescue}. Keep it, and give it to"
                " --key-file."
            )
        if not attempt:
            with suppress(OSError):
                note(f"{trouble} Make room, and this goes on. Killing it loses the key.")
        time.sleep(_RETRY_SECONDS)


def _confirm(warning: str, question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise HubError(f"There is no terminal to confirm on. {warning} To go ahead, add --yes.")
    if not click.confirm(f"{printable(warning)}\n{question}", err=True):
        raise HubError("Nothing was done.")


@contextmanager
def _uninterrupted() -> Iterator[None]:
    numbers = [getattr(signal, n) for n in _STOPPING_SIGNALS if hasattr(signal, n)]
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
