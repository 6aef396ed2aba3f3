"""The radio's Zigbee stack as a host sees it, with no CPC in between."""

import marshal
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.clock import SECOND, Clock
from hubemu.home.bodies import make_body
from hubemu.home.kinds import KINDS
from hubemu.link import Link
from hubemu.mg24.chip import blank_nvm
from hubemu.mg24.coordinator import Coordinator
from hubemu.zigbee import ezsp, zdo
from hubemu.zigbee.air import Air
from hubemu.zigbee.clusters import PROFILES
from hubemu.zigbee.node import Node

KEY = b"the network key!"
HASHED = {"bitmask": 0x1B84, "link_key": b"a hashed tc key!"}
TOGGLE = {"profile": 0x0104, "cluster": 6, "destination_endpoint": 1, "message": b"\x01\x01\x02"}
NOBODY = 0x4444
both_layouts = pytest.mark.parametrize("version", [13, 14])


class Rig:
    def __init__(self, version=13, nvm=None):
        self.codec = ezsp.codec(version)
        self.status = self.codec.status
        self.clock, self.nvm, self.frames = Clock(), nvm or blank_nvm(), []
        self.air = Air(self.clock)
        self.lamp, self.sensor = self._add("light", "01"), self._add("leak", "02")
        self.reset()

    def reset(self):
        version = self.codec.version
        self.ncp = Coordinator(self.clock, self.air, self.nvm, version, self.frames.append)
        assert self.raw(bytes((0, 0, 0, version)))[3] == version

    def raw(self, frame):
        self.frames.clear()
        self.ncp.receive(frame)
        [response] = self.frames
        self.frames.clear()
        return response

    def ask(self, name, **fields):
        fields = self.codec.blank(ezsp.COMMAND, name) | fields
        response = self.raw(self.codec.encode(9, ezsp.COMMAND, name, fields))
        *header, answer = self.codec.decode(response)
        assert header == [9, ezsp.RESPONSE, name]
        return answer

    def do(self, name, **fields):
        return self.ask(name, **fields)["status"]

    def wait(self, seconds, name=None):
        """The callbacks of this name."""
        self.clock.run_until(self.clock.now + round(seconds * SECOND))
        told = [self.codec.decode(frame)[2:] for frame in self.frames]
        self.frames.clear()
        return [fields for each, fields in told if each == name]

    def form(self, **security):
        usual = {"bitmask": 0x0B04, "link_key": ezsp.WELL_KNOWN_LINK_KEY, "network_key": KEY}
        assert self.do("setInitialSecurityState", **usual | security) == 0
        assert self.do("formNetwork", extended_pan=b"our home", pan=1, channel=15) == 0
        assert self.wait(1, "stackStatusHandler") == [{"status": self.status.network_up}]
        assert self.do("setPolicy", policy=0, decision=ezsp.ALLOW_JOINS) == 0
        return self

    def pair(self):
        assert self.do("permitJoining", seconds=10) == 0
        return {each["eui64"] for each in self.wait(1, "trustCenterJoinHandler")}

    def toggles(self):
        assert self.do("sendUnicast", node=self.lamp.short_address, **TOGGLE) == 0
        [sent] = self.wait(10, "messageSentHandler")
        return sent["status"] == 0

    def _add(self, kind, serial):
        body = make_body(self.clock, serial, kind, kind, KINDS[kind])
        node = Node(self.clock, self.air, body, Link(), "02112233445566" + serial, PROFILES[kind])
        self.air.add(node)
        return node


