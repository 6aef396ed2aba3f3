"""Both parts of `make load` in small, and that their judges can fail."""

import asyncio
from collections import Counter

import pytest

from hubemu import Hub
from hubemu.journal import Journal

from . import fleet, month
from .client import Client, Tally, WrongAnswer

HOME = {"devices": [{"name": via, "kind": "light", "via": via} for via in ("zigbee", "thread")]}


def short_month():
    return month.run_month(6, actions=80, day_seconds=6000, home=HOME, say=lambda line: None)


@pytest.fixture
def short_trace(monkeypatch):
    monkeypatch.setattr("hubemu.journal.KEPT", 20)


def test_a_small_fleet_answers_every_client():
    lines = []
    assert fleet.run_fleet(3, seconds=1, gap=0.05, stretches=2, say=lines.append) == []
    [total] = [line.split(" | ") for line in lines if line.startswith("| All")]
    assert int(total[1]) >= 3


def test_a_client_notices_a_value_that_it_did_not_give():
    async def visit(hub):
        client = Client({"name": hub.name, "host": hub.host, "port": hub.port}, hub.key, Tally(), 1)
        await client.connect()
        try:
            await client.act("Kitchen lamp")
            lamp = hub.device("Kitchen lamp")
            lamp.set("light", brightness=lamp.state["light"]["brightness"] % 100 + 1)
            hub.settle()
            with pytest.raises(WrongAnswer, match="Kitchen lamp"):
                await client.check_all()
        finally:
            await client.close()

    with Hub() as hub:
        asyncio.run(visit(hub))


def test_errors_and_leaked_files_fail_a_fleet():
    first = fleet.Stretch({}, Counter(), 0.1, 2**20, files=100)
    assert fleet.judge([first, first]) == []
    assert fleet.judge([first, first._replace(errors=Counter(lost=2), files=200)]) == [
        "2 times: lost",
        "The fleet has 100 more open files than at first",
    ]


@pytest.mark.usefixtures("short_trace")
def test_a_short_month_crosses_the_wrap_with_flat_memory():
    assert short_month() == []


@pytest.mark.usefixtures("short_trace")
def test_a_planted_leak_fails_the_month(monkeypatch):
    leaked, add_attempt = [], Journal.add_attempt

    def leaking(journal, attempt):
        leaked.append(attempt)
        add_attempt(journal, attempt)

    monkeypatch.setattr(Journal, "add_attempt", leaking)
    assert "blocks grew" in short_month()[0]


def test_memory_that_python_does_not_count_fails_it_too():
    growing = [month.Holdings(1000, day * 2**20) for day in range(30)]
    [problem] = month.judge(growing, actions=1000)
    assert problem.startswith("resident_bytes grew")
