"""The flash chip, and Espressif's formats on it: the partition table, otadata and NVS."""
