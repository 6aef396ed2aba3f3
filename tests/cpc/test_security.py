import subprocess
import sys
from binascii import crc_hqx

import pytest

from hubemu_cpc import (
    BindFailed,
    Bound,
    Cause,
    Closed,
    CpcUsageError,
    Deframer,
    LinkDown,
    Offered,
    Primary,
    Ready,
    Secondary,
    Unbound,
    encode_frame,
)
from hubemu_cpc._system import SET, TWO_U32, Command
from tests.cpc.helpers import ECHO, KEY, Pair, clean, connected, cut, encrypted, noisy

OTHER_KEY = bytes(16)


def outcome(pair):
    """Settle, and return the type and the cause of the primary's last event."""
    pair.settle()
    kind, *fields = pair.events(pair.primary)[-1]
    return kind, fields[1] if kind in (LinkDown, BindFailed) else None


def unbound(method="ecdh", **options):
    pair = Pair(secondary=Secondary(security=method, **options))
    pair.secondary.boot(0)
    return pair


def tapped(pair):
    wire = []
    pair.use_line(lambda data: wire.append(data) or [data])
    return wire


@pytest.mark.parametrize(("method", "key"), [("ecdh", None), ("plaintext", KEY)])
def test_binding_gives_both_ends_one_key_that_outlives_a_reset(method, key):
    pair = unbound(method)
    pair.primary.bind(0, key)
    pair.settle()
    [(_, ours), (kind, info)] = pair.events(pair.primary)
    assert (kind, info.security) == (Ready, True)
    assert (Bound, ours) in pair.events(pair.secondary)
    assert ours == pair.secondary.binding_key == (key or ours)
    assert repr(Bound(ours)) == "Bound(key=...)"
    assert Pair(clean, Primary(keys=[ours]), pair.secondary).start().primary.is_encrypted


def test_starting_never_binds():
    pair = unbound().start()
    [(_, _, cause, info)] = pair.events(pair.primary)
    assert (cause, info.security, pair.secondary.binding_key) == (Cause.NOT_BOUND, True, None)


@pytest.mark.parametrize(
    ("options", "key", "cause"),
    [
        ({"method": "ecdh"}, KEY, Cause.WRONG_METHOD),
        ({"method": "plaintext"}, None, Cause.WRONG_METHOD),
        ({"binding_key": OTHER_KEY}, None, Cause.ALREADY_BOUND),
        ({"method": None}, None, Cause.NOT_ENCRYPTED),
    ],
)
def test_refused_binding_changes_and_reveals_nothing(options, key, cause):
    pair = unbound(**options)
    wire = tapped(pair)
    pair.primary.bind(0, key)
    assert outcome(pair) == (BindFailed, cause)
    assert pair.secondary.binding_key == options.get("binding_key")
    assert KEY not in b"".join(wire)


@pytest.mark.parametrize("seed", range(20))
def test_binding_survives_noise(seed):
    pair = unbound()
    pair.primary.bind(0)
    while not pair.primary._channels:
        pair.step()
    pair.use_line(noisy(seed))
    assert outcome(pair) == (Ready, None)
    assert pair.primary.binding_key == pair.secondary.binding_key


@pytest.mark.parametrize("in_session", [True, False])
@pytest.mark.parametrize("allowed", [True, False])
def test_unbinding_is_up_to_the_firmware(allowed, in_session):
    pair = unbound(binding_key=KEY, allow_unbind=allowed)
    if in_session:
        pair = Pair(clean, Primary(keys=[KEY]), pair.secondary).start()
    pair.primary.unbind(pair.now)
    assert outcome(pair) == ((Unbound, None) if allowed else (BindFailed, Cause.DENIED))
    assert pair.secondary.binding_key == (None if allowed else KEY)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([], (LinkDown, Cause.NO_KEY)),
        ([OTHER_KEY], (LinkDown, Cause.WRONG_KEY)),
        ([OTHER_KEY, b"x" * 16, KEY], (Ready, None)),
    ],
)
def test_keys_are_tried_in_turn(keys, expected):
    pair = Pair(clean, Primary(keys=keys), encrypted().secondary).start()
    assert outcome(pair) == expected
    assert (pair.primary.binding_key == KEY) == pair.primary.is_ready


