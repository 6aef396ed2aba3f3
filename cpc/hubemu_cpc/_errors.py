"""Errors of the caller. What the peer does wrong is reported as an event, never raised."""


class CpcError(Exception):
    """Base of every error raised here."""


class CpcUsageError(CpcError):
    """The call has a bad argument, or does not fit the state of the link."""


class CpcQueueFull(CpcError):
    """The endpoint takes no more messages until the peer acknowledges some."""


def check_range(name: str, value: int, lowest: int, highest: int) -> None:
    if not isinstance(value, int) or not lowest <= value <= highest:
        raise CpcUsageError(f"{name} must be from {lowest} to {highest}, not {value!r}")
