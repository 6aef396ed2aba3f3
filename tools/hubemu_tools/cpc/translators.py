"""Between one client's bytes and an endpoint's messages, without I/O. Times are in seconds."""

from collections.abc import Sequence

from hubemu.framing import ash
from hubemu.framing.framings import H4, Framing, HdlcLite, LengthPrefixed
from hubemu.thread import spinel

from . import spinel_frames
from .ash_ncp import AshNcp, is_callback

_HCI_HARDWARE_ERROR = bytes([0x04, 0x10, 0x01, 0x00])
_SPINEL_UNASKED = 0x80


class Translator:
    """Each client gets a new one. This one gives each message its length, and no more."""

    framing_name = LengthPrefixed.name
    _FRAMING: type[Framing] = LengthPrefixed

    def __init__(self) -> None:
        self._framing = self._FRAMING()
        self._output = bytearray()

    @staticmethod
    def frames_in(message: bytes) -> Sequence[bytes | None]:
        """Of a message from the radio, with None for a part that is damaged."""
        return (message,)

    def from_client(self, data: bytes, now: float) -> Sequence[bytes | None]:
        """The messages for the radio, with None for each damaged one."""
        return self._framing.feed(data)

    def to_client(self, frame: bytes, now: float) -> bool:
        """Returns whether the client is to get it."""
        self._output += self._framing.encode(frame)
        return True

    def data_to_send(self) -> bytes:
        data = bytes(self._output)
        self._output.clear()
        return data

    def radio_lost(self) -> None:
        """The endpoint has closed."""

    def radio_back(self, reset_cause: int) -> None:
        """The endpoint is there again, and has forgotten what this client told it."""


class HciTranslator(Translator):
    framing_name = H4.name
    _FRAMING = H4

    def radio_back(self, reset_cause: int) -> None:
        self._output += _HCI_HARDWARE_ERROR  # A host answers this with a reset.


class SpinelTranslator(Translator):
    framing_name = HdlcLite.name
    _FRAMING = HdlcLite
    frames_in = staticmethod(spinel_frames.unbatch)

    def __init__(self) -> None:
        super().__init__()
        self._has_just_told_of_reset = False

    def from_client(self, data: bytes, now: float) -> Sequence[bytes | None]:
        frames = self._framing.feed(data)
        return [each for each in frames if each is None or not self._answer_reset(each)]

    def to_client(self, frame: bytes, now: float) -> bool:
        # A host that hears of a second reset takes it for a crash.
        if self._has_just_told_of_reset and spinel_frames.tells_of_reset(frame):
            return True
        self._has_just_told_of_reset = False
        return super().to_client(frame, now)

    def radio_back(self, reset_cause: int) -> None:
        self._tell_status(_SPINEL_UNASKED, reset_cause)  # CPC numbers its causes as Spinel does.

    def _answer_reset(self, data: bytes) -> bool:
        """As the vendor's host does, since the radio's other stacks would restart too."""
        frame = spinel_frames.decode(data)
        if frame is None or frame.command != spinel.RESET:
            return False
        if frame.property == spinel_frames.RESET_TO_BOOTLOADER:
            self._tell_status(data[0], spinel.INVALID_COMMAND)
        else:
            self._tell_status(data[0] & 0xF0, spinel.RESET_BY_SOFTWARE)
        return True

    def _tell_status(self, header: int, status: int) -> None:
        self._output += self._framing.encode(spinel_frames.status_frame(header, status))
        self._has_just_told_of_reset = status in spinel_frames.RESET_STATUSES


class AshTranslator(Translator):
    framing_name = "ash"

    def __init__(self) -> None:
        self.ncp = AshNcp()
        self._has_answered = False

    def from_client(self, data: bytes, now: float) -> Sequence[bytes | None]:
        damaged_before = self.ncp.damaged
        frames = self.ncp.receive(data, now)
        if self.ncp.wants_reset:
            self._has_answered = False
        return [*frames, *[None] * (self.ncp.damaged - damaged_before)]

    def to_client(self, frame: bytes, now: float) -> bool:
        # Until its version command is answered, a host cannot read a callback.
        if len(frame) < ash.SHORTEST_DATA or (is_callback(frame) and not self._has_answered):
            return False
        is_taken = self.ncp.send(frame, now)
        self._has_answered |= is_taken
        return is_taken

    def data_to_send(self) -> bytes:
        return self.ncp.data_to_send()

    def radio_lost(self) -> None:
        self.ncp.fail(ash.ERROR_OF_CHIP)