def test_a_primary_that_was_given_a_key_or_made_one_never_runs_in_the_clear():
    pair = unbound()
    pair.primary.bind(0)
    assert outcome(pair) == (Ready, None)
    for primary in (Primary(keys=[KEY]), pair.primary):
        assert outcome(Pair(primary=primary).start()) == (LinkDown, Cause.NOT_ENCRYPTED)


def test_only_endpoints_that_say_so_are_plain():
    pair = encrypted().start().connect()
    pair.secondary.listen(5, pair.now, encrypted=False)
    pair.primary.connect(5, pair.now)
    pair.primary.list_endpoints(pair.now)
    pair.settle()
    assert (Offered, (5, ECHO)) in pair.events(pair.primary)
    wire = tapped(pair)
    for end in pair.lines:
        end.send(5, b"public", pair.now)
        end.send(ECHO, b"secret" * 42 + b"1234", pair.now)
    pair.settle()
    assert (b"".join(wire).count(b"public"), b"".join(wire).count(b"secret")) == (2, 0)
    assert all(len(pair.messages(end, ECHO)[0]) == 256 for end in pair.lines)


def test_endpoint_1_is_not_the_callers():
    pair = encrypted().start()
    for call in (pair.primary.connect, pair.primary.terminate, pair.secondary.listen):
        with pytest.raises(CpcUsageError, match="from 2 to 255"):
            call(1, 0)
    with pytest.raises(CpcUsageError, match="not connected"):
        pair.primary.send(1, b"\1\0\1\0\1", 0)


def sessions_in(wire):
    frames = Deframer().feed(b"".join(wire), 0)
    return len({p for endpoint, _, p in frames if endpoint == 1 and p[2:4] == b"\4\0"})


@pytest.mark.parametrize(("protocol", "echoes"), [(5, 100), (6, 49)])
def test_rekeying_follows_each_protocols_rule(protocol, echoes):
    """Protocol 5 watches each counter. 6 adds them up, with the 10 frames of setting up."""
    pair = encrypted(protocol, rekey_after=100 if protocol == 5 else 108).start().connect()
    wire = tapped(pair)
    for number in range(1, echoes + 2):
        for end in pair.lines:
            end.send(ECHO, b"%d" % number, pair.now)
        pair.settle()
        assert sessions_in(wire) == (number >= echoes)
    assert all(len(pair.messages(end, ECHO)) == echoes + 1 for end in pair.lines)


@pytest.mark.parametrize(("release", "sessions"), [((4, 5, 0), 0), ((4, 4, 1), 1)])
def test_reopening_takes_a_new_session_only_where_counters_restart(release, sessions):
    pair = encrypted(5, release).start().connect()
    wire = tapped(pair)
    pair.primary.terminate(ECHO, pair.now)
    pair.settle()
    pair.secondary.listen(ECHO, pair.now)
    pair.connect()
    assert sessions_in(wire) == sessions


@pytest.mark.parametrize("release", [(4, 5, 0), (4, 4, 1)])
def test_a_frame_lost_at_closing_does_not_lend_its_nonce_to_the_next(release):
    pair = encrypted(5, release).start().connect()
    sealed = []
    for _ in range(2):
        for end in pair.lines:
            end.send(ECHO, b"the same", pair.now)
            sealed.append(end.data_to_send())
        pair.primary.terminate(ECHO, pair.now)
        pair.settle()
        pair.secondary.listen(ECHO, pair.now)
        pair.connect()
    assert len(set(sealed)) == 4


