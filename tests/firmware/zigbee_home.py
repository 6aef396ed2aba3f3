"""A home for the tests that rest on Zigbee's frames and intervals."""

ZIGBEE_HOME = {
    "devices": [
        {"name": "Kitchen lamp", "room": "Kitchen", "kind": "color-light"},
        {"name": "Front door", "kind": "lock"},
        {"name": "Coffee maker", "room": "Kitchen", "kind": "plug"},
        {"name": "Hall light", "kind": "light"},
        {"name": "Living room blind", "kind": "cover"},
        {"name": "Thermostat", "kind": "thermostat"},
        {"name": "Bedroom climate", "kind": "climate"},
        {"name": "Bedroom window", "kind": "contact"},
        {"name": "Bedside button", "kind": "button"},
    ]
}
