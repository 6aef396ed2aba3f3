import pytest

from hubemu.clock import SECOND, Clock
from hubemu.errors import NotSettled
from hubemu.matter.tasks import Signal, Tasks, TimedOut


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def tasks(clock):
    return Tasks(clock, "tasks", "The lamp")


def test_a_task_runs_inside_the_call_that_wakes_it(clock, tasks):
    signal, heard = Signal(), []

    async def listen():
        heard.append(await tasks.wait(signal, SECOND))

    task = tasks.spawn(listen())
    signal.set("first")
    signal.set("second")
    assert (heard, task.done, clock.is_settled) == (["first"], True, True)


def test_a_wait_ends_at_its_time(clock, tasks):
    ends = []

    async def listen():
        with pytest.raises(TimedOut):
            await tasks.wait(Signal(), 3 * SECOND)
        ends.append(clock.now)

    tasks.spawn(listen())
    with pytest.raises(NotSettled, match="The lamp"):
        clock.settle(SECOND)
    clock.settle(10 * SECOND)
    assert ends == [3 * SECOND]


def test_closing_cleans_up_at_once_and_nothing_goes_on(clock, tasks):
    steps = []

    async def work(closes):
        try:
            await tasks.sleep(SECOND if closes else 2 * SECOND)
            tasks.close()
            await tasks.sleep(SECOND)
            steps.append("went on")
        finally:
            steps.append((closes, clock.now))

    tasks.spawn(work(closes=True))
    tasks.spawn(work(closes=False))
    clock.run_until(10 * SECOND)
    assert steps == [(False, SECOND), (True, SECOND)]
    assert clock.next_deadline() is None
