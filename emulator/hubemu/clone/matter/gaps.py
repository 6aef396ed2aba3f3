"""What a Matter product can do, and its emulation cannot."""

from collections.abc import Iterable

from ...matter import model
from ...matter.devices.blueprint import Blueprint

# They describe the device, so their values are all that there is to them.
_DESCRIPTIONS = ("Descriptor", "BridgedDeviceBasicInformation", "FixedLabel", "PowerTopology")
_NEEDS_PIN = "RequirePinForRemoteOperation"


def gaps_of(endpoints: Iterable[Blueprint]) -> list[str]:
    still: dict[str, None] = {}
    failing: dict[str, dict[str, None]] = {}
    lines = []
    for endpoint in endpoints:
        for number, plan in endpoint.plan.servers.items():
            behaviour = endpoint.behaviours.get(number)
            modelled = behaviour.commands if behaviour else {}
            if not (endpoint.views.get(number) or modelled or (behaviour and behaviour.needs)):
                if plan.name not in _DESCRIPTIONS:
                    still[_called(plan)] = None
                continue
            for command in plan.commands.values():
                if command.name not in modelled:
                    failing.setdefault(plan.name, {})[command.name] = None
            needs_pin = plan.find_attribute(_NEEDS_PIN)
            if needs_pin and plan.defaults[needs_pin.id]:
                lines.append(f"PINs: the lock refuses every command while {_NEEDS_PIN} is set")
    if still:
        lines.append(f"Clusters that only hold values, and fail every command: {', '.join(still)}")
    lines += (f"{name} commands that fail: {', '.join(each)}" for name, each in failing.items())
    return list(dict.fromkeys(lines))


def _called(plan: model.ClusterPlan) -> str:
    return f"vendor cluster {plan.name}" if plan.id > 0xFFFF else plan.name
