"""The hub's one listener: the Noise-encrypted ESPHome native API."""
