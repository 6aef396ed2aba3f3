"""Both roles of our Interaction Model against matter.js's schemas for its messages."""

from pathlib import Path

import pytest

from hubemu.matter.im import status, wire
from hubemu.matter.im.status import StatusError
from hubemu_firmware.tlv import encode
from tests.emulator.matter.im.support import (
    ALARM,
    DEVICE_NODE,
    LABELS,
    ON_OFF,
    ON_TIME,
    TOGGLE,
    UNLOCK,
    VIEW_GROUP,
    Rig,
    labels,
    labels_tlv,
    values,
)
from tests.emulator.matter.secure.support import read
from tests.interop.peers import NODE, NODE_MODULES, conversation, require

pytestmark = pytest.mark.interop

SCHEMAS = {
    1: "TlvStatusResponse",
    2: "TlvReadRequest",
    3: "TlvSubscribeRequest",
    4: "TlvSubscribeResponse",
    5: "TlvDataReport",
    6: "TlvWriteRequest",
    7: "TlvWriteResponse",
    8: "TlvInvokeRequest",
    9: "TlvInvokeResponse",
    10: "TlvTimedRequest",
}
OK = {"status": 0}


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    script = Path(__file__).parent / "matter/ask_im.mjs"
    require(NODE_MODULES / "@matter/main")
    with conversation(NODE, script, NODE_MODULES, tmp_path_factory.mktemp("im")) as ask:
        yield ask


@pytest.fixture
def rig():
    return Rig()


def tlv(value):
    return {"hex": encode(value).hex()}


def at(path, element="attributeId"):
    names = ("endpointId", "clusterId", element)
    return {name: part for name, part in zip(names, path, strict=True) if part is not None}


def theirs(ask, opcode, message):
    return opcode, bytes.fromhex(ask("encode", SCHEMAS[opcode], message)["hex"])


def messages(rig, source):
    session = rig.far if source == "hub" else rig.session
    sent = [read(session, datagram)[3] for sender, _, datagram in rig.wire.sent if sender == source]
    return [message for message in sent if message.protocol == wire.PROTOCOL]


def understood(ask, rig, source):
    """What one side sent, as matter.js reads it. It must write the same bytes back."""
    decoded = []
    for _, opcode, payload in messages(rig, source):
        message = ask("decode", SCHEMAS[opcode], {"hex": payload.hex()})
        assert theirs(ask, opcode, message) == (opcode, payload)
        assert message.pop("interactionModelRevision") == 12
        decoded.append(message)
    return decoded


def test_status_codes_have_the_same_names(ask):
    known = {code: name.upper() for name, code in ask("statuses").items()}
    ours = {code: name for name, code in vars(status).items() if name.isupper()}
    assert {code: known.get(code) for code in ours} == {
        code: name.replace("_", "") for code, name in ours.items()
    }


def test_our_read_and_its_report(ask, rig):
    rig.advance(7000)
    number = rig.alarm()
    rig.read(ON_OFF, (9, 6, 0), (None, 0x999, None), events=[ALARM, (3, 0x101, 77)], since=number)
    assert understood(ask, rig, "hub") == [
        {
            "attributeRequests": [at(ON_OFF), at((9, 6, 0)), {"clusterId": 0x999}],
            "eventRequests": [at(ALARM, "eventId"), at((3, 0x101, 77), "eventId")],
            "eventFilters": [{"eventMin": number}],
            "isFabricFiltered": True,
        }
    ]
    data = {"dataVersion": rig.data.version(1, 6), "path": at(ON_OFF), "data": tlv(False)}
    event = {"eventNumber": number, "priority": 2, "systemTimestamp": 7, "data": tlv({0: 0})}
    missing = {"path": at((3, 0x101, 77), "eventId"), "status": {"status": 0xC7}}
    assert understood(ask, rig, "device") == [
        {
            "attributeReports": [
                {"attributeData": data},
                {"attributeStatus": {"path": at((9, 6, 0)), "status": {"status": 0x7F}}},
            ],
            "eventReports": [
                {"eventStatus": missing},
                {"eventData": {"path": at(ALARM, "eventId"), **event}},
            ],
            "suppressResponse": True,
        }
    ]


def test_matter_js_joins_our_chunks(ask, rig):
    rig.set(LABELS, labels(80))
    rig.read(LABELS, ON_OFF)
    *early, last = understood(ask, rig, "device")
    assert [chunk["moreChunkedMessages"] for chunk in early] == [True] * len(early)
    assert len(early) > 2 and "moreChunkedMessages" not in last
    assert understood(ask, rig, "hub")[1:] == [OK] * len(early)
    joined = ask("join", [{"hex": each.payload.hex()} for each in messages(rig, "device")])
    expected = [{"label": each["Label"], "value": each["Value"]} for each in labels(80)]
    assert joined == [["labelList", expected], ["onOff", False]]


def test_our_subscription(ask, rig):
    subscription, _ = rig.subscribe(events=[ALARM], since=4, keep=False, min_interval_s=2)
    rig.advance(61_000_000)
    request = {
        "keepSubscriptions": False,
        "minIntervalFloorSeconds": 2,
        "maxIntervalCeilingSeconds": 60,
        "eventRequests": [at(ALARM, "eventId") | {"isUrgent": True}],
        "eventFilters": [{"eventMin": 4}],
        "isFabricFiltered": True,
    }
    empty = {"subscriptionId": subscription.id}
    assert understood(ask, rig, "hub") == [request, OK, OK]
    assert understood(ask, rig, "device") == [empty, empty | {"maxInterval": 60}, empty]


