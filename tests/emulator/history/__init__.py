"""Histories of actions, faults, reboots and time, and what must hold throughout them."""
