"""Matter's keys, operational certificates and fabrics, and the two handshakes: PASE and CASE."""

from .fabric import Fabric

__all__ = ["Fabric"]