@both_layouts
def test_what_it_cannot_carry_out_is_an_invalid_command_with_the_reason(version):
    rig = Rig(version)

    def reason(text):
        sequence, _, name, fields = rig.codec.decode(rig.raw(bytes.fromhex(text)))
        assert (sequence, name) == (7, "invalidCommand")
        return fields["status"]

    assert reason("07 00 01 4700") == ezsp.INVALID_FRAME_ID
    assert reason("07 00 01 1900") == ezsp.INVALID_FRAME_ID
    assert reason("07 00 01 3400 00") == ezsp.TRUNCATED
    assert reason("07 00 01 0200 01 0401 0000 00 02 00 0600") == ezsp.TRUNCATED
    assert reason("07 80 01 0500") == ezsp.WRONG_DIRECTION
    assert rig.raw(bytes.fromhex("07 00 00 04"))[:5] == bytes((7, 0x80, 0, version, 2))
    assert reason("07 00 01 0500") == ezsp.VERSION_NOT_SET
    assert rig.raw(bytes.fromhex("07 00 26 00")).hex() == "07805830"
    assert rig.ask("version", version=version)["version"] == version
    assert rig.ask("echo", data=b"hello") == {"data": b"hello"}


def test_a_host_reads_a_reason_of_one_byte_in_any_version():
    assert ezsp.codec(14).decode(bytes.fromhex("07 80 01 5800 31"))[3] == {"status": 0x31}


@both_layouts
def test_settings_hold_until_a_reset_and_sizes_are_fixed_once_the_network_runs(version):
    rig = Rig(version)
    assert rig.do("setConfigurationValue", config=0x06, value=20) == 0
    assert rig.do("setConfigurationValue", config=0x06, value=999) == rig.status.out_of_memory
    assert rig.do("setConfigurationValue", config=0xEE) == rig.status.invalid_id
    assert rig.do("setValue", value_id=0x3A, value=b"\1") == 0
    assert rig.do("setValue", value_id=0x3A, value=b"\1\0") == rig.status.invalid_value
    rig.form()
    assert rig.do("setConfigurationValue", config=0x06, value=4) == rig.status.too_late
    assert rig.do("addEndpoint", endpoint=1) == rig.status.too_late
    assert rig.do("setValue", value_id=0x23, value=bytes(4)) == rig.status.too_late
    assert rig.do("setMulticastTableEntry", index=19, group=7, endpoint=1) == 0
    assert rig.do("setMulticastTableEntry", index=20) == rig.status.bad_index
    assert rig.do("replaceAddressTableEntry", index=2, eui64=b"somebody", node=5) == 0
    assert rig.ask("lookupEui64ByNodeId", node=5)["eui64"] == b"somebody"

    def settings():
        return (
            rig.ask("getConfigurationValue", config=0x06)["value"],
            rig.ask("getValue", value_id=0x3A)["value"],
            rig.ask("getPolicy", policy=0)["decision"],
            rig.ask("getMulticastTableEntry", index=19)["group"],
            rig.ask("lookupNodeIdByEui64", eui64=b"somebody")["node"],
        )

    assert settings() == (20, b"\1", 1, 7, 5)
    rig.reset()
    assert settings() == (8, b"\0", 0, 0, 0xFFFF)


@both_layouts
def test_only_so_many_unicasts_are_in_flight(version):
    rig = Rig(version)
    assert rig.do("sendUnicast", node=NOBODY) == rig.status.network_down
    assert rig.ask("getConfigurationValue", config=ezsp.UNICAST_COUNT_CONFIG)["value"] == 10
    assert rig.do("setConfigurationValue", config=ezsp.UNICAST_COUNT_CONFIG, value=3) == 0
    rig.form()
    assert rig.do("sendUnicast", node=NOBODY, message=bytes(83)) == rig.status.message_too_long
    for _ in range(2):
        statuses = [rig.do("sendUnicast", node=NOBODY, tag=tag) for tag in range(4)]
        assert statuses == [0, 0, 0, rig.status.too_many_messages]
        ended = [(each["tag"], each["status"]) for each in rig.wait(5, "messageSentHandler")]
        assert ended == [(tag, rig.status.delivery_failed) for tag in range(3)]
    failures = slice(2 * 0x0B, 2 * 0x0C)
    assert rig.ask("readAndClearCounters")["counts"][failures] == b"\6\0"
    assert rig.ask("readCounters")["counts"][failures] == b"\0\0"


