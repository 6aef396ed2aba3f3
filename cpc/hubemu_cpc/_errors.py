"""Errors of the caller. What the peer does wrong is reported as an event, never raised."""


class CpcError(Exception):
    """Base of every error raised here."""


class CpcUsageError(CpcError):
    """The call has a bad argument, or does not fit the state of the link."""


class CpcQueueFull(CpcError):
    """The endpoint takes no more messages until the peer acknowledges some."""
