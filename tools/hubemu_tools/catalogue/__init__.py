"""Where `hubctl catalogue update` gets Matter models from, and how models are printed."""
