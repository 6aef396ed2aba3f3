"""Puts a radio's messages into words, and cuts off whatever may be a key.

Every list in here names what is known to be free of secrets. The rest of a message is masked, so a
frame, property or endpoint that is new to us gives nothing away.
"""
