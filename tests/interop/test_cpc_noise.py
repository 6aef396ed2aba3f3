"""A hundred thousand frames over a real pty that damages one byte in ten thousand.

A dropped or inserted byte passes CRC-16 once in 65,536 times, and only encryption then catches it
(see `test_security.py`). The noise is seeded by frame, so that this is no matter of timing.
"""

import asyncio
import random
from collections import Counter
from hashlib import blake2b

import pytest

from hubemu_cpc import Cause, Primary, Ready
from hubemu_cpc.aio import CpcLinkError, SerialLink
from tests.cpc.helpers import KEY, Pair, encrypted
from tests.cpc.serial_support import EchoRadio, echo_all

pytestmark = pytest.mark.interop

FRAMES = 100_000
ENDPOINTS = range(90, 100)
BYTES_PER_FAULT = 10_000


class Noise:
    """Takes whole frames. Each copy of a payload meets the same fate in every run."""

    def __init__(self, seed):
        self.faults = Counter()
        self.carried = 0
        self._seed = seed
        self._copies = Counter()

    def __call__(self, data):
        damaged, start = bytearray(), 0
        while start < len(data):
            end = start + 7 + int.from_bytes(data[start + 2 : start + 4], "little")
            damaged += self._damage(data[start:end])
            start = end
        self.carried += len(data)
        return bytes(damaged)

    def check(self):
        assert len(self.faults) == 3
        assert self.carried / self.faults.total() == pytest.approx(BYTES_PER_FAULT, rel=0.25)

    def _damage(self, frame):
        name = frame[1:2] + frame[7:]
        self._copies[name] += 1
        draw = blake2b(b"%d %d %b" % (self._seed, self._copies[name], name)).digest()
        at = int.from_bytes(draw[2:10]) % BYTES_PER_FAULT
        if at >= len(frame):
            return frame
        kind = ("flipped", "dropped", "inserted")[draw[0] % 3]
        other = frame[at] ^ (draw[1] or 1)
        replacement = {"flipped": [other], "dropped": [], "inserted": [other, frame[at]]}[kind]
        self.faults[kind] += 1
        return frame[:at] + bytes(replacement) + frame[at + 1 :]


def messages_for(endpoint, longest):
    """Numbered, and full of flags and zeros, which try the framing and the CRC hardest."""
    dice = random.Random(endpoint)
    stuff = bytes(dice.choice([0, 0, 0x14, dice.randrange(256)]) for _ in range(4096))
    return [
        number.to_bytes(3) + stuff[(at := dice.randrange(3000)) : at + dice.randrange(longest - 2)]
        for number in range(FRAMES // len(ENDPOINTS))
    ]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("is_encrypted", [False, True])
async def test_all_frames_cross_a_noisy_pty_once_and_in_order(is_encrypted, tmp_path):
    secondary = encrypted(rekey_after=20_000).secondary if is_encrypted else None
    primary = Primary(keys=[KEY] * is_encrypted, rekey_after=20_000, keep_alive_us=1_000_000)
    sent = [messages_for(endpoint, 32) for endpoint in ENDPOINTS]
    with EchoRadio(tmp_path, secondary, ENDPOINTS) as radio:
        async with SerialLink(radio.port, primary, recover=False) as link:
            to_radio, radio.outward = noises = Noise(1), Noise(2)
            write = link.line.write
            link.line.write = lambda data: write(to_radio(data))
            streams = [await link.connect(endpoint) for endpoint in ENDPOINTS]
            assert await asyncio.gather(*map(echo_all, streams, sent)) == sent
            assert primary.is_encrypted == is_encrypted
            for stream in streams:
                assert await echo_all(stream, [b"nothing came twice"]) == [b"nothing came twice"]
    for noise in noises:
        noise.check()


def test_all_full_sized_frames_cross_a_noisy_line_on_virtual_time():
    pair = Pair(primary=Primary(max_queued=FRAMES // 10), endpoints=ENDPOINTS).start().connect()
    noise = Noise(3)
    pair.use_line(lambda data: [noise(data)])
    sent = [messages_for(endpoint, 256) for endpoint in ENDPOINTS]
    for endpoint, messages in zip(ENDPOINTS, sent, strict=True):
        for message in messages:
            pair.primary.send(endpoint, message, pair.now)
    while pair.step():
        pass
    assert [pair.messages(pair.secondary, endpoint) for endpoint in ENDPOINTS] == sent
    noise.check()


async def test_a_line_that_dies_while_idle_is_reported_with_the_defaults(tmp_path):
    with EchoRadio(tmp_path) as radio:
        async with SerialLink(radio.port) as link:
            radio.inward = lambda data: b""
            with pytest.raises(CpcLinkError) as failure:
                await link.wait_for(Ready)
    assert failure.value.down.cause is Cause.SILENT
