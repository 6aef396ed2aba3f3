import pytest

from hubemu.served_radio.baud import misheard
from hubemu_cpc import (
    RESET_SOFTWARE,
    RESET_WATCHDOG,
    Cause,
    CpcUsageError,
    LinkDown,
    Primary,
    Ready,
    ResetRequested,
    Secondary,
    SecondaryInfo,
    encode_frame,
)
from hubemu_cpc import _system as system
from hubemu_cpc._system import GET, IS, SET, Command, status_reply
from tests.cpc.helpers import ECHO, Pair, ask, bytewise, clean, connected, cut, typed


@pytest.mark.parametrize("line", [clean, bytewise])
@pytest.mark.parametrize("protocol", [5, 6])
def test_primary_learns_about_the_secondary(line, protocol):
    secondary = Secondary(protocol, (4, 7, 1), "1.2-é", 460800, False, 512)
    pair = Pair(line, Primary(rx_capability=100), secondary).start()
    info = SecondaryInfo(protocol, (4, 7, 1), "1.2-é", 512, False, 460800, 0, RESET_SOFTWARE)
    assert pair.events(pair.primary) == [(Ready, info)]
    assert pair.events(secondary) == [(ResetRequested, False)]
    assert (pair.primary.max_message, secondary.max_message) == (512, 100)


def test_primary_learns_of_a_bootloader():
    info = Pair(secondary=Secondary(bootloader_version=0x02040002)).start().primary.info
    assert (info.bootloader_type, info.bootloader_version) == (3, 0x02040002)


def losing(number):
    """Return a line that loses only the given transfer."""
    count = iter(range(1000))
    return lambda data: [] if next(count) == number else [data]


@pytest.mark.parametrize("number", range(22))
def test_startup_survives_the_loss_of_any_transfer(number):
    pair = Pair(losing(number)).start()
    assert pair.primary.is_ready
    assert pair.now > 200_000


def test_silent_line_is_reported_in_two_seconds():
    pair = Pair(cut).start()
    assert pair.events(pair.primary) == [
        (
            LinkDown,
            "start-up failed: no answer to the request for property 0x202",
            "no_answer",
            None,
        )
    ]
    assert pair.now == pytest.approx(2_000_000, rel=0.05)
    with pytest.raises(CpcUsageError, match="not ready"):
        pair.primary.connect(ECHO, pair.now)


def test_no_try_holds_a_choice_of_a_bootloaders_menu():
    """The sequence number, and with it the checksum, changes with each start."""
    primary, heard = Primary(), set()
    for _ in range(256):
        secondary = Secondary()
        secondary.boot(0)
        primary.start(0)
        for _ in ("the reboot mode", "the reset"):
            heard.add(request := primary.data_to_send())
            secondary.receive(request, 0)
            primary.receive(secondary.data_to_send(), 0)
    assert len(heard) > 100
    for rate in (115_200, 230_400, 460_800, 921_600):
        assert not {byte for each in heard for byte in misheard(each, rate, 115_200)} & set(b"12")


def test_lost_announcement_is_reported():
    pair = Pair()
    announcement = encode_frame(0, 0xC0, status_reply(0, RESET_SOFTWARE).encode())
    pair.lines[pair.secondary] = lambda data: [data.replace(announcement, b"")]
    [(kind, reason, cause, _)] = pair.start().events(pair.primary)
    assert (kind, cause) == (LinkDown, Cause.NO_ANNOUNCEMENT)
    assert "did not come back" in reason


@pytest.mark.parametrize(
    ("prop", "value", "reason", "cause"),
    [
        (system.PROTOCOL_VERSION, b"\x03", "speaks protocol 3", Cause.PROTOCOL_MISMATCH),
        (system.PROTOCOL_VERSION, b"\x07", "speaks protocol 7", Cause.PROTOCOL_MISMATCH),
        (system.CAPABILITIES, b"\x09\0\0\0", "endpoint 1 failed", Cause.SESSION_FAILED),
        (
            system.CPC_VERSION,
            b"\x04",
            "bad answer to the request for property 0x3",
            Cause.BAD_ANSWER,
        ),
    ],
)
def test_unusable_secondary_is_reported(prop, value, reason, cause):
    pair = Pair()
    pair.secondary._constants[prop] = value
    [(kind, text, found, _)] = pair.start().events(pair.primary)
    assert (kind, found) == (LinkDown, cause)
    assert reason in text


def test_stray_long_header_only_delays_startup():
    pair = Pair()
    pair.primary.start(0)
    pair.primary.receive(encode_frame(5, 0, bytes(4000))[:7], 0)
    pair.secondary.boot(0)
    pair.settle()
    assert pair.primary.is_ready


def test_every_unexpected_reset_takes_the_link_down():
    pair = connected()
    pair.primary.send(ECHO, b"lost", pair.now)
    for _ in range(2):
        pair.secondary.boot(pair.now, RESET_WATCHDOG)
        pair.settle()
        [down] = pair.events(pair.primary)
        assert down[:3] == (LinkDown, "the secondary reset (cause 120)", Cause.RESET)
        assert pair.primary.last_reset_cause == RESET_WATCHDOG
        assert (pair.primary.info, pair.primary.queued(ECHO)) == (None, 0)
    pair.primary.start(pair.now)
    pair.settle()
    pair.connect()


def test_restart_drops_endpoints_in_use():
    pair = connected()
    pair.secondary.send(ECHO, b"stale", pair.now)
    pair.primary.start(pair.now)
    pair.settle()
    assert [event[0] for event in pair.events(pair.primary)] == [Ready]
    assert not pair.secondary.is_connected(ECHO)


def test_reset_into_the_bootloader():
    secondary = Secondary()
    secondary.boot(0)
    ask(secondary, SET, system.REBOOT_MODE, b"\x01\0\0\0")
    reset = encode_frame(0, 0xC4, Command(system.RESET, 1).encode())
    assert typed(secondary.receive(reset * 2, 0)) == [(ResetRequested, True)]
    assert secondary.deadline is None
    secondary.boot(0)
    assert typed(secondary.receive(reset, 0)) == [(ResetRequested, False)]


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ((9,), 2),
        ((SET, system.REBOOT_MODE, b"\x02\0\0\0"), 3),
        ((SET, system.TX_CAPABILITY, b"\x01"), 3),
        ((SET, system.ENDPOINT_STATE + ECHO, b"\x63"), 3),
        ((GET, 0x999), 13),
        ((SET, 0x203, b"\x01"), 13),
        ((SET, system.BITRATE, bytes(4)), 21),
    ],
)
def test_bad_commands_get_a_status(command, status):
    assert ask(connected().secondary, *command) == status_reply(7, status)


def test_all_endpoint_states():
    secondary = connected(endpoints=[2]).secondary
    secondary.listen(5, 0)
    states = b"\x05\x05\x10".ljust(128, b"\0")
    assert ask(secondary, GET, 0x1100) == Command(IS, 7, 0x1100, states)


@pytest.mark.parametrize(
    "settings",
    [
        {"protocol": 4},
        {"cpc_version": "4.5.0"},
        {"cpc_version": (4, -1, 0)},
        {"app_version": "x" * 201},
        {"bitrate": 2**32},
        {"rx_capability": 5000},
        {"max_queued": 0},
        {"bootloader_version": -1},
        {"security": "aes"},
        {"binding_key": bytes(16)},
        {"rekey_after": 2**29 + 1},
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(CpcUsageError, match=next(iter(settings))):
        Secondary(**settings)
