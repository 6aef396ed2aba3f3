"""The server's side of one connection, without I/O.

The owner feeds bytes to `receive`, calls `take_turn`, writes `output` and reports with `wrote`.
If the socket leaves some of it, the connection is blocked until the rest has gone. Meanwhile
listings and states wait, logs and service replies are dropped, and anything else joins a short
queue, whose overflow ends the connection.
"""

from collections import OrderedDict, deque
from collections.abc import Callable, Iterable

from hubemu.lan import messages
from hubemu.lan.backend import Backend, Fields, HungUp, NoReply, Session
from hubemu.lan.calls import decode_call, encode_reply, service_key
from hubemu.lan.entity_messages import COMMANDS, ENTITY_TYPES
from hubemu.lan.frames import MAX_MESSAGE, WIRE_OVERHEAD, Channel, FrameError, FrameReader
from hubemu.lan.handshake import Refusal, ServerHandshake
from hubemu.lan.limits import Limits
from hubemu.lan.noise import NoiseError
from hubemu.lan.protobuf import DecodeError, Message

_LONGEST_CLIENT_NAME = 120
_BEFORE_HELLO = {
    messages.HELLO_REQUEST.id,
    messages.DISCONNECT_REQUEST.id,
    messages.PING_REQUEST.id,
}
# Each reply is empty, which for SetKey means failure.
_EMPTY_REPLIES = {
    messages.PING_REQUEST.id: messages.PING_RESPONSE,
    messages.CAPABILITIES_REQUEST.id: messages.CAPABILITIES_RESPONSE,
    messages.SET_KEY_REQUEST.id: messages.SET_KEY_RESPONSE,
}


