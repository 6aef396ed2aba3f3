"""Our EZSP tables and a hub's real frames, as bellows reads them."""

from collections import Counter

import pytest

from hubemu.clock import SECOND
from hubemu.link import FROM_HUB
from hubemu.zigbee import ezsp
from tests.interop import peers
from tests.interop.zigbee.house import House

pytestmark = pytest.mark.interop

# The version exchange after a reset has the header of the oldest protocol that bellows knows.
FIRST_FRAME_VERSION = 4
# Our name for a field, then bellows' names for it.
FIELD_NAMES = {
    "address_index": "addressIndex address_index",
    "binding": "bindingIndex binding_index",
    "bitmask": "bitmask networkInitBitmask",
    "channel": "radioChannel",
    "channel_mask": "channels",
    "clients": "outputClusterCount",
    "cluster": "clusterId",
    "clusters": "inputClusterList",
    "counter": "sequence",
    "decision": "decisionId policyDecision",
    "destination_endpoint": "destinationEndpoint",
    "device_type": "deviceId",
    "eui64": "eui64 newNodeEui64",
    "extended_pan": "extendedPanId",
    "group": "groupId",
    "join_method": "joinMethod",
    "key_sequence": "networkKeySequenceNumber",
    "link_key": "preconfiguredKey",
    "lqi": "lqi lastHopLqi",
    "manager": "nwkManagerId",
    "message": "message messageContents",
    "network_key": "networkKey",
    "node": "nwk indexOrDestination sender newNodeId",
    "pan": "panId",
    "parent": "parentOfNewNodeId",
    "policy": "policyId",
    "power": "radioTxPower",
    "profile": "profileId",
    "rssi": "rssi lastHopRssi",
    "seconds": "duration",
    "servers": "inputClusterCount",
    "source_endpoint": "sourceEndpoint",
    "stack_type": "stackType",
    "stack_version": "stackVersion",
    "tag": "messageTag message_tag",
    "trust_center": "preconfiguredTrustCenterEui64",
    "type": "type message_type",
    "update": "status",
    "update_id": "nwkUpdateId",
    "version": "desiredProtocolVersion protocolVersion deviceVersion",
}
STATUS_NAMES = {
    13: {
        "ok": ("EmberStatus", "SUCCESS"),
        "invalid_call": ("EmberStatus", "INVALID_CALL"),
        "delivery_failed": ("EmberStatus", "DELIVERY_FAILED"),
        "network_up": ("EmberStatus", "NETWORK_UP"),
        "not_joined": ("EmberStatus", "NOT_JOINED"),
        "unknown_frame": ("EzspStatus", "ERROR_INVALID_FRAME_ID"),
        "truncated": ("EzspStatus", "ERROR_TRUNCATED"),
    },
    14: {
        "ok": ("sl_Status", "OK"),
        "invalid_call": ("sl_Status", "INVALID_STATE"),
        "delivery_failed": ("sl_Status", "ZIGBEE_DELIVERY_FAILED"),
        "network_up": ("sl_Status", "NETWORK_UP"),
        "not_joined": ("sl_Status", "NOT_JOINED"),
        "unknown_frame": ("sl_Status", "NOT_SUPPORTED"),
        "truncated": ("sl_Status", "INVALID_PARAMETER"),
    },
}


@pytest.fixture(scope="module")
def bellows():
    with peers.conversation(peers.PEER_PYTHON, "-m", "tests.interop.zigbee.ask_bellows") as ask:
        yield ask


def assert_same_fields(ours, parsed):
    theirs = dict(parsed["fields"])
    # bellows reads both of addEndpoint's cluster lists into the first.
    assert theirs.pop("outputClusterList", "") == ""
    assert parsed["rest"] == ""
    for (our_name, value), (name, their_value) in zip(ours.items(), theirs.items(), strict=True):
        assert name in FIELD_NAMES.get(our_name, our_name).split()
        assert their_value == (value.hex() if isinstance(value, bytes) else value), name


