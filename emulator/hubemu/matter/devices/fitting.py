"""One application endpoint, and the body behind it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ...clock import Clock
from ...home.bodies import Body
from ..node.cluster_server import ClusterServer
from ..node.data_model import DataModel
from .blueprint import Blueprint
from .facet import Facet


class Fitting:
    def __init__(
        self,
        clock: Clock,
        data: DataModel,
        owner: str,
        number: int,
        blueprint: Blueprint,
        body: Body,
        memory: dict[str, Any],
    ) -> None:
        self.data = data
        self.number = number
        self.blueprint = blueprint
        self.body = body
        self.memory = memory
        self.timers = clock.timers(owner, self._on_timer)
        self.facets: dict[str, Facet] = {}
        self.on_body = [self]  # The fittings that show this body.
        for cluster, behaviour in blueprint.behaviours.items():
            plan = blueprint.plan.servers[cluster]
            self.facets[plan.name] = Facet(self, plan, behaviour, blueprint.views[cluster])

    def install(self, parent: int, attributes: dict[str, dict[str, Any]]) -> None:
        """`attributes` are starting values. One that is new in the home replaces what is stored."""
        self.data.add_endpoint(self.number, self.blueprint.plan, parent, self.attach)
        self.start(attributes)

    def start(self, attributes: dict[str, dict[str, Any]]) -> None:
        described = self.memory.get("described", {})
        for facet in self.facets.values():
            facet.start()
        self.body.on_change = self._follow_body
        self.body.on_occurrence = self._on_occurrence
        for cluster, values in sorted(attributes.items()):
            for attribute, value in sorted(values.items()):
                if (attribute, value) not in described.get(cluster, {}).items():
                    self.set(cluster, attribute, value)
        self.memory["described"] = attributes

    def dismantle(self) -> None:
        self.timers.clear()
        self.body.halt()

    @contextmanager
    def in_one_step(self) -> Iterator[None]:
        """The clusters follow the body once, at the end, so that no event tells a half."""
        self.body.on_change = lambda: None
        try:
            yield
        finally:
            self.body.on_change = self._follow_body
        self._follow_body()

    def set(self, cluster: str, attribute: str, value: Any, misreport: bool = False) -> None:
        """Change an attribute from within."""
        facet = self.facets.get(cluster)
        if facet is not None and attribute in facet.views:
            facet.stage(attribute, value, misreport)
        elif facet is not None and attribute in facet.behaviour.sets:
            facet.behaviour.sets[attribute](facet, value)
        else:
            self.data.cluster(self.number, cluster).set(attribute, value)

    def attach(self, server: ClusterServer) -> None:
        if server.plan.name in self.facets:
            self.facets[server.plan.name].attach(server)

    def _facets_on_body(self) -> list[Facet]:
        return [facet for fitting in self.on_body for facet in fitting.facets.values()]

    def _follow_body(self) -> None:
        for facet in self._facets_on_body():
            facet.follow_body()

    def _on_occurrence(self) -> None:
        for facet in self._facets_on_body():
            if facet.behaviour.on_occurrence:
                facet.behaviour.on_occurrence(facet)

    def _on_timer(self, cluster: str, payload: None) -> None:
        facet = self.facets[cluster]
        if facet.behaviour.on_timer:
            facet.behaviour.on_timer(facet)
