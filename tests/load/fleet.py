"""`hubctl run --hubs N`, with a live client on each hub."""

import asyncio
import json
import resource
import signal
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory, TemporaryFile
from time import perf_counter
from typing import NamedTuple

import psutil

from hubemu.state_folder import StateFolder

from .client import Client, Tally

TIMED = ("alyt.read", "alyt.action", "pushed")

_CONNECTING_AT_ONCE = 20
_SPARE_FILES = 8  # Those of saves that are under way.


class Stretch(NamedTuple):
    seconds: dict[str, list[float]]
    errors: Counter
    cpu_share: float
    resident_bytes: int
    files: int


def run_fleet(size, seconds, gap, stretches, say=print):
    """Gives the problems. Each client has a turn every `gap` seconds."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with TemporaryDirectory(prefix="hubemu-load-") as state, TemporaryFile() as complaints:
        command = [sys.executable, "-m", "hubemu_tools", "run", "--hubs", str(size)]
        command += ["--state", state, "--port", "0", "--json", "--exit-with-stdin"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": complaints}
        began = perf_counter()
        with psutil.Popen(command, **pipes) as fleet:
            problems = []
            if ready := fleet.stdout.readline():
                say(f"{size:,} hubs in {perf_counter() - began:.1f} s, {_cpu(fleet):.1f} s of CPU")
                hubs = json.loads(ready)["hubs"]
                problems += asyncio.run(_load(fleet, hubs, seconds, gap, stretches, say))
                began = perf_counter()
                fleet.send_signal(signal.SIGINT)
            if status := fleet.wait():
                problems.append(f"hubctl ended with status {status}")
            say(f"Stopped in {perf_counter() - began:.1f} s")
        complaints.seek(0)
        return problems + complaints.read().decode().splitlines()


def judge(stretches):
    errors = sum((stretch.errors for stretch in stretches), Counter())
    problems = [f"{count:,} times: {error}" for error, count in errors.most_common()]
    if (more := stretches[-1].files - stretches[0].files) > _SPARE_FILES:
        problems.append(f"The fleet has {more:,} more open files than at first")
    return problems


async def _load(fleet, hubs, seconds, gap, count, say):
    tally = Tally()
    keys = [StateFolder(Path(hub["state"])).identity().key_text for hub in hubs]
    clients = [Client(hub, keys[number], tally, number) for number, hub in enumerate(hubs)]
    began = perf_counter()
    await _for_each(clients, Client.connect)
    say(f"Connected in {perf_counter() - began:.1f} s")
    tally.seconds.clear()

    say("| Second | Calls | Errors | Read | Action | Until pushed | CPU | RSS | Files |")
    say("|---" * 9 + "|")
    working = asyncio.gather(*(client.work(seconds, gap) for client in clients))
    stretches = []
    for number in range(1, count + 1):
        began, spent = perf_counter(), _cpu(fleet)
        await asyncio.sleep(seconds / count)
        if number == count:
            await working
        share = (_cpu(fleet) - spent) / (perf_counter() - began)
        stretches.append(Stretch(*tally.empty(), share, fleet.memory_info().rss, fleet.num_fds()))
        say(_row(f"{seconds * number / count:g}", stretches[-1:]))
    say(_row("All", stretches))
    say("Times are in ms: the median, the 99th percentile and the longest.")
    problems = judge(stretches)
    if not problems:
        await _for_each(clients, Client.check_all)
    await _for_each(clients, Client.close)
    return problems


async def _for_each(clients, step):
    waiting = iter(clients)

    async def take_turns():
        for client in waiting:
            await step(client)

    await asyncio.gather(*(take_turns() for _ in range(_CONNECTING_AT_ONCE)))


def _row(label, stretches):
    seconds = defaultdict(list)
    for stretch in stretches:
        for name, times in stretch.seconds.items():
            seconds[name] += times
    cells = [
        label,
        f"{len(seconds['alyt.read']) + len(seconds['alyt.action']):,}",
        str(sum(stretch.errors.total() for stretch in stretches)),
        *(_spread(seconds[name]) for name in TIMED),
        f"{sum(stretch.cpu_share for stretch in stretches) / len(stretches):.0%}",
        f"{stretches[-1].resident_bytes / 2**20:,.0f} MiB",
        f"{stretches[-1].files:,}",
    ]
    return f"| {' | '.join(cells)} |"


def _spread(times):
    if len(times) < 2:
        return ""
    cuts = quantiles(times, n=100, method="inclusive")
    return " / ".join(f"{time * 1000:,.1f}" for time in (cuts[49], cuts[98], max(times)))


def _cpu(process):
    return sum(process.cpu_times()[:2])
