"""Zigbee at message level: wire formats, the hub's host stack, the air and the devices."""