@pytest.mark.parametrize("control", [ezsp.COMMAND, ezsp.RESPONSE], ids=["to-radio", "to-host"])
@pytest.mark.parametrize(
    ("version", "frame_id", "name"),
    [(version, *each) for version in ezsp.VERSIONS for each in ezsp.codec(version).names.items()],
)
def test_each_frame_has_the_id_and_layout_that_bellows_has(
    bellows, version, frame_id, name, control
):
    codec = ezsp.codec(version)
    # No two fields get the same byte, and each has its sign bit set.
    distinct = bytes(range(0x81, 0x100)) * 2
    fields = codec.decode(bytes((0, control, 1, frame_id, 0)) + distinct)[3]
    frame = codec.encode(0x7B, control, name, fields)

    parsed = bellows("parse", version, control == ezsp.COMMAND, frame.hex())

    assert (parsed["name"], parsed["sequence"]) == (name, 0x7B)
    assert_same_fields(fields, parsed)
    assert parsed["body"] == frame[5:].hex()
    if control == ezsp.COMMAND:
        assert parsed["command_header"] == frame[:5].hex()


@pytest.mark.parametrize("version", ezsp.VERSIONS)
def test_status_codes(bellows, version):
    theirs = {ours: bellows("constant", *name) for ours, name in STATUS_NAMES[version].items()}
    assert ezsp.codec(version).status._asdict() == theirs


def test_other_constants(bellows):
    for ours, *name in (
        (ezsp.OUTGOING_DIRECT, "EmberOutgoingMessageType", "OUTGOING_DIRECT"),
        (ezsp.INCOMING_UNICAST, "EmberIncomingMessageType", "INCOMING_UNICAST"),
        (ezsp.INCOMING_BROADCAST, "EmberIncomingMessageType", "INCOMING_BROADCAST"),
        (ezsp.UNSECURED_JOIN, "EmberDeviceUpdate", "STANDARD_SECURITY_UNSECURED_JOIN"),
        (ezsp.DEVICE_LEFT, "EmberDeviceUpdate", "DEVICE_LEFT"),
        (ezsp.TRUST_CENTER_POLICY, "EzspPolicyId", "TRUST_CENTER_POLICY"),
        (ezsp.ALLOW_JOINS, "EzspDecisionBitmask", "ALLOW_JOINS"),
    ):
        assert bellows("constant", *name) == ours, name


@pytest.mark.parametrize("version", ezsp.VERSIONS)
def test_all_frames_of_a_run(bellows, version):
    house = House(version)
    house.act("light", "light", "power", True)
    house.act("lock", "lock", "locked", False)
    house.devices["switch"].node.link.cut()
    house.act("switch", "switch", "power", True)
    house.world.clock.run_until(house.world.clock.now + 30 * SECOND)
    house.world.esp32.boot()
    house.settle()

    codec, by_name = ezsp.codec(version), {}
    for direction, frame in house.frames:
        from_host, first = direction == FROM_HUB, frame[2] == 0
        parsed = bellows("parse", FIRST_FRAME_VERSION if first else version, from_host, frame.hex())
        assert_same_fields(codec.decode_first(frame) if first else codec.decode(frame)[3], parsed)
        if from_host:
            assert parsed["command_header"] + parsed["body"] == frame.hex()
        assert "undefined" not in str(parsed["labels"])
        by_name.setdefault(parsed["name"], []).append(parsed)

    def labels(name, field):
        return Counter(each["labels"][field] for each in by_name[name] if field in each["labels"])

    assert set(by_name) == set(codec.names.values()) - {"invalidCommand"}
    assert by_name["version"][1]["fields"]["protocolVersion"] == version
    ok, failed = (STATUS_NAMES[version][each][1] for each in ("ok", "delivery_failed"))
    assert labels("networkInit", "status") == {"NOT_JOINED": 1, ok: 1}
    assert labels("stackStatusHandler", "status") == {"NETWORK_UP": 2}
    assert labels("trustCenterJoinHandler", "status") == {
        "STANDARD_SECURITY_UNSECURED_JOIN": len(house.devices)
    }
    assert set(labels("messageSentHandler", "status")) == {ok, failed}
    [options] = labels("sendUnicast", "options")
    assert set(options.split("|")) == {"APS_OPTION_RETRY", "APS_OPTION_ENABLE_ROUTE_DISCOVERY"}
    [security] = labels("setInitialSecurityState", "bitmask")
    assert set(security.split("|")) == {
        "TRUST_CENTER_GLOBAL_LINK_KEY",
        "HAVE_PRECONFIGURED_KEY",
        "HAVE_NETWORK_KEY",
        "REQUIRE_ENCRYPTED_KEY",
    }
