"""The tables and the codec against Google's protobuf and the client's generated classes."""

import math

import pytest
from aioesphomeapi import api_pb2
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.lan import messages
from hubemu.lan.calls import decode_call, decode_reply, encode_call, encode_reply, service_key
from hubemu.lan.entity_messages import ENTITY_TYPES
from hubemu.lan.protobuf import DecodeError
from tests.emulator.lan.strategies import damaged
from tests.emulator.lan.tables import ALL_MESSAGES, differences

# What the pinned client does not know yet. An interop test holds these to the newest one.
NEWER = [
    "ClimateStateResponse.missing_state",
    "DeviceCapabilitiesRequest",
    "DeviceCapabilitiesResponse",
    "SwitchStateResponse.missing_state",
]
KNOWN = [message for message in ALL_MESSAGES.values() if message.name not in NEWER]

uint32 = st.integers(0, 2**32 - 1)
int32 = st.integers(-(2**31), 2**31 - 1)
SCALARS = {
    "bool": st.booleans(),
    "uint32": uint32,
    "fixed32": uint32,
    "int32": int32,
    "enum": int32,
    "float": st.floats(width=32, allow_nan=False),
    "string": st.text(max_size=200),
    "bytes": st.binary(),
}


def values_of(message):
    descriptor = getattr(api_pb2, message.name).DESCRIPTOR
    strategies = {}
    for field, (_, kind) in message.fields.items():
        if f"{message.name}.{field}" in NEWER:
            item = st.just(False)
        elif kind.name == "message":
            item = values_of(ALL_MESSAGES[descriptor.fields_by_name[field].message_type.name])
        elif field == "string_":
            item = st.text().map(str.encode)
        else:
            item = SCALARS[kind.name]
        strategies[field] = st.lists(item, max_size=3) if kind.repeated else item
    return st.fixed_dictionaries(strategies)


def test_every_id_and_field_matches():
    assert differences() == NEWER


@pytest.mark.parametrize("message", [m for m in KNOWN if m.fields], ids=lambda m: m.name)
@settings(max_examples=max(1, settings().max_examples // 10))
@given(st.data())
def test_round_trips(message, data):
    values = data.draw(values_of(message))
    model = getattr(api_pb2, message.name)
    theirs = model(**{field: value for field, value in values.items() if value})
    assert model.FromString(message.encode(values)) == theirs
    assert message.decode(theirs.SerializeToString()) == values


def outcome(function, body):
    try:
        return function(body)
    except DecodeError:
        return None


LOCK = ENTITY_TYPES["lock"].command


@given(damaged(values_of(LOCK).map(LOCK.encode)) | st.binary(max_size=12))
def test_whatever_we_accept_protobuf_reads_the_same(body):
    if ours := outcome(LOCK.decode, body):
        theirs = api_pb2.LockCommandRequest.FromString(body)
        assert ours == {field: getattr(theirs, field) for field in ours}


@given(uint32, st.integers(1, 2**32 - 1), st.text(max_size=300))
def test_the_fast_encoders(key, call_id, text):
    call = api_pb2.ExecuteServiceRequest(
        key=key, args=[{"string_": text}], call_id=call_id, return_response=True
    )
    assert call.FromString(encode_call(key, call_id, text.encode())) == call
    reply = api_pb2.ExecuteServiceResponse(
        call_id=call_id, success=True, response_data=text.encode()
    )
    assert reply.FromString(encode_reply(call_id, text.encode())) == reply


@given(damaged(st.builds(encode_call, uint32, uint32, st.binary(max_size=4))))
def test_the_fast_call_decoder_agrees_with_the_table(body):
    expected = None
    if call := outcome(messages.CALL.decode, body):
        request = call["args"][0]["string_"] if len(call["args"]) == 1 else None
        expected = (call["key"], call["call_id"], request)
    assert outcome(decode_call, body) == expected


@given(damaged(st.builds(encode_reply, uint32, st.binary(max_size=4))))
def test_the_fast_reply_decoder_agrees_with_the_table(body):
    expected = None
    if reply := outcome(messages.REPLY.decode, body):
        error = None if reply["success"] else reply["error_message"]
        expected = (reply["call_id"], reply["response_data"], error)
    assert outcome(decode_reply, body) == expected


def test_a_float_too_large_becomes_infinite():
    state = ENTITY_TYPES["sensor"].state
    assert state.decode(state.encode({"state": -1e300}))["state"] == -math.inf


@pytest.mark.parametrize(
    "values", [{"colour": 0}, {"device_id": -1}, {"device_id": 2**32}, {"state": 2**31}]
)
def test_mistakes_in_a_message_raise(values):
    with pytest.raises(ValueError, match=r"no field|does not fit"):
        ENTITY_TYPES["lock"].state.encode(values)


def test_the_service_key():
    assert service_key("alyt_mcp") == 170825532
