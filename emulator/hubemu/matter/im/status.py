"""The Interaction Model's status codes."""

from ..errors import MatterError

SUCCESS = 0x00
FAILURE = 0x01
INVALID_SUBSCRIPTION = 0x7D
UNSUPPORTED_ACCESS = 0x7E
UNSUPPORTED_ENDPOINT = 0x7F
INVALID_ACTION = 0x80
UNSUPPORTED_COMMAND = 0x81
INVALID_COMMAND = 0x85
UNSUPPORTED_ATTRIBUTE = 0x86
CONSTRAINT_ERROR = 0x87
UNSUPPORTED_WRITE = 0x88
RESOURCE_EXHAUSTED = 0x89
NOT_FOUND = 0x8B
INVALID_DATA_TYPE = 0x8D
UNSUPPORTED_READ = 0x8F
DATA_VERSION_MISMATCH = 0x92
TIMEOUT = 0x94
UNSUPPORTED_NODE = 0x9B
BUSY = 0x9C
ACCESS_RESTRICTED = 0x9D
UNSUPPORTED_CLUSTER = 0xC3
NEEDS_TIMED_INTERACTION = 0xC6
UNSUPPORTED_EVENT = 0xC7
PATHS_EXHAUSTED = 0xC8
TIMED_REQUEST_MISMATCH = 0xC9
FAILSAFE_REQUIRED = 0xCA
INVALID_IN_STATE = 0xCB
NO_COMMAND_RESPONSE = 0xCC
TERMS_AND_CONDITIONS_CHANGED = 0xCD
MAINTENANCE_REQUIRED = 0xCE
DYNAMIC_CONSTRAINT_ERROR = 0xCF
ALREADY_EXISTS = 0xD0
INVALID_TRANSPORT_TYPE = 0xD1


def name_of(status: int) -> str:
    names = (name for name, code in globals().items() if name.isupper() and code == status)
    return next(names, f"status {status:#04x}")


class StatusError(MatterError):
    """A refusal: raised by a cluster's handler to give it, and by the client on getting it.

    A cluster's own status goes with FAILURE: `StatusError(FAILURE, 2)`.
    """

    def __init__(self, status: int, cluster_status: int | None = None) -> None:
        super().__init__(status, cluster_status)
        self.status = status
        self.cluster_status = cluster_status

    def __str__(self) -> str:
        detail = "" if self.cluster_status is None else f" (cluster status {self.cluster_status})"
        return f"The device answered {name_of(self.status)}{detail}"
