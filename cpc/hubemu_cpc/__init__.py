"""Silicon Labs' Co-Processor Communication protocol (CPC), both roles, without I/O.

An end takes bytes and the time, in integer microseconds, and gives back events and bytes.
"""

from ._end import End
from ._errors import CpcError, CpcQueueFull, CpcUsageError
from ._events import (
    Closed,
    Connected,
    Event,
    LinkDown,
    Listening,
    Message,
    Ready,
    ResetRequested,
    SecondaryInfo,
)
from ._frames import MAX_PAYLOAD, Deframer, encode_frame
from ._primary import Primary
from ._secondary import Secondary
from ._system import RESET_POWER_ON, RESET_SOFTWARE, RESET_WATCHDOG

__all__ = [
    "MAX_PAYLOAD",
    "RESET_POWER_ON",
    "RESET_SOFTWARE",
    "RESET_WATCHDOG",
    "Closed",
    "Connected",
    "CpcError",
    "CpcQueueFull",
    "CpcUsageError",
    "Deframer",
    "End",
    "Event",
    "LinkDown",
    "Listening",
    "Message",
    "Primary",
    "Ready",
    "ResetRequested",
    "Secondary",
    "SecondaryInfo",
    "encode_frame",
]
