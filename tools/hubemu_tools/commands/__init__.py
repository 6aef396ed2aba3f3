"""One module for each command of `hubctl`, holding a click command of the same name."""
