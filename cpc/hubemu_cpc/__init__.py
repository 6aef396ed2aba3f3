"""Silicon Labs' Co-Processor Communication protocol (CPC), both roles, without I/O.

An end takes bytes and the time, in integer microseconds, and gives back events and bytes.
`hubemu_cpc.aio` drives a primary over a serial port.
"""

from . import _system as system
from ._end import End
from ._errors import CpcError, CpcQueueFull, CpcUsageError
from ._events import (
    BindFailed,
    Bound,
    Cause,
    Closed,
    Connected,
    Event,
    LinkDown,
    Listening,
    Message,
    Offered,
    Ready,
    ResetRequested,
    SecondaryInfo,
    Unbound,
    Writable,
)
from ._frames import (
    MAX_PAYLOAD,
    REJECT_OUT_OF_MEMORY,
    S_ACK,
    S_REJECT,
    S_TYPE_MASK,
    SEQ_SHIFT,
    U_INFORMATION,
    U_POLL_FINAL,
    Deframer,
    encode_frame,
)
from ._primary import Primary
from ._secondary import Secondary
from ._security import KEY_SIZE
from ._startup import holds_menu_choice
from ._system import (
    RESET_POWER_ON,
    RESET_SOFTWARE,
    RESET_WATCHDOG,
    SECURITY_ENDPOINT,
    SYSTEM_ENDPOINT,
)

__all__ = [
    "KEY_SIZE",
    "MAX_PAYLOAD",
    "REJECT_OUT_OF_MEMORY",
    "RESET_POWER_ON",
    "RESET_SOFTWARE",
    "RESET_WATCHDOG",
    "SECURITY_ENDPOINT",
    "SEQ_SHIFT",
    "SYSTEM_ENDPOINT",
    "S_ACK",
    "S_REJECT",
    "S_TYPE_MASK",
    "U_INFORMATION",
    "U_POLL_FINAL",
    "BindFailed",
    "Bound",
    "Cause",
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
    "Offered",
    "Primary",
    "Ready",
    "ResetRequested",
    "Secondary",
    "SecondaryInfo",
    "Unbound",
    "Writable",
    "encode_frame",
    "holds_menu_choice",
    "system",
]