def test_our_chunked_write(ask, rig):
    rig.write(LABELS, labels_tlv(45))
    first, second = understood(ask, rig, "hub")
    (replacement, *early), late = first.pop("writeRequests"), second["writeRequests"]
    appends = early + late
    assert first == {"suppressResponse": False, "timedRequest": False, "moreChunkedMessages": True}
    head = 45 - len(appends)
    appending = at(LABELS) | {"listIndex": None}
    assert replacement == {"path": at(LABELS), "data": tlv(labels_tlv(head))}
    assert appends == [{"path": appending, "data": tlv(each)} for each in labels_tlv(45)[head:]]
    appended = [{"path": appending, "status": OK}]
    assert understood(ask, rig, "device") == [
        {"writeResponses": [{"path": at(LABELS), "status": OK}, *appended * len(early)]},
        {"writeResponses": appended * len(late)},
    ]


def test_our_timed_invoke(ask, rig):
    rig.invoke(UNLOCK, {0: b"1234"}, timed_ms=500)
    path = at(UNLOCK, "commandId")
    command = {"commandPath": path, "commandFields": tlv({0: b"1234"})}
    assert understood(ask, rig, "hub") == [
        {"timeout": 500},
        {"suppressResponse": False, "timedRequest": True, "invokeRequests": [command]},
    ]
    done = {"status": {"commandPath": path, "status": OK}}
    assert understood(ask, rig, "device") == [
        OK,
        {"suppressResponse": False, "invokeResponses": [done]},
    ]


def test_their_batch_of_commands(ask, rig):
    def refuse(fields, caller):
        raise StatusError(status.FAILURE, 2)

    group = {"Status": 0, "GroupId": 7, "GroupName": "Hall"}
    rig.data.cluster(0, "BasicInformation").set("MaxPathsPerInvoke", 2)
    rig.data.cluster(1, "Groups").on_command("ViewGroup", lambda fields, caller: group)
    rig.data.cluster(1, "OnOff").on_command("Toggle", refuse)
    view = {"commandPath": at(VIEW_GROUP, "commandId"), "commandRef": 1}
    toggle = {"commandPath": at(TOGGLE, "commandId"), "commandRef": 2}
    rig.talk(theirs(ask, 8, {"invokeRequests": [view | {"commandFields": tlv({0: 7})}, toggle]}))
    assert understood(ask, rig, "device")[0]["invokeResponses"] == [
        {"command": view | {"commandFields": tlv({0: 0, 1: 7, 2: "Hall"})}},
        {"status": toggle | {"status": {"status": 1, "clusterStatus": 2}}},
    ]


@pytest.mark.parametrize("opcode", [wire.READ_REQUEST, wire.SUBSCRIBE_REQUEST])
def test_their_filters_and_compressed_paths(ask, rig, opcode):
    numbers = [rig.alarm(), rig.alarm()]
    cluster = {"nodeId": DEVICE_NODE, "endpointId": 1, "clusterId": 0x41}
    request = {
        "attributeRequests": [
            at(LABELS),
            at(ON_OFF) | {"nodeId": DEVICE_NODE},
            {"enableTagCompression": True, "attributeId": ON_TIME[2]},
        ],
        "dataVersionFilters": [{"path": cluster, "dataVersion": rig.data.version(1, 0x41)}],
        "eventRequests": [{"nodeId": DEVICE_NODE, "endpointId": 3}],
        "eventFilters": [{"eventMin": numbers[1]}, {"nodeId": 5, "eventMin": 99}],
        "isFabricFiltered": False,
        "keepSubscriptions": True,
        "minIntervalFloorSeconds": 0,
        "maxIntervalCeilingSeconds": 10,
    }
    rig.talk(theirs(ask, opcode, request))
    [report] = understood(ask, rig, "device")
    paths = [each["attributeData"]["path"] for each in report["attributeReports"]]
    assert paths == [at(ON_OFF), at(ON_TIME)]
    assert [each["eventData"]["eventNumber"] for each in report["eventReports"]] == numbers[1:]


def test_their_write_with_a_data_version(ask, rig):
    block = {"dataVersion": rig.data.version(1, 6), "path": at(ON_TIME), "data": tlv(5)}
    rig.talk(theirs(ask, 6, {"writeRequests": [block, block | {"data": tlv(6)}]}))
    [response] = understood(ask, rig, "device")
    assert [each["status"]["status"] for each in response["writeResponses"]] == [0, 0x92]
    assert rig.get(ON_TIME) == 5


def test_their_report_with_appends_and_deltas(ask, rig):
    def value(path, data):
        return {"attributeData": {"path": path, "data": tlv(data)}}

    appending = {"enableTagCompression": True, "listIndex": None}
    stamps = [{"epochTimestamp": 2**40}, {"deltaEpochTimestamp": 5}]
    stamps += [{"systemTimestamp": 30}, {"deltaSystemTimestamp": 2}]
    event = {"path": at(ALARM, "eventId"), "eventNumber": 2**33, "priority": 1, "data": tlv({})}
    first = {"attributeReports": [value(at(LABELS), [1])], "moreChunkedMessages": True}
    second = {
        "attributeReports": [value(appending, 2)],
        "eventReports": [{"eventData": event | stamp} for stamp in stamps],
        "suppressResponse": True,
    }
    rig.impersonate(wire.READ_REQUEST, theirs(ask, 5, first), theirs(ask, 5, second))
    joined, *events = rig.read(LABELS, events=[ALARM])
    assert values([joined]) == {LABELS: [1, 2]}
    assert [each.timestamp_ms for each in events] == [2**40, 2**40 + 5, 30, 32]
    assert {each.event_number for each in events} == {2**33}
