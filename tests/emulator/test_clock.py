import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import NotSettled
from hubemu.clock import SECOND, Clock


def heartbeat(clock, background=True):
    beats = []

    def beat(name, payload):
        beats.append(clock.now // SECOND)
        timers.set("beat", SECOND, background)

    timers = clock.timers("heart", beat)
    timers.set("beat", SECOND, background)
    return beats


def test_running_fires_each_timer_at_its_deadline_and_jumping_only_once():
    clock = Clock()
    beats = heartbeat(clock)
    clock.run_until(3 * SECOND)
    clock.jump_to(1000 * SECOND, 120 * SECOND)
    assert beats == [1, 2, 3, 1000]


def test_settling_waits_for_work_but_not_for_background_timers():
    clock = Clock()
    beats = heartbeat(clock)
    clock.timers("motor", lambda name, payload: None).set("stop", 2 * SECOND + 1)
    clock.settle(120 * SECOND)
    assert (beats, clock.now) == ([1, 2], 2 * SECOND + 1)


def test_settling_gives_up_and_names_what_is_pending():
    clock = Clock()
    heartbeat(clock, background=False)
    with pytest.raises(NotSettled, match=r"after 120 s: heart \(beat\)"):
        clock.settle(120 * SECOND)


def test_replaced_timers_do_not_pile_up():
    clock = Clock()
    timers = clock.timers("owner", None)
    for delay in range(10_000):
        timers.set("only", delay)
    assert len(clock._heap) < 100


@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.none() | st.integers(0, 5))))
def test_a_restored_clock_fires_by_deadline_then_age(steps):
    original, expected = Clock(), {}
    timers = original.timers("owner", None)
    for name, delay in steps:
        expected.pop(name, None)
        if delay is None:
            timers.cancel(name)
        else:
            timers.set(name, delay)
            expected[name] = delay
    copy, fired = Clock(), []
    copy.timers("owner", lambda name, payload: fired.append((name, copy.now)))
    copy.restore_timers(original.save())
    copy.settle(SECOND)
    assert fired == sorted(expected.items(), key=lambda item: item[1])
