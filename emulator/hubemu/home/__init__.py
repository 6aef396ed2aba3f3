"""The house: its description, and the physical devices whatever their link."""
