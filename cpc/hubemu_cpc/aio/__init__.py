"""CPC over a serial port, on asyncio. Call all of it from the loop's thread."""

from ._line import CpcPortError, SerialLine
from ._link import CpcLinkError, SerialLink
from ._stream import CpcClosed, Stream

__all__ = ["CpcClosed", "CpcLinkError", "CpcPortError", "SerialLine", "SerialLink", "Stream"]
