"""Security and protocol 4 against recordings of Silicon Labs' secondary, byte for byte.

Each recording is of `tour`, run against one release of the SDK's CPC stack on a PC. Its application
echoes on endpoints 90 and 92, and 92 is not encrypted. For the recording of 4.5 the stack binds by
plaintext and its counters' limit is lowered to 8. The keys are test keys.
"""

import json
import random
from collections import deque
from pathlib import Path

import pytest

from hubemu_cpc import (
    Bound,
    Closed,
    Deframer,
    LinkDown,
    Message,
    Offered,
    Primary,
    Ready,
    ResetRequested,
    Secondary,
    Unbound,
)
from tests.cpc.helpers import ECHO, KEY, Pair

RECORDINGS = Path(__file__).with_name("sdk_recordings.json")
PLAIN = 92
PINGS = [b"ping %d" % number for number in range(10)]


def tour(release, secondary):
    """Bind, talk, reopen and unbind. Return the primary's events."""
    rekey_after, key = (8, KEY) if release == "4.5" else (2**29, None)
    primary = Primary(random=random.Random(1).randbytes, rekey_after=rekey_after)
    pair = Pair(primary=primary, secondary=secondary).start()
    for act in (
        lambda now: primary.bind(now, key),
        primary.list_endpoints,
        lambda now: primary.connect(ECHO, now),
        lambda now: primary.connect(PLAIN, now),
        *(lambda now, ping=ping: primary.send(ECHO, ping, now) for ping in PINGS),
        lambda now: primary.send(PLAIN, b"in the clear", now),
        lambda now: primary.terminate(ECHO, now),
        lambda now: primary.connect(ECHO, now),
        lambda now: primary.send(ECHO, b"again", now),
        primary.unbind,
    ):
        act(pair.now)
        pair.settle()
    return pair.events(primary)


class Playback:
    """Stands in for the secondary, as long as it hears what the recorded one heard."""

    def __init__(self, release):
        self.steps = deque(json.loads(RECORDINGS.read_text())[release])

    def boot(self, now):
        pass

    def handle_timer(self, now):
        return self.receive(b"", now) if self.deadline == now else []

    def receive(self, data, now):
        assert self.steps.popleft()[1:] == ["heard", data.hex()]
        return []

    def data_to_send(self):
        is_due = self.steps and self.steps[0][1] == "said"
        return bytes.fromhex(self.steps.popleft()[2]) if is_due else b""

    @property
    def deadline(self):
        return self.steps[0][0] if self.steps and self.steps[0][2] == "" else None


@pytest.mark.parametrize(("release", "protocol"), [("4.3", 4), ("4.4", 5), ("4.5", 5)])
def test_primary_says_what_the_sdk_accepted(release, protocol):
    playback = Playback(release)
    events = tour(release, playback)

    def of(kind):
        return [event[1:] for event in events if event[0] is kind]

    assert not playback.steps
    assert [down[1] for down in of(LinkDown)] == ["not_bound"]
    assert [(info.protocol, info.security) for (info,) in of(Ready)] == [(protocol, True)]
    assert of(Offered) == [((90, 91, 92),)]
    assert [data for _, data in of(Message)] == [*PINGS, b"in the clear", b"again"]
    assert (len(of(Bound)), len(of(Unbound)), of(Closed)) == (1, 1, [])


def test_secondary_seals_as_the_sdk_does():
    steps = [(now, what, bytes.fromhex(data)) for now, what, data in Playback("4.5").steps]
    recorded = b"".join(data for _, what, data in steps if what == "said")

    def messages(stream, endpoint):
        frames = Deframer().feed(stream, 0)
        return list(dict.fromkeys(p for e, control, p in frames if e == endpoint and control < 128))

    randoms = [m[8:] for m in messages(recorded, 1) if m[2:8] == b"\x04\x80\0\0\0\0"]
    assert len(randoms) > 2
    secondary = Secondary(
        5, security="plaintext", allow_unbind=True, rekey_after=8, random=lambda _: randoms.pop(0)
    )
    secondary.boot(0)
    ours = b""
    for now, what, data in steps:
        for event in secondary.receive(data, now) if what == "heard" else ():
            if isinstance(event, ResetRequested):
                secondary.boot(now)
            if isinstance(event, ResetRequested | Closed):
                for endpoint in (90, 91, PLAIN):
                    secondary.listen(endpoint, now, encrypted=endpoint != PLAIN)
            elif isinstance(event, Message):
                secondary.send(event.endpoint, event.data, now)
        ours += secondary.data_to_send()
    for endpoint in (0, 1, ECHO, PLAIN):
        assert messages(ours, endpoint) == messages(recorded, endpoint)