def test_the_network_closes_by_itself():
    rig = Rig().form()
    rig.do("setPolicy", policy=0, decision=0)
    rig.do("permitJoining", seconds=10)
    assert rig.wait(9.9, "stackStatusHandler") == [{"status": rig.status.network_opened}]
    assert rig.wait(0.2, "stackStatusHandler") == [{"status": rig.status.network_closed}]
    rig.do("setPolicy", policy=0, decision=ezsp.ALLOW_JOINS)
    assert rig.wait(5, "trustCenterJoinHandler") == []
    assert len(rig.pair()) == 2


def test_with_a_hashed_link_key_a_device_joins_only_while_its_own_key_is_lent():
    rig = Rig().form(**HASHED)
    rig.do("importTransientKey", eui64=ezsp.ANY_DEVICE, key=ezsp.WELL_KNOWN_LINK_KEY)
    rig.wait(300)
    rig.do("importTransientKey", eui64=rig.lamp.eui64, key=b"some install key")
    assert rig.pair() == set()
    rig.do("importTransientKey", eui64=rig.sensor.eui64, key=ezsp.WELL_KNOWN_LINK_KEY)
    assert [each["eui64"] for each in rig.wait(1, "trustCenterJoinHandler")] == [rig.sensor.eui64]


def test_devices_stay_with_their_network_until_another_takes_them_in():
    rig = Rig().form()
    rig.pair()
    rig.lamp.memory["bindings"][6] = 1
    for key, is_theirs in ((b"some other key..", False), (KEY, True), (bytes(16), False)):
        assert rig.do("leaveNetwork") == 0
        assert rig.wait(1, "stackStatusHandler") == [{"status": rig.status.network_down}]
        assert rig.do("networkInit") == rig.status.not_joined
        assert rig.form(network_key=key).toggles() == is_theirs
    assert rig.lamp.memory["bindings"]
    assert len(rig.pair()) == 2
    assert rig.toggles()
    assert not rig.lamp.memory["bindings"]


@pytest.mark.parametrize(
    ("flags", "update", "is_child"), [(0, ezsp.DEVICE_LEFT, False), (zdo.REJOIN, 0, True)]
)
def test_a_device_answers_a_request_to_leave_and_then_goes(flags, update, is_child):
    rig = Rig().form()
    rig.pair()
    node, request = rig.sensor.short_address, zdo.LEAVE_REQUEST.pack(rig.sensor.eui64, flags)
    rig.do("sendUnicast", node=node, cluster=zdo.LEAVE, message=b"\5" + request)
    assert [each["message"] for each in rig.wait(0.1, "incomingMessageHandler")] == [b"\5\0"]
    [news] = rig.wait(5, "trustCenterJoinHandler")
    assert (news["node"], news["update"]) == (node, update)
    assert (rig.do("getChildData", index=0) == 0) == is_child
    assert rig.pair() == (set() if is_child else {rig.sensor.eui64})


@pytest.mark.parametrize(("reach", "answers"), [(0xFFFD, 0), (0xFFFF, 1)])
def test_only_a_broadcast_to_all_finds_a_sleeping_device(reach, answers):
    rig = Rig().form()
    rig.pair()
    rig.do("sendBroadcast", node=reach, message=b"\5" + rig.sensor.eui64 + b"\0\0")
    heard = rig.wait(10, "incomingMessageHandler")
    assert [each["node"] for each in heard] == [rig.sensor.short_address] * answers


def test_a_scan_takes_its_time_and_can_be_stopped():
    rig = Rig()
    assert rig.do("startScan", channel_mask=1) == rig.status.bad_channel_mask
    assert rig.do("startScan", channel_mask=0x07FFF800, duration=4) == 0
    assert rig.do("startScan", channel_mask=0x07FFF800) == rig.status.scanning
    assert [each["channel"] for each in rig.wait(0.6, "energyScanResultHandler")] == [11, 12]
    assert rig.do("stopScan") == 0
    assert len(rig.wait(0.1, "scanCompleteHandler")) == 1
    assert rig.wait(10, "energyScanResultHandler") == []


