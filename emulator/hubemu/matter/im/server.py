"""The Interaction Model's server: takes each request to what carries it out, and answers."""

from typing import Any

from ...clock import MS
from ..errors import MatterError
from ..node.cluster_server import Caller
from ..node.data_model import DataModel
from ..transport import Exchange, Message, Stack
from . import wire
from .invoking import Invoking
from .publisher import Publisher
from .reading import Interest, Reading, send_report
from .status import INVALID_ACTION, SUCCESS, TIMED_REQUEST_MISMATCH, TIMEOUT, StatusError
from .wire import PROTOCOL, Fields, Malformed, Path, expect_from_client
from .writing import Writing

_TIMEABLE = (wire.WRITE_REQUEST, wire.INVOKE_REQUEST)


class Server:
    def __init__(self, stack: Stack, data_model: DataModel) -> None:
        self.publisher = Publisher(stack, data_model)
        self._stack = stack
        self._data = data_model
        self._unfinished_writes: dict[Writing, Path] = {}
        for opcode in (wire.READ_REQUEST, wire.SUBSCRIBE_REQUEST, wire.TIMED_REQUEST, *_TIMEABLE):
            stack.listen(PROTOCOL, opcode, self._serve)

    def save(self) -> dict[str, Any]:
        return {"subscriptions": self.publisher.save()}

    def restore(self, saved: dict[str, Any]) -> None:
        """After the stack's and the data model's."""
        self.publisher.restore(saved["subscriptions"])

    def close(self) -> None:
        self.publisher.close()

    async def _serve(self, exchange: Exchange, message: Message) -> None:
        try:
            timed = message.opcode == wire.TIMED_REQUEST
            if timed:
                message = await self._await_timed(exchange, wire.parse(message.payload))
            request = wire.parse(message.payload)
            for hook in self._data.before_read:
                hook()
            if message.opcode == wire.READ_REQUEST:
                await self._read(exchange, request)
            elif message.opcode == wire.SUBSCRIBE_REQUEST:
                await self.publisher.subscribe(exchange, request)
            elif message.opcode == wire.WRITE_REQUEST:
                await self._write(exchange, request, timed)
            else:
                await self._invoke(exchange, request, timed)
        except Malformed:
            wire.send_status(exchange, INVALID_ACTION)
        except StatusError as error:
            wire.send_status(exchange, error.status)

    async def _await_timed(self, exchange: Exchange, request: Fields) -> Message:
        window = wire.number(request, 0, 16) * MS
        deadline = self._stack.clock.now + window
        wire.send_status(exchange, SUCCESS)
        message = await _next_request(exchange, window + exchange.session.response_timeout)
        if message.protocol != PROTOCOL or message.opcode not in _TIMEABLE:
            raise Malformed("only a write or an invoke can be timed")
        if self._stack.clock.now > deadline:
            raise StatusError(TIMEOUT)
        return message

    async def _read(self, exchange: Exchange, request: Fields) -> None:
        interest = Interest(request, exchange.session, 0, 3)
        records = self._data.events.since(interest.since) if interest.events else []
        reading = Reading(self._data, exchange.session, interest.fabric_filtered)
        await send_report(exchange, reading.answer(interest, records))

    async def _write(self, exchange: Exchange, request: Fields, timed: bool) -> None:
        caller = Caller(exchange.session)
        writing = Writing(self._data, caller, timed, self._unfinished_writes)
        try:
            while True:
                suppressed, more = _is_suppressed(request, timed), wire.flag(request, 3)
                if more and (suppressed or timed):
                    raise Malformed("a timed or unanswered write takes one message")
                statuses = writing.carry_out(request)
                if not suppressed:
                    exchange.send(wire.WRITE_RESPONSE, wire.build({0: statuses}))
                caller.answered()
                if not more:
                    return
                request = expect_from_client(await _next_request(exchange), wire.WRITE_REQUEST)
        finally:
            self._unfinished_writes.pop(writing, None)

    async def _invoke(self, exchange: Exchange, request: Fields, timed: bool) -> None:
        caller = Caller(exchange.session)
        suppressed = _is_suppressed(request, timed)
        blocks = Invoking(self._data, caller, timed).carry_out(request)
        try:
            for arrays, more in () if suppressed else wire.chunks(blocks):
                response = {0: False, 1: [], **arrays, **({2: True} if more else {})}
                exchange.send(wire.INVOKE_RESPONSE, wire.build(response))
                if more:
                    expect_from_client(await exchange.receive(), wire.STATUS_RESPONSE)
        except MatterError:
            caller.answered()
            raise
        caller.answered()


def _is_suppressed(request: Fields, timed: bool) -> bool:
    """Reads the two flags that a write and an invoke share."""
    if wire.flag(request, 1) != timed:
        raise StatusError(TIMED_REQUEST_MISMATCH)
    return wire.flag(request, 0)


async def _next_request(exchange: Exchange, timeout: int | None = None) -> Message:
    """The client is free never to send it, so `settle` does not wait for it."""
    exchange.background = True
    message = await exchange.receive(timeout)
    exchange.background = False
    return message
