"""Both roles against recordings of Silicon Labs' own stack, byte for byte."""

from itertools import pairwise

import pytest

from hubemu_cpc import (
    RESET_SOFTWARE,
    Closed,
    Connected,
    Deframer,
    LinkDown,
    Listening,
    Message,
    Primary,
    Ready,
    ResetRequested,
    Secondary,
    encode_frame,
)
from hubemu_cpc._system import CPC_VERSION, IS, THREE_U32, Command, decode_command
from tests.interop import peers

pytestmark = pytest.mark.interop

ECHO = 90


def load(name):
    """Return the secondary's settings, and `(time, from the primary?, bytes)` for each frame."""
    vector = peers.outside_json(f"cpc/{name}.json")
    frames = [
        (round(f.get("t_ms", 0) * 1000), f["dir"] == "primary>secondary", bytes.fromhex(f["hex"]))
        for f in vector["frames"]
    ]
    return vector.get("secondary"), frames


def split(data):
    frames = [encode_frame(*frame) for frame in Deframer().feed(data, 0)]
    assert b"".join(frames) == data
    return frames


def replay_to_secondary(name, listens_again):
    """Play the primary's part. Return our transcript and the recorded one."""
    settings, recorded = load(name)
    secondary = Secondary(
        protocol=settings["protocol"],
        cpc_version=tuple(map(int, settings["cpc_version"].split("."))),
        bitrate=settings["bitrate"],
        flow_control=settings["flow_control"],
        rx_capability=settings["rx_capability"],
    )
    transcript = []

    def note_output(now):
        transcript.extend((now, False, frame) for frame in split(secondary.data_to_send()))

    secondary.boot(0)
    secondary.listen(ECHO, 0)
    note_output(0)
    closed = False
    for now, from_primary, frame in recorded:
        if not from_primary:
            continue
        while (due := secondary.deadline) is not None and due <= now:
            assert secondary.handle_timer(due) == []
            note_output(due)
        transcript.append((now, True, frame))
        events = secondary.receive(frame, now)
        if closed and listens_again:
            secondary.listen(ECHO, now)
        closed = any(isinstance(event, Closed) for event in events)
        for event in events:
            if isinstance(event, Message):
                secondary.send(event.endpoint, event.data, now)
            elif isinstance(event, ResetRequested):
                secondary.boot(now, RESET_SOFTWARE)
                secondary.listen(ECHO, now)
        note_output(now)
    assert secondary.deadline is None
    return transcript, recorded


def untimed(transcript):
    return [(from_primary, frame.hex()) for _, from_primary, frame in transcript]


@pytest.mark.parametrize(
    ("name", "listens_again"), [("sdk_both_roles_v5", True), ("sdk_secondary_edge_cases", False)]
)
def test_secondary_answers_as_the_sdk_does(name, listens_again):
    ours, recorded = replay_to_secondary(name, listens_again)
    assert untimed(ours) == untimed(recorded)


def test_secondary_backs_off_as_the_sdk_does():
    def pauses_before_resends(transcript):
        return [
            later[0] - earlier[0]
            for earlier, later in pairwise(transcript)
            if earlier[1:] == later[1:]
        ]

    ours, recorded = replay_to_secondary("sdk_secondary_edge_cases", listens_again=False)
    assert len(pauses_before_resends(recorded)) == 4
    assert pauses_before_resends(ours) == pytest.approx(pauses_before_resends(recorded), rel=0.05)


def without_junk(frame):
    """Cut off the two bytes that the SDK's primary appends to its TX capability."""
    [(endpoint, control, payload)] = Deframer().feed(frame, 0)
    command = decode_command(payload) if endpoint == 0 else None
    if command and command.prop == 0x21 and len(command.value) == 4:
        return encode_frame(0, control, command._replace(value=command.value[:2]).encode())
    return frame


def with_protocol_first(recorded):
    """Swap two exchanges: our primary asks for the protocol before it sets its TX capability."""
    parsed = [Deframer().feed(frame, 0)[0] for _, _, frame in recorded]
    commands = [decode_command(p) if control == 0xC4 else None for _, control, p in parsed]
    first = next(n for n, command in enumerate(commands) if command and command.prop == 0x21)
    assert [command.prop for command in commands[first : first + 4]] == [0x21, 0x21, 0x01, 0x01]
    swapped = list(recorded)
    for here, there in ((0, 2), (1, 3), (2, 0), (3, 1)):
        command = commands[first + there]._replace(seq=commands[first + here].seq)
        swapped[first + here] = (
            *recorded[first + here][:2],
            encode_frame(0, 0xC4, command.encode()),
        )
    return swapped


def test_primary_asks_as_the_sdk_does():
    recorded = with_protocol_first(load("sdk_both_roles_v5")[1])
    expected = [(now, mine, without_junk(frame)) for now, mine, frame in recorded]
    assert sum(a != b for a, b in zip(expected, recorded, strict=True)) == 1
    pings = [b"ping%d" % number for number in range(9)]
    primary = Primary(protocol=5)
    transcript, events = [], []
    unsent = list(pings)
    for now, from_primary, frame in recorded:
        if from_primary:
            continue
        transcript.append((now, False, frame))
        for event in primary.receive(frame, now):
            events.append(event)
            if isinstance(event, LinkDown):
                primary.start(now)
            elif isinstance(event, Ready):
                primary.connect(ECHO, now)
            elif isinstance(event, Connected | Message) and unsent:
                primary.send(ECHO, unsent.pop(0), now)
            elif isinstance(event, Message):
                primary.terminate(ECHO, now)
        transcript.extend((now, True, frame) for frame in split(primary.data_to_send()))

    assert untimed(transcript) == untimed(expected)
    assert list(map(type, events)) == [LinkDown, Ready, Connected, *[Message] * 9, Listening]
    assert [event.data for event in events[3:-1]] == pings
    assert primary.info[:8] == (5, (4, 5, 0), "UNDEFINED", 256, True, 115200, 0, RESET_SOFTWARE)
    assert primary.deadline is None


def test_frame_from_a_real_dongle():
    _, [(_, _, frame)] = load("hardware_frame")
    [(endpoint, control, payload)] = Deframer().feed(frame, 0)
    assert (endpoint, control) == (0, 0xC4)
    assert decode_command(payload) == Command(IS, 0, CPC_VERSION, THREE_U32.pack(4, 3, 1))

    secondary = Secondary(cpc_version=(4, 3, 1))
    secondary.boot(0)
    secondary.data_to_send()
    secondary.receive(encode_frame(0, 0xC4, bytes.fromhex("0200040003000000")), 0)
    assert secondary.data_to_send() == frame
