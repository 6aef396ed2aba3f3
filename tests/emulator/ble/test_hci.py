"""The controller and the hub's host, each on its own."""

from struct import pack
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.ble import hci
from hubemu.ble.air import BleAir
from hubemu.ble.controller import Controller
from hubemu.ble.host import BleHost
from hubemu.clock import SECOND, Clock

ADVERT = hci.Advert("c20102030405", b"\x02\x01\x06")
OTHER = ADVERT._replace(address="c2aabbccddee")
ALL = b"\xff" * 8


class Bench:
    def __init__(self):
        self.clock, self.sent = Clock(), []
        self.chip = Controller(self.clock, BleAir(self.clock), "02000000000a1717", self.sent.append)

    def status(self, opcode, parameters=b""):
        self.chip.receive(hci.command(opcode, parameters))
        answered, status = hci.answer_in(*hci.event_in(self.sent.pop()))
        assert answered == opcode
        return status

    def do(self, *command):
        assert self.status(*command) == hci.SUCCESS

    def reported(self, *adverts):
        self.sent.clear()
        for advert in adverts:
            self.chip.hear(advert)
        return [each for packet in self.sent for each in hci.adverts_in(packet[3:])]


class Scanner:
    """The hub's host, with nothing behind endpoint 14."""

    def __init__(self):
        self.clock, self.sent, self.heard, self.log = Clock(), [], [], []
        radio = SimpleNamespace(users={}, send=lambda endpoint, data: self.sent.append(data))
        firmware = SimpleNamespace(ble_advert=lambda *advert: self.heard.append(advert))
        self.host = BleHost(
            self.clock, radio, lambda level, tag, text: self.log.append(text), lambda: firmware
        )
        self.host.scan(True)

    def answer(self, status=hci.SUCCESS):
        (packet,), self.sent[:] = self.sent, []
        self.host.receive(hci.completion(hci.command_in(packet)[0], status))


@pytest.fixture
def bench():
    return Bench()


def scan_parameters(interval=16, window=16, own_type=0, policy=0):
    return hci.LE_SET_SCAN_PARAMETERS, pack("<BHHBB", 0, interval, window, own_type, policy)


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ((0x200A, b"\1"), hci.UNKNOWN_COMMAND),
        ((0xFC00, b""), hci.UNKNOWN_COMMAND),
        ((hci.RESET, b"\0"), hci.INVALID_PARAMETERS),
        (scan_parameters(window=17), hci.INVALID_PARAMETERS),
        ((hci.LE_SET_SCAN_ENABLE, b"\2\0"), hci.INVALID_PARAMETERS),
        ((hci.LE_SET_EXTENDED_SCAN_PARAMETERS, b"\0\0\5" + bytes(10)), hci.UNSUPPORTED_VALUE),
    ],
)
def test_refusals(bench, command, status):
    assert bench.status(*command) == status


def test_a_scan_reports_once_it_is_unmasked_and_fixes_its_settings(bench):
    bench.do(*scan_parameters(own_type=hci.RANDOM_ADDRESS))
    assert bench.status(hci.LE_SET_SCAN_ENABLE, b"\1\0") == hci.INVALID_PARAMETERS
    bench.do(hci.LE_SET_RANDOM_ADDRESS, ALL[:6])
    bench.do(hci.LE_SET_SCAN_ENABLE, b"\1\0")
    assert bench.reported(ADVERT) == []
    bench.do(hci.SET_EVENT_MASK, ALL)
    assert bench.reported(ADVERT, ADVERT) == [ADVERT, ADVERT]
    assert bench.status(*scan_parameters()) == hci.DISALLOWED
    assert bench.status(hci.LE_SET_EXTENDED_SCAN_ENABLE, bytes(6)) == hci.DISALLOWED
    bench.do(hci.RESET)
    bench.do(hci.LE_SET_EXTENDED_SCAN_ENABLE, bytes(6))
    assert bench.reported(ADVERT) == []


