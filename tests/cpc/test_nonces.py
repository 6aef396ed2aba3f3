"""Whatever happens to an encrypted link, no key meets a nonce twice and no message goes astray."""

import random
from unittest.mock import patch

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from hubemu_cpc import Cause, Closed, LinkDown, Message, Primary, Secondary
from tests.cpc.helpers import KEY, Pair, clean, cut

ENDPOINTS = (90, 91)
# The protocol, and a release. 4.4 restarts its counters with each connection.
RELEASES = [(6, (4, 8, 0)), (5, (4, 5, 0)), (5, (4, 4, 1))]

endpoints = st.sampled_from(ENDPOINTS)
roles = st.sampled_from(["primary", "secondary"])
losses = st.lists(st.sampled_from([clean, clean, cut]), min_size=1, max_size=12)


class EncryptedLink(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.nonces = nonces = []

        class Watched:
            def __init__(self, key):
                self.key = key

            def encrypt(self, nonce, *rest):
                nonces.append((self.key, nonce))
                return AESGCM(self.key).encrypt(nonce, *rest)

        self.watch = patch("hubemu_cpc._session.AESGCM", Watched)
        self.watch.start()
        self.pair = None

    @initialize(release=st.sampled_from(RELEASES), rekey_after=st.sampled_from([2**29, 8, 13]))
    def connect_all(self, release, rekey_after):
        options = {"rekey_after": rekey_after, "random": random.Random(0).randbytes}
        secondary = Secondary(*release, security="ecdh", binding_key=KEY, **options)
        self.pair = Pair(clean, Primary(keys=[KEY], **options), secondary, ENDPOINTS)
        self.pair.start().connect()
        self.count = 0
        self.last_received = {}

    @rule(role=roles, endpoint=endpoints, count=st.integers(1, 9))
    def send(self, role, endpoint, count):
        end, sent = getattr(self.pair, role), []
        for _ in range(count if end.is_connected(endpoint) else 0):
            self.count += 1
            sent.append(self.count.to_bytes(4))
            end.send(endpoint, sent[-1], self.pair.now)
        self.just_sent = sent

    @rule(steps=losses)
    def exchange(self, steps):
        for number, line in enumerate(steps):
            self.pair.use_line(line)
            self.pair.transfer(self.pair.secondary if number % 2 else self.pair.primary)
        self.pair.use_line(clean)

    @rule(endpoint=endpoints, seed=st.integers(0, 99))
    def talk_through_losses(self, endpoint, seed):
        """Long enough for sessions to change under frames in flight."""
        dice = random.Random(seed)
        for role in ("primary", "secondary"):
            self.send(role, endpoint, 9)
            self.send(role, dice.choice(ENDPOINTS), 2)
        for _ in range(5):
            self.exchange(dice.choices([clean, cut], [4, 1], k=8))
            self.resend()

    @rule()
    def resend(self):
        self.pair.pass_time()

    @rule(
        role=roles,
        endpoint=endpoints,
        is_orderly=st.booleans(),
        at_once=st.booleans(),
        steps=losses,
    )
    def reopen(self, role, endpoint, is_orderly, at_once, steps):
        pair = self.pair
        self.send("primary", endpoint, 2)
        self.send("secondary", endpoint, 2)
        self.exchange(steps)
        end = getattr(pair, role)
        if end.is_connected(endpoint):
            (end.shutdown if is_orderly else end.terminate)(endpoint, pair.now)
        if not at_once:
            self.finish()
        pair.secondary.listen(endpoint, pair.now)
        if pair.primary.is_ready and endpoint not in pair.primary._channels:
            pair.primary.connect(endpoint, pair.now)

    @rule(role=roles, endpoint=endpoints)
    def pause(self, role, endpoint):
        getattr(self.pair, role).pause(endpoint)

    @precondition(lambda self: self.count % 3 == 1)
    @rule(role=roles)
    def reset(self, role):
        pair = self.pair
        if role == "secondary":
            pair.secondary.boot(pair.now)
            self.finish()
        pair.primary.start(pair.now)
        self.finish()

    @rule()
    def all_endpoints_still_work(self):
        pair = self.pair
        self.finish()
        if not pair.primary.is_ready:
            pair.start()
        for endpoint in ENDPOINTS:
            pair.secondary.listen(endpoint, pair.now)
        self.check_events()
        pair.connect()
        for role, receiver in (("secondary", pair.primary), ("primary", pair.secondary)):
            for endpoint in ENDPOINTS:
                self.send(role, endpoint, 3)
                pair.settle()
                assert pair.messages(receiver, endpoint) == self.just_sent

    def finish(self):
        for end in self.pair.lines:
            for endpoint in ENDPOINTS:
                end.resume(endpoint)
        self.pair.settle()

    @invariant()
    def no_nonce_is_used_twice(self):
        assert len(set(self.nonces)) == len(self.nonces) > 0

    @invariant()
    def check_events(self):
        for end in self.pair.lines:
            for kind, *fields in self.pair.events(end):
                if kind is Message:
                    assert fields[1] > self.last_received.get((end, fields[0]), b"")
                    self.last_received[end, fields[0]] = fields[1]
                elif kind is Closed:
                    assert "security" not in fields[1]
                elif kind is LinkDown:
                    assert "security" not in fields[0]
                    assert fields[1] not in (Cause.WRONG_KEY, Cause.SESSION_FAILED)

    def teardown(self):
        try:
            if self.pair is not None:
                self.all_endpoints_still_work()
                self.no_nonce_is_used_twice()
        finally:
            self.watch.stop()


TestEncryptedLink = EncryptedLink.TestCase
TestEncryptedLink.settings = settings(stateful_step_count=25)
