"""Puts a gateway together, short of its HTTP server and the thread that drives it."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from hubemu.errors import HubError

from ..adapter.links import Link
from ..remote_hub import HubReader
from .audit import AuditLog
from .calls import Calls
from .files import Files
from .home import Home
from .home_service import HomeService
from .household_clock import HouseholdClock
from .hub_line import HubLine
from .hub_tools import HubTools
from .registry import Registry
from .rule_service import RuleService
from .rules.bundle import read_rule_files
from .rules.engine import Engine
from .settings import Settings, read_settings
from .storage.store import Store
from .tools import own_tools
from .voice import VoiceAdapter

DATABASE = "gateway.sqlite"
AUDIT_LOG = "audit.jsonl"


@dataclass
class Gateway:
    settings: Settings
    engine: Engine
    home: HomeService
    rules: RuleService
    calls: Calls
    voice: VoiceAdapter
    notices: list[str]


@contextmanager
def open_gateway(
    files: Files, connect: Callable[[], Link], now: Callable[[], float] = time.time
) -> Iterator[Gateway]:
    """It makes two connections, so that a rule never waits behind an agent's call."""
    settings, bundles = read_settings(files.settings), read_rule_files(files.rule_files())
    clock = HouseholdClock(settings.timezone, now)
    with ExitStack() as stack:
        agents_line = HubLine(stack.enter_context(closing(connect())), known_only=False)
        rules_line = HubLine(stack.enter_context(closing(connect())), known_only=True)
        store = stack.enter_context(open_store(files.data))
        audit = stack.enter_context(closing(AuditLog(files.data / AUDIT_LOG, clock.text)))
        home = Home(HubReader(rules_line.call), clock, settings.poll_interval)
        home.poll()
        engine = Engine(store, home, clock, rules_line, audit)
        notices = [f"Rules and rooms do not work yet. {home.trouble}"] if home.trouble else []
        notices += engine.adopt_files(bundles)
        home_service, rules = HomeService(home, clock), RuleService(engine, store, home, clock)
        hub_tools, tools = HubTools(agents_line, home, rules), Registry()
        for tool in (*own_tools(home_service, rules), *hub_tools):
            tools.add(tool)
        calls = stack.enter_context(closing(Calls(tools, hub_tools, audit)))
        voice = VoiceAdapter(calls, lambda: read_settings(files.settings))
        if unknown := voice.unknown_names():
            notices.append(f"mcp.gemini_tools names tools that are not here: {', '.join(unknown)}.")
        yield Gateway(settings, engine, home_service, rules, calls, voice, notices)


@contextmanager
def open_store(data: Path) -> Iterator[Store]:
    """Two gateways on one database would each carry out its runs."""
    data.mkdir(parents=True, exist_ok=True, mode=0o700)
    lock = filelock.FileLock(data / "gateway.lock", thread_local=False)
    try:
        lock.acquire(timeout=0.2)
    except filelock.Timeout:
        raise HubError(f"A gateway is running with its data in {data}.") from None
    try:
        with closing(Store(data / DATABASE)) as store:
            yield store
    finally:
        lock.release()
