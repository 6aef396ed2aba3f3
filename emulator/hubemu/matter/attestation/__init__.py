"""How a device proves who made it, and how the controller checks that."""

from .credentials import Credentials, make_credentials
from .errors import AttestationError
from .files import load_credentials, load_roots

__all__ = ["AttestationError", "Credentials", "load_credentials", "load_roots", "make_credentials"]
