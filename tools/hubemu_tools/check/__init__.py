"""Tests any hub, over its LAN API, against the vendor's rules and our own guesses."""
