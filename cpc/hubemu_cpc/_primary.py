"""The host's end, with what security adds: binding, sessions, and counters for each connection.

A new session goes like this. Nothing more is sealed, and what was is delivered, since the SDK keeps
no old key. The ends swap random numbers on endpoint 1. Then one frame on endpoint 0 proves the
session. It is first sealed with its counter at 0. If that is rejected, the secondary has counted
on, as the SDK does before protocol 6 unless its own limit was reached, and so do we.
"""

import os
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import partial

from . import _security as security
from . import _system as system
from ._channel import Channel
from ._encryption import FIRST_TO_KEEP_COUNTERS, MIN_REKEY_AFTER, REKEY_AFTER, Counters, Encryption
from ._errors import check_range
from ._events import BindFailed, Bound, Cause, SecondaryInfo, Unbound
from ._frames import MAX_PAYLOAD, POLL_FINAL, TAG_SIZE
from ._plain_primary import REPLY_US, PlainPrimary, Request
from ._security import KeyExchange, Random, checked_key
from ._system import GET, SECURITY_ENDPOINT, SET, SYSTEM_ENDPOINT, TWO_U32, U32, Command

# The reply that carries a public key exists nowhere else, so outwait all of its resends.
BIND_REPLY_US = 40_000_000
OVERDUE_US = 2_000_000

_SECURITY_TIMER = 258
_OVERDUE_TIMER = 259

_REFUSALS = {
    security.DENIED: ("its firmware does not allow that", Cause.DENIED),
    security.NOT_BOUND: ("it is not bound", Cause.NOT_BOUND),
    security.ALREADY_BOUND: ("it is already bound", Cause.ALREADY_BOUND),
    security.WRONG_METHOD: ("it binds by another method", Cause.WRONG_METHOD),
}


class _Phase(Enum):
    EXCHANGING = auto()
    PROVING = auto()
    PROVING_COUNTED_ON = auto()
    UP = auto()


