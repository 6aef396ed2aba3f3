"""CPC echoes between two ends in one process, beside the line that they would travel on."""

import os
from time import process_time

from hubemu_cpc import (
    KEY_SIZE,
    Message,
    Primary,
    Ready,
    ResetRequested,
    Secondary,
    encode_frame,
)

from .errors import BenchFailed
from .rig import Rig
from .samplers import Sampler, cost_in_batches

_ENDPOINT = 90
_MESSAGE_SIZE = 256
_TAG_SIZE = 8
_BYTES_PER_SECOND = 921_600 / 10
_BATCH = 500


class Echo:
    def __init__(self, is_encrypted: bool) -> None:
        key = os.urandom(KEY_SIZE)
        self.primary = Primary(keys=[key] if is_encrypted else [])
        self.secondary = (
            Secondary(security="ecdh", binding_key=key) if is_encrypted else Secondary()
        )
        self._messages = [os.urandom(_MESSAGE_SIZE) for _ in range(_BATCH)]
        self.secondary.boot(0)
        self.primary.start(0)
        self._carry()
        if not self.primary.is_connected(_ENDPOINT):
            raise BenchFailed("The CPC link did not come up.")

    def batch(self) -> float:
        began = process_time()
        for message in self._messages:
            self.primary.send(_ENDPOINT, message, 0)
            if self._carry() != [message]:
                raise BenchFailed("A CPC message did not come back as it was sent.")
        return process_time() - began

    def _carry(self) -> list[bytes]:
        """Until the last acknowledgement has arrived. Return the primary's messages."""
        primary, secondary, replies = self.primary, self.secondary, []
        while data := primary.data_to_send():
            for event in secondary.receive(data, 0):
                if isinstance(event, Message):
                    secondary.send(_ENDPOINT, event.data, 0)
                elif isinstance(event, ResetRequested):
                    secondary.boot(0)
                    secondary.listen(_ENDPOINT, 0)
            for event in primary.receive(secondary.data_to_send(), 0):
                if isinstance(event, Message):
                    replies.append(event.data)
                elif isinstance(event, Ready):
                    primary.connect(_ENDPOINT, 0)
        return replies


def plain(rig: Rig) -> Sampler:
    return cost_in_batches(Echo(is_encrypted=False).batch, _BATCH, rig)


def encrypted(rig: Rig) -> Sampler:
    return cost_in_batches(Echo(is_encrypted=True).batch, _BATCH, rig)


def plain_line(rig: Rig) -> Sampler:
    return lambda: _line_seconds(_MESSAGE_SIZE)


def encrypted_line(rig: Rig) -> Sampler:
    return lambda: _line_seconds(_MESSAGE_SIZE + _TAG_SIZE)


def _line_seconds(payload_size: int) -> float:
    """The line at its best: both directions full, each with a frame and an ack for every echo."""
    frame, ack = encode_frame(_ENDPOINT, 0, bytes(payload_size)), encode_frame(_ENDPOINT, 0)
    return len(frame + ack) / _BYTES_PER_SECOND
