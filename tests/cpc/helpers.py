"""Two ends joined in memory, on a virtual clock."""

import random

from hubemu_cpc import (
    RESET_SOFTWARE,
    Deframer,
    Message,
    Primary,
    ResetRequested,
    Secondary,
    encode_frame,
)
from hubemu_cpc._system import Command, decode_command

ECHO = 90
KEY = bytes(range(16))
LATENCY_US = 500


def clean(data):
    return [data]


def cut(data):
    return []


def bytewise(data):
    return [bytes([byte]) for byte in data]


def noisy(seed):
    """Return a line that loses, corrupts, shortens, splits and pads what it carries."""
    dice = random.Random(seed)

    def line(data):
        at = dice.randrange(len(data))
        head, tail = data[:at], data[at + 1 :]
        outcomes = [
            [],
            [head + bytes([data[at] ^ 1 << dice.randrange(8)]) + tail],
            [head + tail],
            [dice.randbytes(5) + data],
            [head, data[at:]],
        ]
        return dice.choices(outcomes, weights=[3, 3, 3, 3, 88])[0]

    return line


class Pair:
    """The radio reboots when asked to, and then listens on `endpoints`."""

    def __init__(self, line=clean, primary=None, secondary=None, endpoints=(ECHO,)):
        self.primary = primary or Primary()
        self.secondary = secondary or Secondary()
        self.endpoints = endpoints
        self.now = 0
        self.lines = {self.primary: line, self.secondary: line}  # by sender
        self._events = {self.primary: [], self.secondary: []}

    def start(self):
        self.secondary.boot(self.now)
        self.primary.start(self.now)
        self.settle()
        return self

    def connect(self):
        for endpoint in self.endpoints:
            self.primary.connect(endpoint, self.now)
        self.settle()
        assert all(end.is_connected(e) for end in self.lines for e in self.endpoints)
        for events in self._events.values():
            events.clear()
        return self

    def use_line(self, line):
        self.lines = dict.fromkeys(self.lines, line)

    def transfer(self, sender):
        """Carry one end's output across. Return whether there was any."""
        receiver = self.secondary if sender is self.primary else self.primary
        data = sender.data_to_send()
        if data:
            self.now += LATENCY_US
            for chunk in self.lines[sender](data):
                self._note(receiver, receiver.receive(chunk, self.now))
        return bool(data)

    def settle(self):
        for _ in range(100_000):
            if not self.step():
                return
        raise AssertionError("the link never went idle")

    def step(self):
        """Return whether anything was left to do."""
        return self.transfer(self.primary) | self.transfer(self.secondary) or self.pass_time()

    def pass_time(self):
        """Go to the next deadline. Return whether there was one."""
        deadlines = [end.deadline for end in self.lines if end.deadline is not None]
        if deadlines:
            self.now = max(self.now, min(deadlines))
            for end in self.lines:
                self._note(end, end.handle_timer(self.now))
        return bool(deadlines)

    def events(self, end):
        """Return and forget an end's events, each with its type, which `==` would ignore."""
        events, self._events[end] = self._events[end], []
        return typed(events)

    def messages(self, end, endpoint):
        events = self._events[end]
        return [e.data for e in events if isinstance(e, Message) and e.endpoint == endpoint]

    def _note(self, end, events):
        self._events[end] += events
        if any(isinstance(event, ResetRequested) for event in events):
            self.secondary.boot(self.now, RESET_SOFTWARE)
            for endpoint in self.endpoints:
                self.secondary.listen(endpoint, self.now)


def connected(**options):
    return Pair(**options).start().connect()


def encrypted(protocol=6, cpc_version=None, rekey_after=2**29, **options):
    """Return a pair that is bound but not started."""
    primary = Primary(keys=[KEY], rekey_after=rekey_after)
    secondary = Secondary(
        protocol, cpc_version, security="ecdh", binding_key=KEY, rekey_after=rekey_after
    )
    return Pair(primary=primary, secondary=secondary, **options)


def typed(events):
    return [(type(event), *event) for event in events]


def frames_from(end):
    return Deframer().feed(end.data_to_send(), 0)


def ask(secondary, kind, prop=None, value=b""):
    """Zero the sequence of endpoint 0, send one command in an I-frame and return the reply."""
    request = encode_frame(0, 0x08, Command(kind, 7, prop, value).encode())
    secondary.receive(encode_frame(0, 0xF1) + request, 0)
    return decode_command(frames_from(secondary)[-1][2])
