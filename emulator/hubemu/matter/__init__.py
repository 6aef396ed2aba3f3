"""Matter: one stack for the hub's controller and for the devices in the house."""
