"""What happened in every layer of a hub and its house, in words and in order."""

from .reader import LAYERS, Effect, Entry, Trace

__all__ = ["LAYERS", "Effect", "Entry", "Trace"]
