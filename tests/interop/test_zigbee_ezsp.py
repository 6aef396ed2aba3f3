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
    "alias_sequence": "sequence",
    "binding": "bindingIndex binding_index",
    "bitmask": "bitmask networkInitBitmask",
    "channel": "channel radioChannel",
    "channel_mask": "channels channelMask",
    "clients": "outputClusterCount",
    "cluster": "clusterId",
    "clusters": "inputClusterList",
    "config": "configId",
    "counter": "sequence",
    "counts": "values",
    "data": "data echo",
    "decision": "decisionId policyDecision",
    "delivery_failures": "deliveryFailureThreshold",
    "destination_endpoint": "destinationEndpoint",
    "device_type": "deviceId",
    "eui64": "eui64 newNodeEui64 childEui64 address remoteEui64 newEui64 oldEui64 targetLong",
    "extended": "extendedTimeout newExtendedTimeout oldExtendedTimeout",
    "extended_pan": "extendedPanId",
    "frame_counter": "network_key_frame_counter",
    "group": "groupId multicastId",
    "has_key": "network_key_set",
    "has_next_key": "alternate_network_key_set",
    "incoming_counter": "incoming_frame_counter",
    "index": "index addressTableIndex key_index",
    "is_link_key": "linkKey",
    "join_method": "joinMethod",
    "keep_boot_counter": "excludeBootCounter",
    "keep_frame_counters": "excludeOutgoingFC",
    "key": "key plaintext_key",
    "key_sequence": "networkKeySequenceNumber network_key_sequence_number",
    "key_type": "core_key_type",
    "kind": "concentratorType",
    "link_key": "preconfiguredKey",
    "longest": "maxTime",
    "lqi": "lqi lastHopLqi",
    "manager": "nwkManagerId",
    "message": "message messageContents",
    "network_index": "networkIndex multi_network_index",
    "network_key": "networkKey",
    "next_key_sequence": "alt_network_key_sequence_number",
    "node": "nwk indexOrDestination sender newNodeId childId nodeId destination broadcast_addr"
    " id newId oldId destShort",
    "node_type": "nodeType childType type",
    "outgoing_counter": "outgoing_frame_counter",
    "outside_radius": "nonmemberRadius",
    "pan": "panId",
    "parent": "parentOfNewNodeId",
    "parent_eui64": "destLong",
    "permission": "psa_key_alg_permission",
    "policy": "policyId",
    "power": "power radioTxPower",
    "profile": "profileId",
    "radius": "radius hops maxHops",
    "route_errors": "routeErrorThreshold",
    "rssi": "rssi lastHopRssi maxRssiValue",
    "scan_type": "scanType",
    "seconds": "duration ttl_in_seconds",
    "servers": "inputClusterCount",
    "shortest": "minTime",
    "size": "apsLength",
    "source_endpoint": "sourceEndpoint",
    "stack_type": "stackType",
    "stack_version": "stackVersion",
    "state": "status",
    "tag": "messageTag message_tag",
    "time_left": "remainingTime",
    "timeout_left": "timeout_remaining",
    "token": "token tokenId",
    "trust_center": "preconfiguredTrustCenterEui64 trustCenterLongAddress",
    "type": "type message_type",
    "update": "status",
    "update_id": "nwkUpdateId",
    "value": "value tokenData token_data",
    "value_id": "valueId",
    "version": "desiredProtocolVersion protocolVersion deviceVersion",
}
# Our name for a status, then bellows' in version 13 and after it.
STATUS_NAMES = {
    "ok": ("SUCCESS", "OK"),
    "failed": ("ERR_FATAL", "FAIL"),
    "bad_argument": ("BAD_ARGUMENT", "INVALID_PARAMETER"),
    "not_found": ("NOT_FOUND", "NOT_FOUND"),
    "invalid_call": ("INVALID_CALL", "INVALID_STATE"),
    "bad_index": ("INDEX_OUT_OF_RANGE", "INVALID_INDEX"),
    "delivery_failed": ("DELIVERY_FAILED", "ZIGBEE_DELIVERY_FAILED"),
    "too_many_messages": ("MAX_MESSAGE_LIMIT_REACHED", "ZIGBEE_MAX_MESSAGE_LIMIT_REACHED"),
    "message_too_long": ("MESSAGE_TOO_LONG", "MESSAGE_TOO_LONG"),
    "network_up": ("NETWORK_UP", "NETWORK_UP"),
    "network_down": ("NETWORK_DOWN", "NETWORK_DOWN"),
    "network_opened": ("NETWORK_OPENED", "ZIGBEE_NETWORK_OPENED"),
    "network_closed": ("NETWORK_CLOSED", "ZIGBEE_NETWORK_CLOSED"),
    "channel_changed": ("CHANNEL_CHANGED", "ZIGBEE_CHANNEL_CHANGED"),
    "not_joined": ("NOT_JOINED", "NOT_JOINED"),
    "no_security": ("SECURITY_STATE_NOT_SET", "ZIGBEE_SECURITY_STATE_NOT_SET"),
    "bad_channel": ("PHY_INVALID_CHANNEL", "TRANSMIT_INVALID_CHANNEL"),
    "bad_power": ("PHY_INVALID_POWER", "TRANSMIT_INVALID_POWER"),
    "scanning": ("MAC_SCANNING", "MAC_SCANNING"),
    "bad_channel_mask": ("MAC_INVALID_CHANNEL_MASK", "INVALID_CHANNEL_MASK"),
    "out_of_memory": ("ERROR_OUT_OF_MEMORY", "NO_MORE_RESOURCE"),
    "invalid_value": ("ERROR_INVALID_VALUE", "INVALID_PARAMETER"),
    "invalid_id": ("ERROR_INVALID_ID", "INVALID_PARAMETER"),
    "too_late": ("ERROR_INVALID_CALL", "INVALID_STATE"),
}


