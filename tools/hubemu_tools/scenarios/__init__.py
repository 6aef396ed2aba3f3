"""Scenario files: checked whole, then played on a fresh hub, perhaps around a user's agent."""
