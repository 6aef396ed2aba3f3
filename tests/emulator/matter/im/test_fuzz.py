from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.clock import SECOND
from hubemu.matter import model
from hubemu.matter.errors import MatterError
from hubemu.matter.im import wire
from hubemu.matter.transport import MAX_PAYLOAD, NoAnswer
from hubemu_firmware.tlv import Members, Signed, Single, decode, encode
from tests.emulator.matter.im.support import (
    ALARM,
    BINDINGS,
    EVERYTHING,
    LEVEL,
    MOVE_TO_LEVEL,
    ON_OFF,
    TOGGLE,
    UNLOCK,
    Rig,
    path_list,
    values,
)

tags = st.sampled_from([*range(9), 254])
scalars = st.one_of(
    st.sampled_from([None, True, False, "", b"x", 1.5, Single(1.5), Signed(1), -1, 0x101, 2**40]),
    st.integers(0, 8),
)
anything = st.recursive(
    scalars,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.dictionaries(tags, inner, max_size=4),
        st.lists(st.tuples(tags, inner), max_size=4).map(Members),
    ),
    max_leaves=8,
)

_READ = [path_list(ON_OFF)], [path_list(ALARM, 1, (4, True))], [{0: 1, 1: 0}]
_VERSIONS = [{0: Members([(1, 1), (2, 6)]), 1: 5}]
_DATA = [{1: path_list(BINDINGS), 2: [{2: 5}]}, {1: path_list(BINDINGS, 2, (5, None)), 2: {2: 6}}]
_STATUS = {0: path_list(BINDINGS), 1: {0: 1, 1: 2}}
_EVENT = {1: {0: path_list(ALARM, 1), 1: 1, 2: 1, 4: 5, 7: {}}}
_COMMAND = {0: path_list(MOVE_TO_LEVEL, 0), 1: {0: 1, 1: 0, 2: 0, 3: 0}, 2: 1}
SAMPLES = {
    wire.STATUS_RESPONSE: {0: 0},
    wire.READ_REQUEST: {**dict(enumerate(_READ)), 3: True, 4: _VERSIONS},
    wire.SUBSCRIBE_REQUEST: {0: True, 1: 0, 2: 5, **dict(enumerate(_READ, 3)), 7: True},
    wire.SUBSCRIBE_RESPONSE: {0: 1, 2: 5},
    wire.REPORT_DATA: {0: 1, 1: [{1: _DATA[0]}, {1: _DATA[1]}, {0: _STATUS}], 2: [_EVENT]},
    wire.WRITE_REQUEST: {0: False, 1: False, 2: _DATA, 3: False},
    wire.WRITE_RESPONSE: {0: [_STATUS]},
    wire.INVOKE_REQUEST: {0: False, 1: False, 2: [_COMMAND]},
    wire.INVOKE_RESPONSE: {0: False, 1: [{0: _COMMAND}]},
    wire.TIMED_REQUEST: {0: 100},
}


def spoil(draw, value):
    """Replace or remove one part of a message, so that the damage lies behind its first checks."""
    if type(value) not in (dict, list, Members) or not value or not draw(st.integers(0, 7)):
        return draw(anything)
    parts = dict(enumerate(value) if type(value) is list else getattr(value, "pairs", value))
    key = draw(st.sampled_from(list(parts)))
    if draw(st.integers(0, 7)):
        parts[key] = spoil(draw, parts[key])
    else:
        del parts[key]
    if type(value) is list:
        return list(parts.values())
    return parts if type(value) is dict else Members(list(parts.items()))


@st.composite
def messages(draw, opcodes=tuple(SAMPLES)):
    opcode = draw(st.sampled_from(opcodes))
    sample = SAMPLES[opcode]
    fields = spoil(draw, sample) if draw(st.integers(0, 3)) else sample
    return opcode, encode(fields)[: MAX_PAYLOAD if draw(st.integers(0, 15)) else -1]


@given(st.lists(messages(), min_size=1, max_size=3), st.booleans())
def test_no_request_breaks_either_end(sent, to_client):
    rig = Rig()
    rig.device.random.getrandbits = lambda bits: 1 + len(rig.server.publisher.subscriptions)
    rig.subscribe(ON_OFF)
    stack, session = (rig.device, rig.far) if to_client else (rig.hub, rig.session)
    with stack.open(session, wire.PROTOCOL) as exchange:
        for opcode, payload in sent:
            exchange.send(opcode, payload)
    rig.advance(60 * SECOND)
    assert values(rig.read(ON_OFF)) == {ON_OFF: False}
    assert not rig.far.exchanges and not rig.session.exchanges


