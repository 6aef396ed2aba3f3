"""The hub on a real board, in place of the emulated MG24. A hub without one loads none of this."""
