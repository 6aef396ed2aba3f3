"""What the Zigbee Cluster Library calls the clusters that household devices often have."""

NAMES = {
    0x0001: "Power Configuration",
    0x0002: "Device Temperature",
    0x0003: "Identify",
    0x0004: "Groups",
    0x0005: "Scenes",
    0x0006: "On/Off",
    0x0007: "On/Off Configuration",
    0x0008: "Level Control",
    0x0009: "Alarms",
    0x000A: "Time",
    0x000C: "Analog Input",
    0x000D: "Analog Output",
    0x000F: "Binary Input",
    0x0012: "Multistate Input",
    0x0019: "OTA",
    0x0020: "Poll Control",
    0x0101: "Door Lock",
    0x0102: "Window Covering",
    0x0201: "Thermostat",
    0x0202: "Fan",
    0x0204: "User Interface",
    0x0300: "Color",
    0x0301: "Ballast",
    0x0400: "Illuminance Measurement",
    0x0402: "Temperature Measurement",
    0x0403: "Pressure Measurement",
    0x0405: "Relative Humidity",
    0x0406: "Occupancy Sensing",
    0x0408: "Soil Moisture",
    0x0500: "IAS Zone",
    0x0502: "IAS WD",
    0x0702: "Metering",
    0x0B04: "Electrical Measurement",
    0x0B05: "Diagnostic",
    0x1000: "Light Link",
}


def name_of(cluster: int) -> str:
    return f"{NAMES[cluster]} ({cluster:#06x})" if cluster in NAMES else f"{cluster:#06x}"