def test_the_accept_list_and_the_duplicate_filter(bench):
    bench.do(hci.SET_EVENT_MASK, ALL)
    bench.do(hci.LE_ADD_TO_ACCEPT_LIST, b"\1" + hci.address_bytes(ADVERT.address))
    bench.do(*scan_parameters(policy=1))
    for _ in range(2):
        bench.do(hci.LE_SET_SCAN_ENABLE, b"\1\1")
        assert bench.reported(OTHER, ADVERT, ADVERT) == [ADVERT]
        assert bench.status(hci.LE_CLEAR_ACCEPT_LIST) == hci.DISALLOWED
        bench.do(hci.LE_SET_SCAN_ENABLE, b"\0\0")


@pytest.mark.parametrize("period", [0, 2])
def test_an_extended_scan_ends_or_rests_after_its_duration(bench, period):
    bench.do(hci.SET_EVENT_MASK, ALL)
    bench.do(hci.LE_SET_EVENT_MASK, ALL)
    bench.do(hci.LE_SET_EXTENDED_SCAN_ENABLE, pack("<BBHH", 1, 0, 100, period))
    bench.clock.run_until(2 * SECOND)
    assert bench.sent == ([] if period else [bytes.fromhex("043e0111")])
    assert bench.reported(ADVERT) == []
    bench.clock.run_until(3 * SECOND)
    assert bench.reported(ADVERT) == ([ADVERT] if period else [])


@given(
    st.lists(
        st.tuples(st.sampled_from([*range(0x2001, 0x2013), 0x2041, 0x2042]), st.binary(max_size=9))
    )
)
def test_each_command_gets_one_answer(commands):
    bench = Bench()
    for command in commands:
        bench.status(*command)
        assert bench.sent == []


def test_the_host_waits_for_its_endpoint_and_for_each_answer():
    scanner = Scanner()
    scanner.clock.run_until(60 * SECOND)
    assert scanner.sent == scanner.log == []
    scanner.host.connected()
    for _ in range(4):
        scanner.answer()
    scanner.clock.run_until(120 * SECOND)
    assert (scanner.sent, scanner.log) == ([], ["Scanning"])
    scanner.host.receive(hci.event(hci.HARDWARE_ERROR, b"\0"))
    scanner.clock.run_until(125 * SECOND)
    assert scanner.sent == [hci.command(hci.RESET)]


@pytest.mark.parametrize(
    ("status", "trouble"), [(None, "does not answer"), (3, "refused to reset: status 0x03")]
)
def test_the_host_tries_again_and_complains_once(status, trouble):
    scanner = Scanner()
    scanner.host.connected()
    for attempt in range(1, 4):
        assert scanner.sent == [hci.command(hci.RESET)]
        scanner.answer(status) if status else scanner.sent.clear()
        scanner.clock.run_until(attempt * 5 * SECOND)
    assert scanner.log == [f"The controller {trouble}"] and scanner.clock.is_settled


@pytest.mark.parametrize("extended", [False, True])
def test_the_host_takes_several_reports_from_one_event(extended):
    scanner = Scanner()
    first, second = (hci.report(each, extended) for each in (ADVERT, OTHER))
    both = first[:1] + b"\2" + first[2:] + second[2:]
    scanner.host.receive(hci.event(hci.LE_META, both))
    scanner.host.receive(hci.event(hci.LE_META, both[:-1]))
    assert scanner.heard == [ADVERT, OTHER, ADVERT]


@given(
    st.sampled_from([0x0E, 0x0F, 0x3E]),
    st.sampled_from([b"", b"\2", b"\x0d"]),
    st.binary(max_size=60),
)
def test_the_host_survives_any_event(code, start, rest):
    scanner = Scanner()
    scanner.host.connected()
    scanner.host.receive(rest)
    scanner.host.receive(hci.event(code, start + rest))
    assert all(len(address) == 12 and data in rest for address, data in scanner.heard)
