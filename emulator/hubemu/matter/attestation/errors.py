from ..errors import MatterError


class AttestationError(MatterError):
    """A device's proof of origin, or a file that holds part of one, is not acceptable."""
