"""The host's end of the serial port: flashing and watching an emulated hub."""
