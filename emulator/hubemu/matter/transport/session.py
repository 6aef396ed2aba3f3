"""Sessions: who the peer is and where, and how a message to or from it is wrapped."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESCCM

from ...clock import SECOND
from .counters import ReplayWindow, UnsecuredWindow
from .message import encode_header
from .timing import DEFAULT_TIMING, PROCESSING_TIME, Timing

if TYPE_CHECKING:
    from .exchange import Exchange

_KEY_SIZE = 16
KEYS_SIZE = 3 * _KEY_SIZE
_LONG_AGO = -3600 * SECOND


class Session:
    """A secure session. Under PASE both node IDs are 0, and so is the fabric until one is added."""

    __slots__ = (
        "_counter",
        "_decrypt",
        "_encrypt",
        "_keys",
        "_local_nonce",
        "_peer_nonce",
        "address",
        "dropped",
        "exchanges",
        "fabric_index",
        "heard",
        "id",
        "is_initiator",
        "local_node",
        "peer_cats",
        "peer_id",
        "peer_node",
        "retired",
        "timing",
        "window",
    )

    def __init__(
        self,
        id: int,
        peer_id: int,
        address: str,
        keys: bytes,
        is_initiator: bool,
        counter: int,
        timing: Timing = DEFAULT_TIMING,
        fabric_index: int = 0,
        local_node: int = 0,
        peer_node: int = 0,
        peer_cats: Sequence[int] = (),
    ) -> None:
        """`keys` are the initiator's, the responder's and the attestation challenge."""
        self.id = id
        self.peer_id = peer_id
        self.address = address
        self.is_initiator = is_initiator
        self.timing = timing
        self.fabric_index = fabric_index
        self.local_node = local_node
        self.peer_node = peer_node
        self.peer_cats = tuple(peer_cats)
        self.heard = _LONG_AGO
        # A retired session only finishes sending. A dropped one is retired too.
        self.retired = self.dropped = False
        self.window = ReplayWindow()
        # By ID, and whether we opened it.
        self.exchanges: dict[tuple[int, bool], Exchange] = {}
        self._counter = counter
        self._keys = keys
        if keys:
            first, second = AESCCM(keys[:_KEY_SIZE]), AESCCM(keys[_KEY_SIZE : 2 * _KEY_SIZE])
            self._encrypt = (first if is_initiator else second).encrypt
            self._decrypt = (second if is_initiator else first).decrypt
            self._local_nonce = local_node.to_bytes(8, "little")
            self._peer_nonce = peer_node.to_bytes(8, "little")

    def __repr__(self) -> str:
        return f"<session {self.id} with {self.address}>"

    @property
    def is_pase(self) -> bool:
        return bool(self.id) and not self.peer_node

    @property
    def challenge(self) -> bytes:
        """What attestation signatures also cover, which ties them to this session."""
        return self._keys[2 * _KEY_SIZE :]

    @property
    def response_timeout(self) -> int:
        """Time for all our tries at a request, the peer's work, and all its tries at the answer."""
        return self.timing.delivery_time + PROCESSING_TIME + DEFAULT_TIMING.delivery_time

    def next_counter(self) -> int:
        counter = self._counter
        self._counter = counter + 1
        return counter

    def wrap(self, counter: int, body: bytes) -> bytes:
        header = encode_header(self.peer_id, counter)
        # The nonce begins with the security flags and the counter, as they stand in the header.
        return header + self._encrypt(header[3:8] + self._local_nonce, body, header)

    def unwrap(self, header: bytes, rest: bytes) -> bytes | None:
        try:
            return self._decrypt(header[3:8] + self._peer_nonce, rest, header)
        except InvalidTag:
            return None

    def save(self) -> list[Any]:
        return [
            [self.id, self.peer_id, self.address, self._keys, self.is_initiator, self._counter],
            list(self.timing),
            [self.fabric_index, self.local_node, self.peer_node, list(self.peer_cats)],
            [self.window.highest, self.window.seen],
            self.heard,
        ]

    @staticmethod
    def restored(saved: list[Any]) -> "Session":
        link, timing, identity, window, heard = saved
        fields: list[Any] = [*link, Timing(*timing), *identity]
        session = Session(*fields)
        session.window = ReplayWindow(*window)
        session.heard = heard
        return session


class UnsecuredSession(Session):
    """Carries one handshake, in clear. Its ID is 0: a random node ID of the initiator names it."""

    __slots__ = ("_shared_counter", "initiator_node")

    def __init__(
        self, address: str, initiator_node: int, is_initiator: bool, counter: Callable[[], int]
    ) -> None:
        super().__init__(0, 0, address, b"", is_initiator, 0)
        self.initiator_node = initiator_node
        self.window = UnsecuredWindow()
        self._shared_counter = counter

    def next_counter(self) -> int:
        return self._shared_counter()

    def wrap(self, counter: int, body: bytes) -> bytes:
        if self.is_initiator:
            return encode_header(0, counter, source=self.initiator_node) + body
        return encode_header(0, counter, destination=self.initiator_node) + body

    def unwrap(self, header: bytes, rest: bytes) -> bytes:
        return rest
