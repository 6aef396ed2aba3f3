"""The hub as a Matter controller."""