@pytest.mark.parametrize("protocol", [5, 6])
@pytest.mark.parametrize("rekeys", [1, 50])
def test_a_frame_sealed_before_a_rekey_arrives_after_it(protocol, rekeys):
    pair = encrypted(protocol, rekey_after=32, endpoints=(5, ECHO)).start().connect()
    pair.primary.pause(5)
    for message in (b"old key", b"new key"):
        pair.secondary.send(5, message, pair.now)
    wire = tapped(pair)
    while sessions_in(wire) < rekeys:
        for _ in range(32):
            pair.primary.send(ECHO, b"x", pair.now)
        while pair.primary.queued(ECHO):
            pair.step()
    pair.primary.resume(5)
    pair.settle()
    assert pair.messages(pair.primary, 5) == [b"old key", b"new key"]


def test_secondary_refuses_to_count_backwards():
    pair = encrypted().start().connect()
    pair.secondary.send(ECHO, b"uses counter 0", pair.now)
    pair.secondary.terminate(ECHO, pair.now)
    pair.secondary.listen(ECHO, pair.now)
    for received, prop in ((0, 0), (2**31, 0), (1, 0x700 + ECHO)):
        request = Command(SET, 0, 0x700 + ECHO, TWO_U32.pack(received, 0))
        assert pair.secondary._answer(request).prop == prop


def with_unnoticed_damage(data):
    """Change a frame's payload in one of the ways that its CRC cannot see."""
    damaged = data[:8] + bytes(a ^ b for a, b in zip(data[8:11], b"\x01\x10\x21", strict=True))
    damaged += data[11:]
    assert crc_hqx(damaged[7:-2], 0) == crc_hqx(data[7:-2], 0)
    return [damaged]


@pytest.mark.parametrize("is_encrypted", [True, False])
def test_only_encryption_catches_damage_that_the_crc_misses(is_encrypted):
    pair = encrypted().start().connect() if is_encrypted else connected()
    pair.primary.send(ECHO, b"intact", pair.now)
    pair.use_line(with_unnoticed_damage)
    pair.transfer(pair.primary)
    pair.use_line(clean)
    pair.settle()
    [message] = pair.messages(pair.secondary, ECHO)
    assert (message == b"intact") == is_encrypted


def test_plain_replayed_and_reflected_frames_are_not_delivered():
    pair = encrypted().start().connect()
    wire = tapped(pair)
    for number in range(8):  # once round the sequence numbers
        pair.primary.send(ECHO, b"%d" % number, pair.now)
    pair.settle()
    for end in pair.lines:
        for frame in (wire[0], encode_frame(ECHO, 0, b"in the clear"), encode_frame(ECHO, 0, b"x")):
            assert end.receive(frame, pair.now) == []
            assert Deframer().feed(end.data_to_send(), 0) == [(ECHO, 0x90, b"\4")]


def test_frames_that_never_decrypt_close_the_endpoint():
    pair = encrypted().start().connect()
    pair.secondary._channels[ECHO].counters.received += 1
    pair.primary.send(ECHO, b"x", pair.now)
    pair.settle()
    assert pair.events(pair.primary) == [(Closed, ECHO, "rejected: security")]


def test_dead_line_in_a_rekey_is_reported():
    pair = encrypted(rekey_after=12).start().connect()
    pair.primary.send(ECHO, b"11", pair.now)
    pair.primary.send(ECHO, b"12", pair.now)
    while len(pair.messages(pair.secondary, ECHO)) < 2:
        pair.step()
    pair.use_line(cut)
    assert outcome(pair) == (LinkDown, Cause.SILENT)


def test_a_session_is_never_saved_but_a_waiting_radio_is():
    pair = encrypted()
    pair.secondary.boot(0)
    pair.secondary.listen(ECHO, 0)
    pair.secondary.data_to_send()
    copy = encrypted().secondary
    copy.restore(pair.secondary.save())
    assert copy.save() == pair.secondary.save()
    pair.start()
    for end in pair.lines:
        with pytest.raises(CpcUsageError, match="encrypted session"):
            end.save()


def test_plain_links_import_no_cryptography():
    code = (
        "import sys; from tests.cpc.helpers import connected; connected();"
        "assert not {'cryptography', 'serial', 'asyncio'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=__file__.rpartition("tests")[0])
