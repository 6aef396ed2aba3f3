"""Holds the rules, and starts their runs. It has no thread: its owner calls `tick`."""

import threading
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hubemu.errors import HubError
from hubemu.spelling import folded

from ...adapter.jsonrpc import Json
from ..audit import AuditLog
from ..home import Home
from ..household_clock import HouseholdClock
from ..hub_line import HubLine
from ..permissions import UNLOCK, Caller, refusal
from ..storage.records import Rule, Run
from ..storage.store import Store
from .bundle import misfit
from .conditions import first_unmet
from .doors import Doors
from .journal import Journal
from .runner import Runner
from .triggers import Firing, Triggers

MOST_RULES = 500
LONGEST_CHAIN = 8
STARTS_PER_MINUTE = 60
OUTAGE_SECONDS = 60


class Engine:
    """Whoever reads it from another thread, or must check and then change it, holds `lock`."""

    def __init__(
        self, store: Store, home: Home, clock: HouseholdClock, line: HubLine, audit: AuditLog
    ) -> None:
        self.lock = threading.RLock()
        self.has_news = threading.Event()
        self.rules = {rule.id: rule for rule in reversed(store.newest(Rule))}
        self._store = store
        self._home = home
        self._clock = clock
        self._journal = Journal(store, clock)
        self._triggers = Triggers(store, home, clock)
        self._runner = Runner(
            store, home, clock, line, audit, self.lock, self.doors, self._triggers.note_action
        )
        self.active_runs = self._runner.active
        self._doors: Doors | None = None
        self._old_runs: list[Run] = []
        self._starts: dict[int, deque[float]] = defaultdict(lambda: deque(maxlen=STARTS_PER_MINUTE))
        self._warned_at: dict[int, float] = {}
        self._in_touch_at: float | None = clock.now()
        with self._changing():
            self._follow_rules()

    def tick(self) -> None:
        changes = self._home.poll()
        with self.lock, self._store.transaction():
            self._notice_outage()
            for firing in self._triggers.fired(changes):
                self._start(firing, firing.rule.may_unlock)
        self._runner.advance()

    def doors(self) -> Doors:
        with self.lock:
            inventory = self._home.inventory
            old_runs = [run for run in self._old_runs if run.id in self.active_runs]
            is_current = self._doors is not None and self._doors.inventory is inventory
            if self._doors is None or not is_current or len(old_runs) != len(self._old_runs):
                self._doors = Doors(inventory, self.rules.values(), old_runs)
                self._old_runs = old_runs
            return self._doors

    def named(self, name: str) -> Rule | None:
        wanted = folded(name)
        return next((rule for rule in self.rules.values() if folded(rule.name) == wanted), None)

    def adopt_files(self, bundles: Mapping[Path, Json]) -> Iterator[str]:
        """Make the rules from files be these. Yields a warning for each old one that cannot work.

        A new or edited rule must fit the home. An old one does not hold up the others.
        """
        kept, changed = set(), {}
        for path, bundle in bundles.items():
            old = self.named(bundle["name"])
            problem = None if self._home.trouble else misfit(bundle, self._home.inventory)
            kept.add(old.id if old else 0)
            if old is None or not old.from_file or old.bundle != bundle:
                if problem and bundle["enabled"]:
                    raise HubError(f"{path}: {problem}")
                changed[path] = bundle
            elif problem and bundle["enabled"]:
                yield f"{path}: {problem}"
        with self._changing():
            for rule in [each for each in self.rules.values() if each.from_file]:
                if rule.id not in kept:
                    del self.rules[rule.id]
                    self._store.delete_rule(rule.id)
            for path, bundle in changed.items():
                self._put(Rule(bundle=bundle, author=path.name, from_file=True, may_unlock=True))
            self._follow_rules()

    def import_rule(self, bundle: Json, caller: Caller) -> Rule:
        may_unlock = UNLOCK in caller.tokens
        rule = Rule(bundle=bundle, author=caller.name, from_file=False, may_unlock=may_unlock)
        with self._changing():
            self._put(rule)
            self._follow_rules()
        return rule

    def trigger(self, rule: Rule, caller: Caller) -> Run | str:
        """The run, or why there is none."""
        firing = Firing(rule, f"Triggered by {caller.name}")
        with self._changing():
            return self._start(firing, rule.may_unlock and UNLOCK in caller.tokens)

    def answer(self, run: Run, answer: str, caller: Caller) -> None:
        with self._changing():
            run.may_unlock &= UNLOCK in caller.tokens
            self._runner.take_answer(run, answer)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self.lock, self._store.transaction():
            yield
        self.has_news.set()

    def _put(self, rule: Rule) -> None:
        if old := self.named(rule.name):
            rule.id, rule.revision = old.id, old.revision + 1
        elif len(self.rules) >= MOST_RULES:
            raise refusal("too_many_rules", f"A gateway holds at most {MOST_RULES} rules.")
        self._store.save(rule)
        self.rules[rule.id] = rule
        self._journal.event(rule.name, "imported", f"Revision {rule.revision}, from {rule.author}.")

    def _follow_rules(self) -> None:
        self._triggers.follow(self.rules.values())
        for run in list(self.active_runs.values()):
            if run.rule_id not in self.rules or not self.rules[run.rule_id].bundle["enabled"]:
                self._runner.end(run, "cancelled", "The rule is switched off, or gone.")
        # These may have steps that no rule has any more.
        self._doors, self._old_runs = None, list(self.active_runs.values())

    def _start(self, firing: Firing, may_unlock: bool) -> Run | str:
        rule, now = firing.rule, self._clock.now()
        earlier = [run for run in self.active_runs.values() if run.rule_id == rule.id]
        if obstacle := self._obstacle(firing, bool(earlier)):
            status, reason = obstacle
            self._journal.event(rule.name, status, f"{firing.cause}. {reason}")
            if status == "blocked" and abs(now - self._warned_at.get(rule.id, 0)) >= 60:
                self._warned_at[rule.id] = now
                message = f"{rule.name} did not run. {reason}"
                self._journal.signal("gateway", "warning", message, rule_name=rule.name)
            return reason
        for each in earlier:
            self._runner.end(each, "cancelled", "The rule has started again.")
        self._starts[rule.id].append(now)
        run = Run(
            rule_id=rule.id,
            rule_name=rule.name,
            cause=firing.cause,
            room_name=firing.room_name,
            steps=rule.bundle["steps"],
            may_unlock=may_unlock,
            is_late=firing.is_late,
            depth=firing.depth,
            started_at=now,
            wake_at=now,
        )
        self._runner.begin(run)
        return run

    def _obstacle(self, firing: Firing, is_running: bool) -> tuple[str, str] | None:
        bundle, starts = firing.rule.bundle, self._starts[firing.rule.id]
        if firing.is_missed:
            return "missed", "The gateway was not running then."
        if unmet := first_unmet(bundle["conditions"], self._home, self._clock):
            return "skipped", unmet
        if is_running and bundle["mode"] == "single":
            return "skipped", "An earlier run has not ended."
        if firing.depth >= LONGEST_CHAIN:
            return "blocked", f"Rules have set each other off {LONGEST_CHAIN} times in a row."
        if len(starts) == STARTS_PER_MINUTE and 0 <= self._clock.now() - starts[0] < 60:
            return "blocked", f"It has started {STARTS_PER_MINUTE} times within a minute."
        return None

    def _notice_outage(self) -> None:
        now, trouble = self._clock.now(), self._home.trouble
        if trouble is None:
            if self._in_touch_at is None:
                self._journal.signal("gateway", "info", "The hub answers again.")
            self._in_touch_at = now
        elif self._in_touch_at is not None and now - self._in_touch_at >= OUTAGE_SECONDS:
            self._in_touch_at = None
            self._journal.signal("gateway", "warning", f"Rules cannot see the home. {trouble}")
