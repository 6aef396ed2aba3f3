"""A day in the demo home, in which the hub must see each change and each action."""

from collections import Counter
from itertools import cycle
from time import perf_counter
from typing import Any, NamedTuple

from hubemu import Hub

from .errors import BenchFailed
from .rig import Rig
from .samplers import Sampler, after_one_unmeasured

_SECONDS = 86_400
_REPORTS = 2_000
_ACTIONS = 200


class _Key(NamedTuple):
    """It takes its two `values` in turn, and does not have the first at the start."""

    device: str
    capability: str
    key: str
    values: tuple[Any, Any]


_REPORTED = (
    _Key("Hall motion", "sensor.motion", "detected", (True, False)),
    _Key("Bedroom window", "sensor.contact", "open", (True, False)),
    _Key("Bedroom climate", "sensor.temperature", "value", (19.5, 22.0)),
    _Key("Coffee maker", "energy", "voltage", (228.0, 232.0)),
    _Key("Thermostat", "thermostat", "temperature", (19.5, 22.0)),
)
_OPERATED = (
    _Key("Kitchen lamp", "light", "power", (True, False)),
    _Key("Front door", "lock", "locked", (False, True)),
    _Key("Coffee maker", "switch", "power", (True, False)),
    _Key("Living room blind", "cover", "position", (0, 100)),
)


def emulated(rig: Rig) -> Sampler:
    def sample() -> float:
        with Hub(clock="frozen") as hub:
            began = perf_counter()
            live_a_day(hub)
            return perf_counter() - began

    return after_one_unmeasured(sample)


def real(rig: Rig) -> Sampler:
    return lambda: _SECONDS


def live_a_day(hub: Hub) -> None:
    moments = _REPORTS + _ACTIONS
    reported, operated = cycle(_REPORTED), cycle(_OPERATED)
    turns: Counter[_Key] = Counter()
    for moment in range(moments):
        is_action = moment % (moments // _ACTIONS) == 0
        name, capability, key, values = which = next(operated if is_action else reported)
        device, value = hub.device(name), values[turns[which] % 2]
        turns[which] += 1
        if is_action:
            write = {"command": "set", "capability": capability, "key": key, "value": value}
            hub.call("alyt.action", deviceId=device.id, write=write, **hub.new_effect())
        else:
            device.set(capability, **{key: value})
        hub.advance(_SECONDS / moments)
        wanted = {"capability": capability, "key": key, "value": value, "freshness": "known"}
        fields = hub.call("alyt.read", deviceId=device.id)["fields"]
        if not any(field.items() >= wanted.items() for field in fields):
            raise BenchFailed(f"The hub missed a change of {name}.")
    for which in _OPERATED:
        if len(hub.device(which.device).commands) != turns[which]:
            raise BenchFailed(f"{which.device} did not carry out each action once.")
