"""What happened in every layer of a hub and its house, in words and in order."""

from ..trace_entry import LAYERS, Entry
from .reader import Effect, Trace

__all__ = ["LAYERS", "Effect", "Entry", "Trace"]
