"""A real product's endpoints, and which of them show one and the same body."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...home.bodies import within_one_body
from ...home.kinds import Quantities
from ..model import EndpointPlan
from .anatomy import meter_of, quantities_of
from .blueprint import AGGREGATOR, BRIDGED_NODE, Blueprint

ROOT = 0

Values = Mapping[int, Mapping[int, Any]]  # By cluster and attribute.


class Place(NamedTuple):
    """`host` is the endpoint whose body it shows, and `values` are those that were observed."""

    parent: int | None
    blueprint: Blueprint
    host: int
    values: Values


class Layout:
    """In `places` a parent comes before its children. `main` is the device itself to the hub."""

    def __init__(
        self,
        plans: Mapping[int, EndpointPlan],
        parents: Mapping[int, int],
        values: Mapping[int, Values],
    ) -> None:
        self.main = min(plans.keys() - {ROOT}, default=ROOT)
        bridges = [number for number, plan in plans.items() if _is_a(plan, AGGREGATOR)]
        # Some bridges hang their devices on the root.
        if any(_is_a(plan, BRIDGED_NODE) for plan in plans.values()):
            bridges.append(ROOT)
        self.bridge = bridges[0] if bridges else None
        quantities = {
            number: within_one_body(quantities_of(plan) | meter_of(plan))
            for number, plan in plans.items()
        }
        hosts = {} if bridges else self._hosts(quantities)
        for lodger, host in hosts.items():
            quantities[host].update(quantities[lodger])
        self.places = {
            number: Place(
                parents.get(number),
                Blueprint(plan, quantities[hosts.get(number, number)]),
                hosts.get(number, number),
                values[number],
            )
            for number, plan in plans.items()
        }

    def _hosts(self, quantities: Mapping[int, Quantities]) -> dict[int, int]:
        """Makers put a battery or a meter on an endpoint of its own. Only one of each is sure."""

        def with_only(capability: str) -> list[int]:
            return [number for number, each in quantities.items() if each.keys() == {capability}]

        hosts = {}
        batteries, meters = with_only("battery"), with_only("energy")
        if len(batteries) == 1 and "battery" not in quantities[self.main]:
            hosts[batteries[0]] = self.main
        switches = [number for number, each in quantities.items() if "switch" in each]
        if len(meters) == 1 and len(switches) == 1 and with_only("switch") == switches:
            hosts[meters[0]] = switches[0]
        # The first endpoint's body is the device's own, and so cannot be another's.
        return {
            (host if lodger == self.main else lodger): (lodger if lodger == self.main else host)
            for lodger, host in hosts.items()
        }


def _is_a(plan: EndpointPlan, device_type: int) -> bool:
    return any(each.id == device_type for each in plan.types)