ASKS = [
    (wire.READ_REQUEST, [wire.REPORT_DATA], lambda rig: rig.read(ON_OFF)),
    (wire.WRITE_REQUEST, [wire.WRITE_RESPONSE], lambda rig: rig.write(BINDINGS, [])),
    (wire.INVOKE_REQUEST, [wire.INVOKE_RESPONSE], lambda rig: rig.invoke(MOVE_TO_LEVEL)),
    (wire.TIMED_REQUEST, [1, wire.INVOKE_RESPONSE], lambda rig: rig.invoke(TOGGLE, timed_ms=9)),
    (wire.SUBSCRIBE_REQUEST, [wire.REPORT_DATA, 4], lambda rig: rig.subscribe(ON_OFF)),
]


@given(st.sampled_from(ASKS), st.data())
def test_a_bad_answer_is_at_worst_a_matter_error(case, data):
    opcode, due, ask = case
    rig = Rig()
    rig.impersonate(opcode, *(data.draw(messages((each,) * 3 + (1, 5))) for each in due))
    with suppress(MatterError):
        ask(rig)
    rig.advance(2**17 * SECOND)
    assert not rig.session.exchanges and not rig.client.subscriptions


def test_every_element_of_every_device_type_answers_odd_values():
    rig = Rig()
    plans = {}
    for number, device_type in enumerate(model.device_types(), 10):
        rig.data.add_endpoint(number, model.compose(device_type.id))
        plans |= {id: (number, it) for id, it in rig.data.endpoints[number].plan.servers.items()}
    del plans[0x1F]
    odd = [None, 1, [{}], [{0: 1, 1: 1}], dict.fromkeys(range(6), 1), {0: None}]
    statuses = set()
    for cluster, (number, plan) in plans.items():
        writable = [id for id, attribute in plan.attributes.items() if attribute.writable]
        for value in odd:
            statuses |= {rig.write((number, cluster, id), value).status for id in writable}
        for value in odd[-2:]:
            paths = [(number, cluster, id) for id in plan.commands]
            statuses |= {rig.invoke(path, value, timed_ms=100).status for path in paths}
    assert statuses == {0x00, 0x01, 0x85, 0x87, 0x8D, 0xD1}


@settings(max_examples=max(25, settings().max_examples // 20))
@given(st.integers(0, 2**32))
def test_on_a_bad_network_no_command_runs_twice(seed):
    rig = Rig(seed, trouble=0.2)
    confirmed, unlocks = [], 0
    for level in range(10):
        with suppress(NoAnswer):
            rig.invoke(MOVE_TO_LEVEL, {0: level, 1: 0, 2: 0, 3: 0}).check()
            confirmed.append(level)
        before = rig.ran.count({})
        with suppress(NoAnswer):
            rig.invoke(UNLOCK, timed_ms=30_000).check()
            unlocks += 1
            assert rig.ran.count({}) == before + 1
        assert rig.ran.count({}) <= before + 1
    ran = [fields["Level"] for fields in rig.ran if fields]
    assert len(ran) == len(set(ran)) and set(confirmed) <= set(ran)
    assert confirmed and unlocks


@settings(max_examples=max(25, settings().max_examples // 20))
@given(st.integers(0, 2**32))
def test_on_a_bad_network_a_subscriber_ends_up_right_or_is_told(seed):
    rig = Rig(seed)
    rig.subscribe(LEVEL, events=[EVERYTHING], max_interval_s=5)
    rig.wire.trouble = 0.2
    numbers = []
    for level in range(1, 21):
        rig.set(LEVEL, level)
        numbers.append(rig.alarm())
        rig.advance(SECOND // 2)
    rig.advance(60 * SECOND)
    heard = [report for _, reports in rig.heard for report in reports]
    levels = [decode(report.tlv) for report in heard if report.event_number is None]
    events = [report.event_number for report in heard if report.event_number]
    assert levels == sorted(set(levels)) and events == numbers[: len(events)]
    assert rig.lapsed or (levels[-1] == 20 and events == numbers)
