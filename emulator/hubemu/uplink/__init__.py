"""`hub.uplink`: what the vendor's cloud knows of a hub, and the Matter jobs that it gives it."""

from .errors import Conflict, NotFound
from .uplink import Uplink

__all__ = ["Conflict", "NotFound", "Uplink"]