@pytest.fixture(scope="module")
def bellows():
    with peers.conversation(peers.PEER_PYTHON, "-m", "tests.interop.zigbee.ask_bellows") as ask:
        yield ask


def assert_same_fields(ours, parsed):
    # bellows reads both of addEndpoint's cluster lists into the first.
    theirs = [each for each in parsed["fields"] if each != ["outputClusterList", ""]]
    assert parsed["rest"] == ""
    # A token's size is part of its value to bellows.
    is_token = parsed["name"].endswith("TokenData")
    mine = [each for each in ours.items() if not (is_token and each[0] == "size")]
    for (our_name, value), (name, their_value) in zip(mine, theirs, strict=True):
        assert name in FIELD_NAMES.get(our_name, our_name).split()
        assert their_value == (value.hex() if isinstance(value, bytes) else value), name


@pytest.mark.parametrize("control", [ezsp.COMMAND, ezsp.RESPONSE], ids=["to-radio", "to-host"])
@pytest.mark.parametrize("version", ezsp.VERSIONS)
def test_each_frame_has_the_id_and_layout_that_bellows_has(bellows, version, control):
    codec = ezsp.codec(version)
    for frame_id, name in codec.names.items():
        # No two fields get the same byte, and each has its sign bit set.
        distinct = bytes(range(0x81, 0x100)) * 2
        fields = codec.decode(bytes((0, control, 1, *frame_id.to_bytes(2, "little"))) + distinct)[3]
        if name.endswith("TokenData") and "value" in fields:
            fields["size"] = len(fields["value"])
            fields |= {"status": 0} if "status" in fields else {}
        frame = codec.encode(0x7B, control, name, fields)

        parsed = bellows("parse", version, control == ezsp.COMMAND, frame.hex())

        assert (parsed["name"], parsed["sequence"]) == (name, 0x7B)
        assert_same_fields(fields, parsed)
        assert parsed["body"] == frame[5:].hex()
        if control == ezsp.COMMAND:
            assert parsed["command_header"] == frame[:5].hex()


def test_we_have_each_version_that_bellows_has_from_13_on(bellows):
    assert list(ezsp.VERSIONS) == [each for each in bellows("versions") if each >= 13]


@pytest.mark.parametrize("version", ezsp.VERSIONS)
def test_each_frame_in_which_bellows_has_a_key_is_masked(bellows, version):
    keyed = bellows("frames_with_keys", version)
    assert len(keyed) > 15
    for frame_id in keyed:
        header = bytes((7, 0, 1)) + frame_id.to_bytes(2, "little")
        assert ezsp.masked(header + b"sixteen byte key") == header + bytes(16)


