"""Finding a real board, and the hub on it. A hub without one loads none of this."""
