"""The Interaction Model: its messages, and both its roles."""
