"""The ESP32's serial port: its loader and its console, on a pty or TCP."""
