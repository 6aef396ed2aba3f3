from ..errors import HubError


class NotFound(HubError):
    """This home has no such job or device."""


class Conflict(HubError):
    """The request does not fit what has happened so far."""
