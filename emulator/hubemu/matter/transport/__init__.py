"""Matter's message layer: sessions, exchanges, and reliable delivery (MRP) over datagrams."""

from .exchange import Exchange, NoAnswer
from .message import MAX_PAYLOAD, Message
from .session import Session
from .stack import Stack

__all__ = ["MAX_PAYLOAD", "Exchange", "Message", "NoAnswer", "Session", "Stack"]
