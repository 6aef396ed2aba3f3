"""The handles of `alyt.matter`, against a controller that answers as the test likes."""

from functools import partial

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hubemu_firmware import tlv
from tests.firmware.scripted_matter import ON_OFF, Rig, attribute, event, lamp
from tests.support import OTHER_HOME, outcome, refusal


class Handle:
    def __init__(self, rig, device, operation, **arguments):
        started = rig.call("alyt.matter", operation=operation, deviceId=device.id, **arguments)
        self.name = {name: started[name] for name in ("slot", "generation")}
        self.request = list(rig.matter.pending.values())[-1]
        self.collect = partial(rig.call, "alyt.matter", operation="collect", **self.name)
        self.cancel = partial(rig.call, "alyt.matter", operation="cancel", **self.name)
        self._report = partial(rig.firmware.matter_reports, rig.node, self.request.ticket)

    def report(self, *reports):
        self._report(list(reports))


@pytest.fixture
def light(rig):
    return rig.pair(lamp())[0]


@pytest.fixture
def start(rig, light):
    return partial(Handle, rig, light)


def test_a_wildcard_brings_nothing_forbidden_and_nothing_of_other_endpoints(rig, start):
    handle = start("events", since=str(2**64 - 1))
    assert (rig.request.paths, rig.request.since) == ([(1, None, None)], 2**64 - 1)
    vendors = event(1, 0xFFF1FC01, 0xFFF10001, {}, 2**64 - 1)
    rig.finish(event(1, 0x1F, 0, {}), event(1, 0x453, 0, {}), event(0, 0x28, 0, {}), vendors)
    page = handle.collect()
    assert (page["dropped"], page["state"]) == (0, "done")
    assert page["reports"] == [
        {"cluster": 0xFFF1FC01, "element": 0xFFF10001, "tlv": "1518", "eventNumber": str(2**64 - 1)}
    ]


@pytest.mark.parametrize(("size", "parts"), [(1536, 1), (1537, 2), (20_000, 14)])
def test_a_long_value_comes_in_parts(rig, start, size, parts):
    handle, value = start("read"), bytes(n % 251 for n in range(size - 3))
    rig.finish(attribute(1, ON_OFF, 0, value))
    pages = [handle.collect()]
    while "nextOffset" in pages[-1]:
        pages.append(handle.collect(offset=pages[-1]["nextOffset"]))
    rows = [row for page in pages for row in page["reports"]]
    assert tlv.decode(bytes.fromhex("".join(row["tlv"] for row in rows))) == value
    places = [(row.get("partOffset"), row.get("totalBytes")) for row in rows]
    assert places == ([(1536 * n, size) for n in range(parts)] if parts > 1 else [(None, None)])
    assert refusal(handle.collect).code == "stale_handle"


def test_a_full_buffer_drops_whole_reports_until_it_is_collected(start):
    handle = start("subscribe")
    handle.report(*[attribute(1, ON_OFF, 0, bytes(10_000))] * 5)
    page = handle.collect()
    assert (page["state"], page["dropped"]) == ("active", 2)
    assert handle.collect(offset=21)["reports"] == []
    handle.report(attribute(1, ON_OFF, 0, bytes(30_000)))
    assert handle.collect()["dropped"] == 2
    for offset in (20, 42):
        assert refusal(handle.collect, offset=offset).code == "invalid_argument"


def test_a_handle_from_before_a_reboot_is_not_taken_for_a_new_one(rig, start):
    old = start("read")
    rig.reboot()
    assert start("read").name["slot"] == old.name["slot"]
    assert refusal(old.collect).code == "stale_handle"


def test_a_copy_of_the_hub_ends_the_subscriptions_that_it_inherits(rig, start):
    request = start("subscribe").request
    rig.reboot(rig.firmware.retain())
    rig.matter.pending[request.ticket] = request
    rig.firmware.matter_reports(rig.node, request.ticket, [])
    assert (rig.matter.pending, rig.matter.followed) == ({}, [])


def test_a_change_of_home_ends_a_subscription(rig, start):
    handle = start("subscribe")
    handle.report(attribute(1, ON_OFF, 0, True))
    rig.firmware.inventory.bind(OTHER_HOME, OTHER_HOME)
    assert (refusal(handle.collect).code, rig.matter.pending) == ("wrong_home", {})


def test_cancelling_stops_a_command_that_has_not_left(rig, light, start):
    effect = rig.new_effect()
    result = start("invoke", cluster=ON_OFF, element=1, **effect).cancel()
    assert (result["state"], result["outcome"], rig.matter.pending) == ("cancelled", "dropped", {})
    assert outcome(rig, light, effect) == "dropped"


