"""One cluster of one endpoint, joined to the endpoint's body."""

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ...home.bodies import Body
from ..im.status import FAILURE, StatusError
from ..model import ClusterPlan
from ..node.cluster_server import Caller, ClusterServer
from .behaviour import Behaviour, View

if TYPE_CHECKING:
    from .fitting import Fitting


class Facet:
    """Attributes are finer than a body: levels 99 and 100 are both 39%. So an attribute can be
    told what to `show`, and keeps to that for as long as the body would give the same as it did.
    """

    def __init__(
        self, fitting: "Fitting", plan: ClusterPlan, behaviour: Behaviour, views: dict[str, View]
    ) -> None:
        self.plan = plan
        self.behaviour = behaviour
        self.views = views
        self.body: Body = fitting.body
        self.memory: dict[str, Any] = fitting.memory.setdefault(plan.name, {})
        self._fitting = fitting
        self._reported: dict[str, Any] = {}

    @cached_property
    def server(self) -> ClusterServer:
        return self._fitting.data.cluster(self._fitting.number, self.plan.id)

    @property
    def now(self) -> int:
        return self._fitting.timers.clock.now

    def has_feature(self, code: str) -> bool:
        return code in self.plan.features

    def sibling(self, cluster: str) -> "Facet | None":
        return self._fitting.facets.get(cluster)

    def get(self, attribute: str, caller: Caller | None = None) -> Any:
        if attribute not in self.views:
            self.require(attribute)
            return self.server.get(attribute)
        self.body.catch_up()
        return self._shown(attribute, self.views[attribute].read(self))

    def require(self, *attributes: str) -> None:
        """A real product may accept a command without having what that acts on."""
        if not all(map(self.plan.find_attribute, attributes)):
            raise StatusError(FAILURE)

    def get_or(self, attribute: str, if_absent: Any) -> Any:
        return self.get(attribute) if self.plan.find_attribute(attribute) else if_absent

    def emit(self, event: str, **fields: Any) -> None:
        """Nothing happens if this cluster lacks the event."""
        if self.plan.find_event(event):
            self.server.emit(event, fields)

    def wake_in(self, delay: int | None) -> None:
        """Set or cancel the one timer that calls the behaviour's `on_timer`."""
        if delay is None:
            self._fitting.timers.cancel(self.plan.name)
        else:
            self._fitting.timers.set(self.plan.name, delay, background=True)

    def carry_out(self, attribute: str, value: Any, alone: bool = False) -> None:
        """Obey a command that gives an attribute a value. `alone`, it changes nothing else."""
        view = self.views.get(attribute)
        if view is None or view.take is None:
            self.server.set(attribute, value)
            return
        act = self.body.adjust if alone else self.body.command
        for key, physical in view.take(self.body, value).items():
            act(view.capability, key, physical)
        self.show({attribute: value})

    def stage(self, attribute: str, value: Any, misreport: bool) -> None:
        """Change the body so that a view has this value, or only say so if `misreport`."""
        view = self.views[attribute]
        changes = {} if misreport else view.checked(self.body, value)
        with self._fitting.in_one_step():
            for key, physical in changes.items():
                self.body.set(view.capability, key, physical)
            self.keep(attribute, value)

    def keep(self, attribute: str, value: Any) -> None:
        """As `show`, but nobody is told."""
        natural = self.views[attribute].read(self)
        if value == natural:
            self.memory.pop(attribute, None)
        else:
            self.memory[attribute] = {"shows": value, "for": natural}

    def show(self, values: Mapping[str, Any]) -> None:
        for attribute, value in values.items():
            self.keep(attribute, value)
        self._report_changes()

    def start(self) -> None:
        steady = (view for view in self.views.values() if not view.drifts)
        self._reported = {view.attribute: self.get(view.attribute) for view in steady}
        if self.behaviour.on_start:
            self.behaviour.on_start(self)

    def attach(self, server: ClusterServer) -> None:
        for attribute in self.views:
            server.provide(attribute, partial(self.get, attribute))
        for attribute in self.behaviour.writes:
            if self.plan.find_attribute(attribute):
                server.on_write(attribute, partial(self._write, attribute))
        for command, handler in self.behaviour.commands.items():
            if self.plan.find_command(command):
                server.on_command(command, partial(handler, self))

    def follow_body(self) -> None:
        changed = self._report_changes()
        if self.behaviour.after_change:
            self.behaviour.after_change(self, changed)

    def _write(self, attribute: str, value: Any, caller: Caller) -> None:
        self.behaviour.writes[attribute](self, value)

    def _shown(self, attribute: str, natural: Any) -> Any:
        kept = self.memory.get(attribute)
        if kept is not None and kept["for"] == natural:
            return kept["shows"]
        self.memory.pop(attribute, None)
        return natural

    def _report_changes(self) -> list[str]:
        values = {attribute: self.get(attribute) for attribute in self._reported}
        changed = [each for each, value in values.items() if value != self._reported[each]]
        self._reported = values
        for attribute in changed:
            self.server.changed(attribute)
        return changed
