"""The radio's Thread stack, as a Spinel network co-processor."""

from collections.abc import Callable

from ..clock import MS, Clock
from ..thread import spinel
from ..thread.mesh import Mesh, address_of

_ATTACH_TIME = 100 * MS
_SWITCHES = (spinel.INTERFACE_UP, spinel.STACK_UP)


class BorderRouter:
    def __init__(self, clock: Clock, mesh: Mesh, eui64: str, send: Callable[[bytes], None]) -> None:
        self.ram = {
            spinel.INTERFACE_UP: b"\0",
            spinel.STACK_UP: b"\0",
            spinel.ROLE: bytes([spinel.DETACHED]),
        }
        self._constants = {
            spinel.PROTOCOL_VERSION: bytes(spinel.VERSION),
            spinel.FIRMWARE_VERSION: spinel.firmware_version("HUBEMU-NCP"),
            spinel.CAPABILITIES: spinel.packed(spinel.FULL_THREAD_DEVICE),
            spinel.INTERFACE_TYPE: bytes([spinel.THREAD_INTERFACE]),
            spinel.HARDWARE_ADDRESS: bytes.fromhex(eui64),
            spinel.MESH_LOCAL_ADDRESS: address_of(eui64),
        }
        self._mesh = mesh
        self._send = send
        self._timers = clock.timers("thread stack", lambda name, _: self._take(spinel.LEADER))
        mesh.router = self

    @property
    def attached(self) -> bool:
        return self.ram[spinel.ROLE][0] != spinel.DETACHED

    def receive(self, data: bytes) -> None:
        frame = spinel.decode(data)
        if frame is not None:
            answer = self._answer(frame)
            if frame.transaction != spinel.UNANSWERED:
                if isinstance(answer, int):
                    answer = (spinel.LAST_STATUS, bytes([answer]))
                self._tell(*answer, frame.transaction)

    def hear(self, packet: bytes) -> None:
        self._tell(spinel.NETWORK_STREAM, spinel.with_length(packet))

    def look_around(self) -> None:
        if not (self._mesh.present and all(self.ram[each][0] for each in _SWITCHES)):
            self._timers.cancel("attach")
            self._take(spinel.DETACHED)
        elif not self.attached:
            self._timers.set("attach", _ATTACH_TIME)

    def _answer(self, frame: spinel.Frame) -> int | tuple[int, bytes]:
        """A status, or a property and its value."""
        _, command, wanted, value = frame
        if command == spinel.NOOP:
            return spinel.OK
        if command not in (spinel.GET, spinel.SET):
            return spinel.INVALID_COMMAND
        if wanted is None:
            return spinel.PARSE_ERROR
        if command == spinel.GET:
            known = self._constants | self.ram
            return (wanted, known[wanted]) if wanted in known else spinel.PROPERTY_NOT_FOUND
        if wanted == spinel.NETWORK_STREAM:
            if not self.attached:
                return spinel.INVALID_STATE
            self._mesh.to_device(spinel.packet_in(value))
            return spinel.OK
        if wanted not in _SWITCHES:
            return spinel.PROPERTY_NOT_FOUND
        if value not in (b"\0", b"\1"):
            return spinel.PARSE_ERROR
        self.ram[wanted] = value
        self.look_around()
        return wanted, value

    def _take(self, role: int) -> None:
        if role != self.ram[spinel.ROLE][0]:
            self.ram[spinel.ROLE] = bytes([role])
            self._tell(spinel.ROLE, bytes([role]))

    def _tell(self, property_id: int, value: bytes, transaction: int = spinel.UNANSWERED) -> None:
        self._send(spinel.to_message(spinel.encode(transaction, spinel.IS, property_id, value)))