def test_the_ledger_still_learns_the_end_of_one_that_has(rig, light, start):
    effect = rig.new_effect()
    handle = start("invoke", cluster=ON_OFF, element=1, **effect)
    assert rig.firmware.matter_may_command(rig.node, handle.request.ticket)
    assert handle.cancel()["outcome"] == outcome(rig, light, effect) == "sent"
    rig.finish((1, ON_OFF, 1, 0, None, None, None))
    assert outcome(rig, light, effect) == "acknowledged"


@pytest.mark.parametrize(("seconds", "allowed"), [(30, True), (30.001, False)])
def test_nothing_is_sent_once_the_id_has_expired(rig, start, seconds, allowed):
    handle = start("write", cluster=ON_OFF, element=0x4001, tlv="0401", **rig.new_effect())
    rig.advance(seconds)
    assert rig.firmware.matter_may_command(rig.node, handle.request.ticket) == allowed


@pytest.mark.parametrize("short_of", ["buffer", "request"])
def test_without_memory_nothing_starts_and_the_id_stays_unused(rig, start, short_of):
    invoke = partial(start, "invoke", cluster=ON_OFF, element=1, **rig.new_effect())
    free = rig.heap.stats("psram")["free"]
    block = rig.heap.allocate("psram", free - 1024 if short_of == "buffer" else 8)
    rig.matter.has_memory = short_of != "request"
    assert refusal(invoke).code == "busy"
    rig.heap.free(block)
    assert rig.heap.stats("psram")["free"] == free
    rig.matter.has_memory = True
    assert invoke().collect()["state"] == "pending"


class Handles(RuleBasedStateMachine):
    """A client that loses replies, and asks from what it has, gets each kept report once."""

    has_handles = precondition(lambda self: self.live)

    def __init__(self):
        super().__init__()
        self.rig = Rig()
        [self.light] = self.rig.pair(lamp())
        self.free = self.rig.heap.stats("psram")["free"]
        self.live, self.gone = [], []

    def pick(self, index):
        return self.live[index % len(self.live)]

    def retire(self, handle):
        self.live.remove(handle)
        self.gone.append(handle)

    @rule(operation=st.sampled_from(["read", "subscribe", "events"]))
    def start(self, operation):
        if len(self.live) == 4:
            assert refusal(Handle, self.rig, self.light, operation).code == "busy"
            return
        handle = Handle(self.rig, self.light, operation)
        handle.sent, handle.rows, handle.idle, handle.running = [], [], 0, True
        self.live.append(handle)

    @has_handles
    @rule(index=st.integers(0, 3), sizes=st.lists(st.sampled_from([0, 900, 4000, 20_000])))
    def report(self, index, sizes):
        handle = self.pick(index)
        for size in sizes if handle.running else ():
            handle.sent.append(attribute(1, ON_OFF, len(handle.sent), bytes(size)))
            handle.report(handle.sent[-1])

    @has_handles
    @rule(index=st.integers(0, 3), outcome=st.sampled_from(["acknowledged", "unproven"]))
    def finish(self, index, outcome):
        handle = self.pick(index)
        if handle.running:
            handle.running = False
            self.rig.finish(outcome=outcome, request=handle.request)

    @has_handles
    @rule(index=st.integers(0, 3), lost=st.booleans())
    def collect(self, index, lost):
        handle = self.pick(index)
        page, handle.idle = handle.collect(offset=len(handle.rows)), 0
        assert (page["state"] in ("pending", "active")) == handle.running
        if not handle.running and "nextOffset" not in page:
            self.retire(handle)
        elif lost:
            return
        handle.rows += page["reports"]
        if "nextOffset" not in page:
            values = {}
            for row in handle.rows:
                values[row["element"]] = values.get(row["element"], "") + row["tlv"]
            assert list(values) == sorted(values)
            assert all(handle.sent[n][5].hex() == value for n, value in values.items())
            assert len(values) + page["dropped"] == len(handle.sent)

    @has_handles
    @rule(index=st.integers(0, 3))
    def cancel(self, index):
        self.pick(index).cancel()
        self.retire(self.pick(index))

    @rule(seconds=st.sampled_from([1, 60, 119]))
    def wait(self, seconds):
        self.rig.advance(seconds)
        for handle in list(self.live):
            handle.idle += seconds
            if handle.idle >= 120:
                self.retire(handle)

    @invariant()
    def only_live_handles_hold_anything(self):
        running = {handle.request.ticket for handle in self.live if handle.running}
        assert set(self.rig.matter.pending) == running
        assert self.free - self.rig.heap.stats("psram")["free"] == 32 * 1024 * len(self.live)
        for handle in self.gone[-2:]:
            assert refusal(handle.collect).code == refusal(handle.cancel).code == "stale_handle"


TestHandles = Handles.TestCase
TestHandles.settings = settings(max_examples=settings().max_examples // 2)
