"""What PASE and CASE share: their steps on an exchange in clear, and the ways in which they end."""

from collections.abc import Sequence
from typing import Any, Self

from hubemu_firmware import tlv

from ...clock import MS, SECOND
from ..errors import MatterError
from ..root_ids import DATA_MODEL_REVISION, PATHS_PER_INVOKE, SPECIFICATION_VERSION
from ..transport import Exchange, Message, NoAnswer, Session, Stack, status_report
from ..transport.counters import first_counter
from ..transport.message import SECURE_CHANNEL
from ..transport.session import KEYS_SIZE
from ..transport.status_report import STATUS_REPORT
from ..transport.timing import DEFAULT_TIMING
from .fields import Fields, Malformed
from .keys import derive

RANDOM_SIZE = 32
# A responder gives a whole handshake this long, whatever pace the stranger asks for.
TIME_LIMIT = 60 * SECOND
# A small chip takes seconds over its curve arithmetic.
_COMPUTING_TIME = 25 * SECOND

# The same tag in the first message of each side, in both handshakes.
_PARAMETERS = 5
_OUR_PARAMETERS = {
    1: DEFAULT_TIMING.idle // MS,
    2: DEFAULT_TIMING.active // MS,
    3: DEFAULT_TIMING.threshold // MS,
    4: DATA_MODEL_REVISION,
    5: 12,  # Revision of the Interaction Model.
    6: SPECIFICATION_VERSION,
    7: PATHS_PER_INVOKE,
}


class Refused(MatterError):
    """The peer ended the handshake."""


class Busy(Refused):
    """The peer asks us to try again, after at least `wait` microseconds."""

    def __init__(self, wait: int) -> None:
        super().__init__("the device is busy with another handshake")
        self.wait = wait


class NoSharedRoot(Refused):
    """The peer is not that node of that fabric."""


class Handshake:
    """A context manager, which tells the peer if we find fault with it, and closes the exchange."""

    def __init__(self, stack: Stack, exchange: Exchange) -> None:
        self.transcript = b""
        self._stack = stack
        self._exchange = exchange
        self._deadline = stack.clock.now + TIME_LIMIT
        self._session_id = self._peer_session_id = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, sort: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, MatterError) and not isinstance(error, NoAnswer | Refused):
            self.report(status_report.INVALID_PARAMETER)
        self._exchange.close()

    def send(self, opcode: int, fields: dict[int, Any]) -> None:
        payload = tlv.encode(fields)
        self.transcript += payload
        self._exchange.send(opcode, payload)

    def send_first(self, opcode: int, fields: dict[int, Any], session_id_tag: int) -> None:
        """With our session ID and parameters."""
        self._session_id = self._stack.sessions.new_id()
        self.send(
            opcode, {**fields, session_id_tag: self._session_id, _PARAMETERS: _OUR_PARAMETERS}
        )

    def read(self, message: Message) -> Fields:
        self.transcript += message.payload
        return Fields.decode(message.payload, f"handshake message {message.opcode:#04x}")

    def note_peer(self, fields: Fields, session_id_tag: int) -> None:
        """Take the session ID and parameters from the peer's first message."""
        self._peer_session_id = fields.number(session_id_tag, 1, 0xFFFF)
        if _PARAMETERS in fields:
            figures = fields.get(_PARAMETERS, dict)
            session = self._exchange.session
            session.timing = session.timing.updated(*map(figures.get, (1, 2, 3)))

    async def expect(self, opcode: int) -> Fields:
        return self.read(await self._receive(opcode))

    async def expect_success(self) -> None:
        await self._receive(STATUS_REPORT)

    def report(self, status: int) -> None:
        self._exchange.send(STATUS_REPORT, status_report.encode_status(status))

    def establish(
        self,
        secret: bytes,
        salt: bytes = b"",
        fabric_index: int = 0,
        local_node: int = 0,
        peer_node: int = 0,
        peer_cats: Sequence[int] = (),
    ) -> Session:
        unsecured = self._exchange.session
        session = Session(
            self._session_id,
            self._peer_session_id,
            unsecured.address,
            derive(secret, salt, b"SessionKeys", KEYS_SIZE),
            unsecured.is_initiator,
            first_counter(self._stack.random),
            unsecured.timing,
            fabric_index,
            local_node,
            peer_node,
            peer_cats,
        )
        self._stack.add(session)
        if not unsecured.is_initiator:
            self.report(status_report.ESTABLISHED)
        return session

    async def _receive(self, expected: int) -> Message:
        exchange = self._exchange
        if exchange.is_initiator:
            timeout = exchange.session.response_timeout + _COMPUTING_TIME
        else:
            timeout = self._deadline - self._stack.clock.now
        message = await exchange.receive(timeout)
        if message.protocol == SECURE_CHANNEL and message.opcode == STATUS_REPORT:
            _check_status(message.payload)
        if message.protocol != SECURE_CHANNEL or message.opcode != expected:
            raise Malformed(f"handshake message {message.opcode:#04x} came out of turn")
        return message


def _check_status(payload: bytes) -> None:
    status = status_report.decode_status(payload)
    if status == status_report.BUSY:
        raise Busy(status_report.busy_wait_ms(payload) * MS)
    if status == status_report.NO_SHARED_ROOT:
        raise NoSharedRoot("the device is not on this fabric")
    if status != status_report.ESTABLISHED:
        raise Refused("the peer refused the handshake")