class Primary(PlainPrimary):
    """The host's end of a link. It is down until `start`.

    `protocol` picks the CPC release that it reports; it accepts a secondary of version 4, 5 or 6.
    With `keys` it never runs a link in the clear.
    """

    def __init__(
        self,
        protocol: int = 6,
        *,
        rx_capability: int = 256,
        max_queued: int = 256,
        keys: Iterable[bytes] = (),
        keep_alive_us: int | None = None,
        rekey_after: int = REKEY_AFTER,
        random: Random = os.urandom,
    ) -> None:
        super().__init__(protocol, rx_capability, max_queued, keep_alive_us)
        check_range("rekey_after", rekey_after, MIN_REKEY_AFTER, REKEY_AFTER)
        self._keys = [checked_key(key) for key in keys]
        self._key_in_use = 0
        self._rekey_after = rekey_after
        self._random = random
        self._phase = _Phase.EXCHANGING
        self._binding_step: Callable[[int], None] | None = None  # in place of a session
        self._awaited: tuple[int, Callable[[bytes, int], None]] | None = None
        self._opened: set[int] = set()  # encrypted endpoints, since the secondary's reset

    @property
    def is_encrypted(self) -> bool:
        """Whether the link is up and has a session."""
        return self.info is not None and self.info.security

    @property
    def binding_key(self) -> bytes | None:
        """The key that last gave a session, or else the first to try."""
        return self._keys[0] if self._keys else None

    def start(self, now: int) -> None:
        """Drop all endpoints and reset the secondary. `Ready` or `LinkDown` follows."""
        self._key_in_use = 0
        self._reset_secondary(now)

    def bind(self, now: int, key: bytes | None = None) -> None:
        """As `start`, but bind first: by ECDH, or by sending `key` in the clear.

        It is hard to undo on a real board. `Bound`, `BindFailed` or `LinkDown` follows.
        """
        step = partial(self._bind, None if key is None else checked_key(key))
        self.start(now)
        self._binding_step = step

    def unbind(self, now: int) -> None:
        """Ask the secondary to erase its key. The link stops on `Unbound` and on `BindFailed`."""
        if self.is_encrypted and self._phase is _Phase.UP:
            self._unbind(now)  # Firmware may allow it only within a session.
        else:
            self.start(now)
            self._binding_step = self._unbind

    def _finish_startup(self, info: SecondaryInfo, now: int) -> None:
        self._first_endpoint = SECURITY_ENDPOINT + info.security
        reason = "the secondary has no security"
        if info.security:
            self._encryption = Encryption(info.protocol, self._rekey_after)
            self.max_message = min(self.max_message, MAX_PAYLOAD - TAG_SIZE)
            self._open(SECURITY_ENDPOINT, now)
        elif self._binding_step is not None:
            self._give_up_binding(reason, Cause.NOT_ENCRYPTED)
        elif self._keys:  # Anything on the line can claim to have no security.
            self._go_down(reason, Cause.NOT_ENCRYPTED)
        else:
            super()._finish_startup(info, now)

    def _take_connection(self, channel: Channel, now: int) -> None:
        if self._is_callers(channel.endpoint):
            super()._take_connection(channel, now)
        else:
            channel.state = system.CONNECTED
            (self._binding_step or self._ask_for_session)(now)

    def _exchange(
        self, message_id: int, body: bytes, on_success: Callable[[bytes, int], None], now: int
    ) -> None:
        self._awaited = (message_id, on_success)
        patience = BIND_REPLY_US if message_id == security.PUBLIC_KEY else REPLY_US
        self._deadlines[_SECURITY_TIMER] = now + patience
        message = security.encode_message(message_id, body)
        self._enqueue(self._channels[SECURITY_ENDPOINT], message, 0, now)

    def _receive_security(self, payload: bytes, now: int) -> None:
        message = security.decode_message(payload)
        if message is None or self._awaited is None:
            return
        (reply_id, body), (asked, on_success) = message, self._awaited
        if reply_id != asked | security.REPLY or len(body) != U32.size + security.SIZES[asked][1]:
            return
        self._awaited = None
        del self._deadlines[_SECURITY_TIMER]
        [status] = U32.unpack_from(body)
        reason, cause = _REFUSALS.get(status, (f"status {status:#x}", Cause.SESSION_FAILED))
        if status == security.OK:
            on_success(body[U32.size :], now)
        elif asked == security.START_SESSION:
            self._go_down(f"the secondary refused a session: {reason}", cause)
        else:
            self._give_up_binding(f"the secondary refused: {reason}", cause)

    def _bind(self, key: bytes | None, now: int) -> None:
        def share(_: bytes, now: int) -> None:
            if key is not None:
                self._exchange(
                    security.PLAINTEXT_KEY, key, lambda _, now: self._take_key(key, now), now
                )
                return
            exchange = KeyExchange(self._random)
            self._exchange(
                security.PUBLIC_KEY,
                exchange.public_key,
                lambda peer_key, now: self._take_key(exchange.binding_key(peer_key), now),
                now,
            )

        method = security.METHODS["ecdh" if key is None else "plaintext"]
        self._exchange(security.BIND, method, share, now)

    def _take_key(self, key: bytes | None, now: int) -> None:
        if key is None:
            self._give_up_binding("the secondary's public key is not valid", Cause.BAD_ANSWER)
        else:
            self._keys.insert(0, key)
            self._events.append(Bound(key))
            self._ask_for_session(now)

    def _unbind(self, now: int) -> None:
        def take(_: bytes, now: int) -> None:
            self._stop()
            self._events.append(Unbound())

        self._phase = _Phase.EXCHANGING
        self._exchange(security.UNBIND, b"", take, now)

    def _give_up_binding(self, reason: str, cause: Cause) -> None:
        self._stop()
        self._events.append(BindFailed(reason, cause))

    def _ask_for_session(self, now: int) -> None:
        self._phase = _Phase.EXCHANGING
        ours = self._random(security.RANDOM_SIZE)
        self._exchange(security.START_SESSION, ours, partial(self._take_session, ours), now)

    def _take_session(self, ours: bytes, theirs: bytes, now: int) -> None:
        if not self._keys:
            self._go_down("the secondary is bound, and there is no key", Cause.NO_KEY)
            return
        from ._session import Session

        assert self._encryption is not None
        self._encryption.renew(Session(self._keys[self._key_in_use], ours, theirs, True))
        self._encryption.restart_counters()
        self._phase = _Phase.PROVING
        channel = self._channels[SYSTEM_ENDPOINT]
        if not self.is_ready:
            channel.counters = self._encryption.counters(SYSTEM_ENDPOINT)
            self._ask(Request(GET, system.SECURITY_STATE, b"", self._take_first_proof), now)
        elif channel.queue:
            self._transmit(channel, now)
        else:
            # Not a request: the reply to an earlier one may be waiting for this very session.
            noop = Command(system.NOOP, (self._command_seq - 1) & 0xFF)
            self._enqueue(channel, noop.encode(), POLL_FINAL, now)

    def _take_first_proof(self, state: bytes | None, now: int) -> None:
        assert self._heard is not None
        if state != U32.pack(security.SESSION_UP):
            self._go_down("the secondary did not take up the session", Cause.SESSION_FAILED)
            return
        self._keys.insert(0, self._keys.pop(self._key_in_use))
        self._key_in_use = 0
        super()._finish_startup(self._heard, now)

    def _take_distrust(self, channel: Channel, now: int) -> None:
        assert self._encryption is not None
        if self._phase is _Phase.UP or channel.endpoint != SYSTEM_ENDPOINT:
            super()._take_distrust(channel, now)
        elif not self.is_ready:
            self._key_in_use += 1
            if self._key_in_use < len(self._keys):
                self._reset_secondary(now)
            else:
                self._go_down("the secondary is bound with another key", Cause.WRONG_KEY)
        elif self._phase is _Phase.PROVING:
            self._phase = _Phase.PROVING_COUNTED_ON
            channel.sealed = None
            if self._encryption.undo_restart():
                self._resend(channel, now)
            else:
                self._go_down("the secondary never restarts its counters", Cause.SESSION_FAILED)

    def _may_seal(self, channel: Channel) -> bool:
        assert self._encryption is not None
        if self._phase is _Phase.UP:
            return not self._encryption.due
        return self._phase is not _Phase.EXCHANGING and channel.endpoint == SYSTEM_ENDPOINT

    def _unseal(
        self, channel: Channel, counters: Counters, control: int, payload: bytes
    ) -> bytes | None:
        if self._phase in (_Phase.PROVING, _Phase.PROVING_COUNTED_ON):
            return None  # We do not know its counter yet. It will be resent.
        return super()._unseal(channel, counters, control, payload)

    def _command_acknowledged(self, payload: bytes, now: int) -> None:
        super()._command_acknowledged(payload, now)
        if self._encryption is None or self._phase is _Phase.EXCHANGING:
            return
        command = system.decode_command(payload)
        assert command is not None
        if command.seq == self._command_seq:
            self._deadlines[_OVERDUE_TIMER] = now + OVERDUE_US
        if command.kind == SET and (endpoint := command.encryption_endpoint()):
            # Now, and not on the reply: a new session may come between the two.
            received, sent = TWO_U32.unpack(command.value)
            self._encryption.counters(endpoint).set(sent, received)
        if self._phase is not _Phase.UP:
            self._phase = _Phase.UP
            self._release_held(now)

    def _take_reply(self, reply: Command, now: int) -> None:
        self._deadlines.pop(_OVERDUE_TIMER, None)
        super()._take_reply(reply, now)

    def _tend_session(self, now: int) -> None:
        assert self._encryption is not None
        is_due = self._encryption.due and self._phase is _Phase.UP and self.is_ready
        if is_due and all(channel.sealed is None for channel in self._channels.values()):
            self._ask_for_session(now)

    def _expire(self, endpoint: int, now: int) -> None:
        if endpoint == _SECURITY_TIMER:
            self._go_down("endpoint 1 failed: a request got no reply", Cause.SILENT)
        elif endpoint == _OVERDUE_TIMER:
            # The secondary may have counted frames that we have not seen, and be waiting for us.
            assert self._encryption is not None
            del self._deadlines[endpoint]
            self._encryption.due |= self._phase is _Phase.UP and self.is_ready
        else:
            super()._expire(endpoint, now)

    def _prepare_connection(self, channel: Channel, now: int) -> None:
        def take_flag(flag: bytes | None, now: int) -> None:
            if flag == b"\0":
                self._tell_state(channel, system.CONNECTED, now)
            else:
                self._agree_on_counters(channel, now)

        if self._encryption is None or channel.endpoint == SECURITY_ENDPOINT:
            super()._prepare_connection(channel, now)
        else:
            self._ask_about(channel, Request(GET, system.ENDPOINT_ENCRYPTION, b"", take_flag), now)

    def _agree_on_counters(self, channel: Channel, now: int) -> None:
        encryption = self._encryption
        assert encryption is not None and self._heard is not None
        channel.counters = counters = encryption.counters(channel.endpoint)
        is_reopened = channel.endpoint in self._opened
        self._opened.add(channel.endpoint)
        keeps_counters = not self._is_old and self._heard.cpc_version >= FIRST_TO_KEEP_COUNTERS
        if is_reopened:
            encryption.skip_unseen(counters)

        def take(echo: bytes | None, now: int) -> None:
            if echo is None and keeps_counters:
                self._close(channel, "refused")
                return
            if echo is None:
                # The secondary restarts at 0, so only a new key will do.
                counters.set(0, 0)
                encryption.due |= is_reopened
            self._tell_state(channel, system.CONNECTED, now)

        if self._is_old:
            take(None, now)
        else:
            value = TWO_U32.pack(counters.received, counters.sent)
            self._ask_about(channel, Request(SET, system.ENDPOINT_ENCRYPTION, value, take), now)

    def _free(self, channel: Channel) -> None:
        if self._encryption is not None and channel.counters is not None:
            self._encryption.skip_unseen(channel.counters)
        super()._free(channel)

    def _fail(self, channel: Channel, reason: str, cause: Cause, now: int) -> None:
        if self._is_callers(channel.endpoint):
            super()._fail(channel, reason, cause, now)
        else:
            self._go_down(f"endpoint {channel.endpoint} failed: {reason}", cause)

    def _close(self, channel: Channel, reason: str) -> None:
        if self._is_callers(channel.endpoint):
            super()._close(channel, reason)
        else:
            self._go_down(f"endpoint 1 failed: {reason}", Cause.SESSION_FAILED)

    def _stop(self) -> None:
        super()._stop()
        self._phase = _Phase.EXCHANGING
        self._binding_step = self._awaited = None
        self._opened.clear()
