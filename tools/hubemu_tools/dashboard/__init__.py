"""The live page: its files, and how a browser signs in. It works through the control API."""
