"""Names the folder that holds what belongs to the user, not to one hub: keys and the catalogue."""

CONFIG_VARIABLE = "HUBEMU_CONFIG"