@both_layouts
def test_a_link_key_outlasts_a_reset_until_it_is_erased(version):
    rig = Rig(version)
    assert rig.do("importLinkKey", index=3, eui64=b"somebody", key=KEY) == 0
    rig.reset()
    assert rig.ask("findKeyTableEntry", eui64=b"somebody") == {"index": 3}
    entry = rig.ask("exportLinkKeyByIndex", index=3)
    assert (entry["status"], entry["eui64"], entry["key"]) == (0, b"somebody", KEY)
    assert rig.do("eraseKeyTableEntry", index=3) == 0
    assert rig.do("exportLinkKeyByIndex", index=3) == ezsp.WIDE_STATUSES.not_found


def test_the_memory_of_the_first_release_still_holds_a_network():
    network = ezsp.codec(13).blank(ezsp.COMMAND, "formNetwork") | {"network_key": KEY}
    rig = Rig(nvm={"eui64": b"a radio!", "network": network, "members": {b"somebody": 5}})
    assert rig.do("networkInit") == 0
    rig.wait(1)
    assert [rig.ask("exportKey", key_type=each)["key"] for each in (1, 2)] == [
        KEY,
        ezsp.WELL_KNOWN_LINK_KEY,
    ]
    assert rig.ask("lookupNodeIdByEui64", eui64=b"somebody")["node"] == 5


@both_layouts
def test_no_key_is_left_in_a_masked_frame(version):
    codec = ezsp.codec(version)
    for name in codec.names.values():
        for control in (ezsp.COMMAND, ezsp.RESPONSE):
            blank = codec.blank(control, name)
            keys = {field: KEY for field, value in blank.items() if value == bytes(16)}
            frame = codec.encode(1, control, name, blank | keys)
            assert KEY not in ezsp.masked(frame)
            assert codec.decode(ezsp.masked(frame))[2] == name
    unicast = codec.encode(1, 0, "sendUnicast", codec.blank(0, "sendUnicast") | TOGGLE)
    assert ezsp.masked(unicast) == unicast
    assert ezsp.masked(b"\1\0\xff\0\x68" + KEY) == b"\1\0\xff" + bytes(18)


def commands(version):
    """Frames of the right size, whose fields mostly have values that mean something."""
    codec = ezsp.codec(version)
    numbers = st.sampled_from([0, 0, 1, 2, 3, 6, 15, 0x23, 0x31, 0x36, 0x38, 0x7F])
    wide = st.sampled_from([0x6602, 0x6601, 0xFFFD, 0xFFFF, 0xE12A, 0xEE64, 0xE125, 0x0580])

    def values(field, blank):
        if isinstance(blank, bytes):
            return st.binary(min_size=len(blank), max_size=len(blank) or 20)
        return numbers | wide if field in ("node", "channel_mask") else numbers

    def frames(name):
        blank = codec.blank(ezsp.COMMAND, name)
        fields = {field: values(field, value) for field, value in blank.items()}
        fields |= {"token": wide} if name.endswith("TokenData") else {}
        return st.fixed_dictionaries(fields).map(lambda each: codec.encode(0, 0, name, each))

    return st.one_of([frames(name) for name in codec.names.values()])


FRAMES = {version: commands(version) | st.binary(min_size=1) for version in (13, 14)}


@both_layouts
@given(data=st.data())
def test_each_frame_gets_one_response_and_the_state_stays_plain(version, data):
    rig = Rig(version).form()
    rig.pair()
    for frame, seconds in data.draw(st.lists(st.tuples(FRAMES[version], st.integers(0, 1)))):
        assert rig.raw(frame)[:2] == bytes((frame[0], ezsp.RESPONSE))
        rig.raw(bytes((0, 0, 0, version)))
        rig.wait(seconds)
    rig.wait(5000)
    assert rig.clock.is_settled
    assert marshal.loads(marshal.dumps([rig.nvm, rig.ncp.ram])) == [rig.nvm, rig.ncp.ram]


def test_the_page_lists_the_frames_of_the_table():
    page = (Path(__file__).parents[2] / "docs/ezsp.md").read_text("utf-8")
    listed = set(re.findall(r"`(\w+)`", page[page.index("## Commands") : page.index("## What")]))
    known = {name for version in ezsp.VERSIONS for name in ezsp.codec(version).names.values()}
    assert listed == known - {"noCallbacks"}
