"""The radio's end, with what security adds: endpoint 1, and the encryption of the others."""

import os
from typing import Any, Literal

from . import _security as security
from . import _system as system
from ._channel import Channel
from ._encryption import (
    FIRST_TO_KEEP_COUNTERS,
    MAX_FIRST_COUNTER,
    MIN_REKEY_AFTER,
    REKEY_AFTER,
    Encryption,
)
from ._errors import CpcUsageError, check_range
from ._events import Bound, Unbound
from ._frames import MAX_PAYLOAD, TAG_SIZE
from ._plain_secondary import PlainSecondary
from ._security import METHODS, KeyExchange, Random, checked_key
from ._system import SECURITY_ENDPOINT, SYSTEM_ENDPOINT, TWO_U32, U8, U32, Command


class Secondary(PlainSecondary):
    """The radio's end of a link. It is silent until `boot`."""

    def __init__(
        self,
        protocol: int = 6,
        cpc_version: tuple[int, int, int] | None = None,
        app_version: str = "UNDEFINED",
        bitrate: int = 115200,
        flow_control: bool = True,
        rx_capability: int = 256,
        *,
        max_queued: int = 256,
        bootloader_version: int | None = None,
        security: Literal["ecdh", "plaintext"] | None = None,
        binding_key: bytes | None = None,
        allow_unbind: bool = False,
        rekey_after: int = REKEY_AFTER,
        random: Random = os.urandom,
    ) -> None:
        capabilities = system.CAPABILITY_FLOW_CONTROL if flow_control else 0
        if security is not None:
            if security not in METHODS:
                raise CpcUsageError(f"security must be ecdh, plaintext or None, not {security!r}")
            capabilities |= system.CAPABILITY_SECURITY
        elif binding_key is not None:
            raise CpcUsageError("a binding_key needs security")
        check_range("rekey_after", rekey_after, MIN_REKEY_AFTER, REKEY_AFTER)
        super().__init__(
            protocol,
            cpc_version,
            app_version,
            bitrate,
            capabilities,
            rx_capability,
            max_queued,
            bootloader_version,
        )
        self.binding_key = None if binding_key is None else checked_key(binding_key)
        self._method = security
        self._first_endpoint = SECURITY_ENDPOINT + (security is not None)
        self._allow_unbind = allow_unbind
        self._rekey_after = rekey_after
        self._random = random
        self._session_request: bytes | None = None
        self._session_is_unconfirmed = False

    def listen(self, endpoint: int, now: int, encrypted: bool = True) -> None:
        """Accept one connection. Does nothing if the endpoint is in use or a reset is pending."""
        is_new = endpoint not in self._channels
        super().listen(endpoint, now)
        if is_new and encrypted and self._encryption is not None:
            self._channels[endpoint].counters = counters = self._encryption.counters(endpoint)
            if self.cpc_version < FIRST_TO_KEEP_COUNTERS:
                counters.set(0, 0)

    def _open_system_endpoint(self) -> None:
        super()._open_system_endpoint()
        if self._encryption is not None:
            if self._encryption.session is not None:
                self._encrypt_system_endpoint(self._encryption)
        elif self._method is not None:
            self._encryption = Encryption(self.protocol, self._rekey_after)
            self.max_message = MAX_PAYLOAD - TAG_SIZE
            self._listen_for_security()

    def _encrypt_system_endpoint(self, encryption: Encryption) -> None:
        if channel := self._channels.get(SYSTEM_ENDPOINT):
            channel.counters = encryption.counters(SYSTEM_ENDPOINT)

    def _listen_for_security(self) -> None:
        self._channels[SECURITY_ENDPOINT] = Channel(SECURITY_ENDPOINT, system.LISTENING)

    def _establish(self, channel: Channel) -> None:
        if self._is_callers(channel.endpoint):
            super()._establish(channel)
        elif channel.state == system.CONNECTING:
            channel.state = system.CONNECTED

    def _close(self, channel: Channel, reason: str) -> None:
        if self._is_callers(channel.endpoint):
            super()._close(channel, reason)
        else:
            self._free(channel)
            self._session_request = None
            self._listen_for_security()

    def _receive_security(self, payload: bytes, now: int) -> None:
        message_id, body = security.decode_message(payload) or (0, b"")
        if message_id not in security.SIZES or len(body) != security.SIZES[message_id][0]:
            return
        if message_id == security.START_SESSION:
            self._session_request = body
        elif message_id == security.UNBIND:
            self._reply(message_id, self._unbind(), now)
        elif self.binding_key is not None:
            self._reply(message_id, security.ALREADY_BOUND, now)
        elif message_id == security.BIND:
            fits = body == METHODS[self._method or ""]
            self._reply(message_id, security.OK if fits else security.WRONG_METHOD, now)
        elif message_id == security.PLAINTEXT_KEY:
            fits = self._method == "plaintext"
            self._reply(message_id, self._commit(body) if fits else security.WRONG_METHOD, now)
        elif self._method == "ecdh":
            # As in the SDK, the key is kept before the primary can know it.
            exchange = KeyExchange(self._random)
            status = self._commit(exchange.binding_key(body))
            self._reply(message_id, status, now, exchange.public_key)
        else:
            self._reply(message_id, security.NOT_SUPPORTED, now)

    def _commit(self, key: bytes | None) -> int:
        if key is None:
            return security.FAILED
        self.binding_key = key
        self._events.append(Bound(key))
        return security.OK

    def _unbind(self) -> int:
        if not self._allow_unbind:
            return security.DENIED
        if self.binding_key is None:
            return security.NOT_BOUND
        self.binding_key = None
        self._events.append(Unbound())
        return security.OK

    def _reply(self, message_id: int, status: int, now: int, rest: bytes = b"") -> None:
        body = U32.pack(status) + rest.ljust(security.SIZES[message_id][1], b"\0")
        reply = security.encode_message(message_id | security.REPLY, body)
        self._enqueue(self._channels[SECURITY_ENDPOINT], reply, 0, now)

    def _tend_session(self, now: int) -> None:
        if self._session_request is not None:
            # A plain frame on endpoint 0 must arrive before the primary expects sealed ones.
            channel = self._channels.get(SYSTEM_ENDPOINT)
            if channel is None or channel.counters is not None or not channel.queue:
                theirs, self._session_request = self._session_request, None
                self._start_session(theirs, now)
        elif self._session_is_unconfirmed and not self._channels[SECURITY_ENDPOINT].queue:
            self._session_is_unconfirmed = False
            self._release_held(now)

    def _start_session(self, theirs: bytes, now: int) -> None:
        if self.binding_key is None:
            self._reply(security.START_SESSION, security.NOT_BOUND, now)
            return
        from ._session import Session

        encryption = self._encryption
        assert encryption is not None
        ours = self._random(security.RANDOM_SIZE)
        restarts = encryption.due or self.protocol >= 6
        encryption.renew(Session(self.binding_key, theirs, ours, False))
        if restarts:
            encryption.restart_counters()
        self._encrypt_system_endpoint(encryption)
        self._session_is_unconfirmed = True
        self._reply(security.START_SESSION, security.OK, now, ours)

    def _may_seal(self, channel: Channel) -> bool:
        encryption = self._encryption
        assert encryption is not None
        return not (encryption.session is None or encryption.due or self._session_is_unconfirmed)

    def _get(self, command: Command) -> bytes | int:
        if self._encryption is None:
            return super()._get(command)
        if command.prop == system.SECURITY_STATE:
            is_up = self._encryption.session is not None
            return U32.pack(security.SESSION_UP if is_up else security.NO_SESSION)
        if (endpoint := command.encryption_endpoint()) is not None:
            channel = self._channels.get(endpoint)
            # An endpoint that is absent now may be back by the time that the primary connects.
            return U8.pack(channel is None or channel.counters is not None)
        return super()._get(command)

    def _set(self, command: Command) -> bytes | int:
        if self._encryption is None:
            return super()._set(command)
        endpoint = command.encryption_endpoint()
        if endpoint is None:
            result = super()._set(command)
            self.max_message = min(self.max_message, MAX_PAYLOAD - TAG_SIZE)
            return result
        if self.cpc_version < FIRST_TO_KEEP_COUNTERS:
            return system.STATUS_UNKNOWN_PROPERTY
        channel = self._channels.get(endpoint)
        if channel is None or channel.state != system.LISTENING:
            return system.STATUS_BAD_STATE
        if len(command.value) != TWO_U32.size:
            return system.STATUS_BAD_ARGUMENT
        counters = self._encryption.counters(endpoint)
        sent, received = TWO_U32.unpack(command.value)
        if sent < counters.sent or max(sent, received) > MAX_FIRST_COUNTER:
            return system.STATUS_BAD_ARGUMENT
        counters.set(sent, received)
        return command.value

    def _stop(self) -> None:
        super()._stop()
        self._session_request = None
        self._session_is_unconfirmed = False

    def _save_role(self) -> dict[str, Any]:
        if self._encryption is None:
            return super()._save_role()
        encrypted = [c.endpoint for c in self._channels.values() if c.counters is not None]
        return super()._save_role() | {"encrypted": encrypted}

    def _restore_role(self, state: dict[str, Any]) -> None:
        super()._restore_role(state)
        if self._method is not None and self._running:
            self._encryption = Encryption(self.protocol, self._rekey_after)
            for endpoint in state["encrypted"]:
                self._channels[endpoint].counters = self._encryption.counters(endpoint)
