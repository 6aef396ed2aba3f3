"""The ESP32 model: the native side of the `Board` that the firmware runs on."""