def test_status_codes(bellows):
    assert list(STATUS_NAMES) == list(ezsp.Statuses._fields)
    for ours, (old, new) in STATUS_NAMES.items():
        old_type = "EzspStatus" if old.startswith("ERROR_") else "EmberStatus"
        assert getattr(ezsp.codec(13).status, ours) == bellows("constant", old_type, old)
        assert getattr(ezsp.codec(14).status, ours) == bellows("constant", "sl_Status", new)


def test_other_constants(bellows):
    for ours, *name in (
        (ezsp.OUTGOING_DIRECT, "EmberOutgoingMessageType", "OUTGOING_DIRECT"),
        (ezsp.INCOMING_UNICAST, "EmberIncomingMessageType", "INCOMING_UNICAST"),
        (ezsp.INCOMING_BROADCAST, "EmberIncomingMessageType", "INCOMING_BROADCAST"),
        (ezsp.UNSECURED_JOIN, "EmberDeviceUpdate", "STANDARD_SECURITY_UNSECURED_JOIN"),
        (ezsp.DEVICE_LEFT, "EmberDeviceUpdate", "DEVICE_LEFT"),
        (ezsp.TRUST_CENTER_POLICY, "EzspPolicyId", "TRUST_CENTER_POLICY"),
        (ezsp.ALLOW_JOINS, "EzspDecisionBitmask", "ALLOW_JOINS"),
        (ezsp.JOINS_USE_INSTALL_CODE, "EzspDecisionBitmask", "JOINS_USE_INSTALL_CODE_KEY"),
        (ezsp.SECURED_REJOIN, "EmberDeviceUpdate", "STANDARD_SECURITY_SECURED_REJOIN"),
        (ezsp.UNICAST_COUNT_CONFIG, "EzspConfigId", "CONFIG_APS_UNICAST_MESSAGE_COUNT"),
        (ezsp.MESSAGE_CONTENTS_POLICY, "EzspPolicyId", "MESSAGE_CONTENTS_IN_CALLBACK_POLICY"),
        (ezsp.OUTGOING_MULTICAST, "EmberOutgoingMessageType", "OUTGOING_MULTICAST"),
        (ezsp.OUTGOING_BROADCAST, "EmberOutgoingMessageType", "OUTGOING_BROADCAST"),
        (ezsp.SLEEPY_NODE, "EmberNodeType", "SLEEPY_END_DEVICE"),
        (ezsp.VERSION_NOT_SET, "EzspStatus", "ERROR_VERSION_NOT_SET"),
        (ezsp.INVALID_FRAME_ID, "EzspStatus", "ERROR_INVALID_FRAME_ID"),
        (ezsp.WRONG_DIRECTION, "EzspStatus", "ERROR_WRONG_DIRECTION"),
        (ezsp.TRUNCATED, "EzspStatus", "ERROR_TRUNCATED"),
    ):
        assert bellows("constant", *name) == ours, name


@pytest.mark.parametrize("version", [13, 14])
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

    assert "invalidCommand" not in by_name
    assert ["protocolVersion", version] in by_name["version"][1]["fields"]
    ok, failed = (STATUS_NAMES[each][version > 13] for each in ("ok", "delivery_failed"))
    assert labels("networkInit", "status") == {"NOT_JOINED": 1, ok: 1}
    assert labels("stackStatusHandler", "status")["NETWORK_UP"] == 2
    assert labels("trustCenterJoinHandler", "status") == {
        "STANDARD_SECURITY_UNSECURED_JOIN": len(house.devices)
    }
    assert set(labels("messageSentHandler", "status")) == {ok, failed}
    [options] = labels("sendUnicast", "options")
    assert set(options.split("|")) == {"APS_OPTION_RETRY", "APS_OPTION_ENABLE_ROUTE_DISCOVERY"}
    [security] = labels("setInitialSecurityState", "bitmask")
    assert set(security.split("|")) == {
        "TRUST_CENTER_GLOBAL_LINK_KEY",
        "TRUST_CENTER_USES_HASHED_LINK_KEY",
        "NO_FRAME_COUNTER_RESET",
        "HAVE_PRECONFIGURED_KEY",
        "HAVE_NETWORK_KEY",
        "REQUIRE_ENCRYPTED_KEY",
    }