class Connection:
    def __init__(
        self,
        backend: Backend,
        session: Session,
        handshake: ServerHandshake,
        *,
        name: str,
        limits: Limits,
        now: float,
        on_subscription: Callable[[], None],
    ) -> None:
        self.output = bytearray()
        self.blocked = False
        self.finished = False
        self.has_backlog = False
        self.wants_states = False
        self.log_level = 0
        self.wants_earlier_log = False
        self.new_replies = 0  # To service calls. The owner may reset it.
        self.client_name = ""
        self.calls = 0

        self._backend = backend
        self._session = session
        self._handshake = handshake
        self._name = name
        self._limits = limits
        self._on_subscription = on_subscription
        self._frames = FrameReader()
        self._channel: Channel | None = None
        self._greeting = b""
        self._services: dict[int, str] = {}
        self.opened_at = self._heard_at = now
        self._pinged = False
        self._queued_messages = self._queued_bytes = 0
        self._listing: deque[tuple[Message | str, Fields]] = deque()
        self._due_states: OrderedDict[int, None] = OrderedDict()
        self._owes_first_states = False

    def receive(self, data: bytes) -> None:
        """Take input. Call this only while there is no backlog, which keeps memory bounded."""
        self._frames.feed(data)

    def take_turn(self, now: float) -> None:
        """Do one loop pass's share of work: a few inbound messages and one outbound batch."""
        self.has_backlog = self._handle_input(now)
        if self.has_batch:
            self._send_batch()

    @property
    def has_batch(self) -> bool:
        waiting = self._listing or self._due_states or self._owes_first_states
        return bool(waiting) and not self.blocked and not self.finished

    def wrote(self, count: int) -> None:
        del self.output[:count]
        if self.output:
            self.blocked = True
        elif self.blocked:
            self.blocked = False
            self._queued_messages = self._queued_bytes = 0

    def check_time(self, now: float) -> float:
        """Ping or give up if it is time to. Return when to check again."""
        limits = self._limits
        if not self._greeting:
            deadline = self.opened_at + limits.hello_timeout
        else:
            deadline = self._heard_at + limits.silence_timeout
            ping_at = self._heard_at + limits.ping_after
            if now < ping_at < deadline:
                return ping_at
            if ping_at <= now < deadline and not self._pinged:
                self._pinged = True
                self.send(messages.PING_REQUEST)
        if now >= deadline:
            self.finished = True
        # Input moves the next ping without touching the timer, so never sleep past one.
        return min(deadline, now + limits.ping_after)

    def queue_states(self, keys: Iterable[int]) -> None:
        self._due_states.update(dict.fromkeys(keys))

    def send(self, message: Message, body: bytes = b"") -> None:
        if self.finished or self._channel is None:
            return
        if self.blocked:
            self._queued_messages += 1
            self._queued_bytes += len(body) + WIRE_OVERHEAD
            if (
                self._queued_messages > self._limits.queue_messages
                or self._queued_bytes > self._limits.queue_bytes
            ):
                self.finished = True
                return
        self.output += self._channel.seal(message.id, body)

    def send_unless_blocked(self, message: Message, body: bytes) -> None:
        if not self.blocked:
            self.send(message, body)

    def _handle_input(self, now: float) -> bool:
        """Return whether input is left over for another turn."""
        frames = self._frames
        # A few large answers cost as much as many small ones, so they too end the turn.
        output_limit = len(self.output) + MAX_MESSAGE // 2
        for _ in range(self._limits.messages_per_pass):
            if self._channel is None:
                handled = self._shake_hands()
            else:
                handled = self._handle_message(self._channel, now)
            if not handled or self.finished or not frames.buffered:
                return False
            if len(self.output) > output_limit:
                break
        return True

    def _shake_hands(self) -> bool:
        try:
            answer = self._handshake.step(self._frames)
        except Refusal as refusal:
            answer = refusal.to_frame()
            self.finished = True
        if answer is None:
            return False
        self.output += answer
        self._channel = self._handshake.channel
        return True

    def _handle_message(self, channel: Channel, now: float) -> bool:
        try:
            sealed = self._frames.read(self._limits.inbound_frame)
            if sealed is None:
                return False
            type_id, body = channel.open(sealed)
        except (FrameError, NoiseError):
            self.finished = True
            return False
        self._heard_at = now
        self._pinged = False
        if not self._greeting and type_id not in _BEFORE_HELLO:
            self.finished = True
        elif handler := _HANDLERS.get(type_id):
            handler(self, body)
        elif type_id in _EMPTY_REPLIES:
            self.send(_EMPTY_REPLIES[type_id])
        elif type_id in COMMANDS:
            entity_type, message = COMMANDS[type_id]
            if command := _decoded(message, body):
                self._backend.entity_command(entity_type, command)
        return True

    def _on_hello(self, body: bytes) -> None:
        if not self._greeting:
            if hello := _decoded(messages.HELLO_REQUEST, body):
                self.client_name = hello["client_info"][:_LONGEST_CLIENT_NAME]
            self._services = {service_key(name): name for name in self._backend.services()}
            version = self._backend.device_info().get("esphome_version", "")
            self._greeting = messages.HELLO_RESPONSE.encode(
                {**messages.API_VERSION, "server_info": version, "name": self._name}
            )
        self.send(messages.HELLO_RESPONSE, self._greeting)

    def _on_disconnect_request(self, _: bytes) -> None:
        self.send(messages.DISCONNECT_RESPONSE)
        self.finished = True

    def _on_disconnect_response(self, _: bytes) -> None:
        self.finished = True

    def _on_device_info(self, _: bytes) -> None:
        self.send(messages.DEVICE_INFO_RESPONSE, _encode_device_info(self._backend.device_info()))

    def _on_list(self, _: bytes) -> None:
        self._listing = deque(
            (messages.SERVICE_LISTING, _service_listing(key, name))
            for key, name in self._services.items()
        )
        self._listing += self._backend.entities()
        self._listing.append((messages.LIST_DONE, {}))

    def _on_subscribe_states(self, _: bytes) -> None:
        self.wants_states = self._owes_first_states = True
        self._on_subscription()

    def _on_subscribe_logs(self, body: bytes) -> None:
        if request := _decoded(messages.SUBSCRIBE_LOGS, body):
            self.log_level = request["level"]
            self.wants_earlier_log = request["dump_config"]
            self._on_subscription()

    def _on_call(self, body: bytes) -> None:
        try:
            key, call_id, request = decode_call(body)
        except DecodeError:
            return
        service = self._services.get(key)
        if service is None or request is None:
            return
        self.calls += 1
        try:
            data = self._session.call(service, request)
        except NoReply as error:
            self.finished |= isinstance(error, HungUp)
            return
        if call_id:
            self.new_replies += 1
            reply = encode_reply(call_id, data)
            if len(reply) > MAX_MESSAGE:
                reply = messages.REPLY.encode(
                    {"call_id": call_id, "error_message": "The reply does not fit in a frame"}
                )
            self.send_unless_blocked(messages.REPLY, reply)

    def _send_batch(self) -> None:
        if self._owes_first_states and not self._listing:
            self._owes_first_states = False
            entities = self._backend.entities()
            self.queue_states(fields["key"] for kind, fields in entities if kind != "event")
        start = len(self.output)
        for _ in range(self._limits.batch_messages):
            if self._listing:
                kind, fields = self._listing[0]
                message = ENTITY_TYPES[kind].listing if isinstance(kind, str) else kind
                if not self._add_to_batch(start, message, fields):
                    return
                self._listing.popleft()
            elif self._due_states:
                key = next(iter(self._due_states))
                if state := self._backend.entity_state(key):
                    kind, fields = state
                    if not self._add_to_batch(start, ENTITY_TYPES[kind].state, fields):
                        return
                del self._due_states[key]
            else:
                return

    def _add_to_batch(self, start: int, message: Message, fields: Fields) -> bool:
        body = message.encode(fields)
        used = len(self.output) - start
        if used and used + len(body) + WIRE_OVERHEAD > self._limits.batch_bytes:
            return False
        self.send(message, body)
        return True


_HANDLERS: dict[int, Callable[[Connection, bytes], None]] = {
    messages.HELLO_REQUEST.id: Connection._on_hello,
    messages.DISCONNECT_REQUEST.id: Connection._on_disconnect_request,
    messages.DISCONNECT_RESPONSE.id: Connection._on_disconnect_response,
    messages.DEVICE_INFO_REQUEST.id: Connection._on_device_info,
    messages.LIST_REQUEST.id: Connection._on_list,
    messages.SUBSCRIBE_STATES.id: Connection._on_subscribe_states,
    messages.SUBSCRIBE_LOGS.id: Connection._on_subscribe_logs,
    messages.CALL.id: Connection._on_call,
}


def _decoded(message: Message, body: bytes) -> Fields | None:
    try:
        return message.decode(body)
    except DecodeError:
        return None


def _service_listing(key: int, name: str) -> Fields:
    return {
        "name": name,
        "key": key,
        "args": [{"name": "request", "type": messages.ARGUMENT_IS_STRING}],
        "supports_response": messages.RESPONSE_ONLY,
    }


def _encode_device_info(info: Fields) -> bytes:
    """The protocol cannot split this message, so areas and devices that overflow it are cut."""
    encode = messages.DEVICE_INFO_RESPONSE.encode
    body = bytearray(encode({**info, "areas": (), "devices": ()}))
    for field in ("areas", "devices"):
        for item in info.get(field, ()):
            encoded = encode({field: (item,)})
            if len(body) + len(encoded) > MAX_MESSAGE:
                break
            body += encoded
    return bytes(body)
