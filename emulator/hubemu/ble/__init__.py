"""Bluetooth LE: sensors that advertise BTHome, the radio's controller and the hub's scanner."""
