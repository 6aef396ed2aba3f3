from ..errors import HubError


class MatterError(HubError):
    """A peer did not answer, refused, or broke the protocol. Its text holds no secret."""
