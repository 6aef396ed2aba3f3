"""The Zigbee stack on the MG24. Each module has a table of the EZSP commands that it serves."""
