"""What goes on an endpoint, where the standard leaves a choice and the home makes none."""

from collections.abc import Mapping, Sequence

from ..model import EndpointPlan, compose

ByCluster = Mapping[str, Sequence[str]]

_BATTERY = "PowerSource"
_POWER, _ENERGY = "ElectricalPowerMeasurement", "ElectricalEnergyMeasurement"

# By cluster, or by device type and cluster.
_USUAL_FEATURES: dict[str | tuple[str, str], Sequence[str]] = {
    ("ExtendedColorLight", "ColorControl"): ("HS", "EHUE", "XY", "CT"),
    ("Thermostat", "Thermostat"): ("HEAT", "COOL", "AUTO"),
    ("RoomAirConditioner", "Thermostat"): ("HEAT", "COOL"),
    ("OnOffLight", "LevelControl"): ("OO", "LT"),
    ("Speaker", "LevelControl"): ("OO",),
    "WindowCovering": ("LF", "PA_LF"),
    "Switch": ("MS", "MSR", "MSL", "MSM"),
    "OccupancySensing": ("PIR",),
    _BATTERY: ("BAT",),
    _POWER: ("ALTC",),
    _ENERGY: ("IMPE", "CUME"),
}

# By cluster and by the feature that they go with, if any.
_USUAL_ELEMENTS: dict[str, dict[str | None, Sequence[str]]] = {
    "Thermostat": {
        "HEAT": ("AbsMinHeatSetpointLimit", "AbsMaxHeatSetpointLimit"),
        "COOL": ("AbsMinCoolSetpointLimit", "AbsMaxCoolSetpointLimit"),
    },
    "WindowCovering": {"PA_LF": ("CurrentPositionLiftPercentage",)},
    "BooleanState": {None: ("StateChange",)},
    "OperationalState": {None: ("Start", "Stop", "Pause", "Resume", "OperationCompletion")},
    "RvcOperationalState": {None: ("Pause", "Resume")},
    "OvenCavityOperationalState": {None: ("Start", "Stop")},
    "BridgedDeviceBasicInformation": {None: ("NodeLabel",)},
    _BATTERY: {"BAT": ("BatPercentRemaining",)},
    _POWER: {None: ("Voltage", "ActiveCurrent")},
}


def plan_of(
    types: Sequence[int | str], features: ByCluster, clusters: Sequence[str], elements: ByCluster
) -> EndpointPlan:
    """A cluster that is not in `features` gets those that such a product usually has."""
    least = compose(types, features, clusters, elements)
    main_type = least.types[0].name
    features, elements = dict(features), dict(elements)
    for server in least.servers.values():
        name = server.name
        usual = _USUAL_FEATURES.get((main_type, name), _USUAL_FEATURES.get(name))
        codes = server.features
        if usual and name not in features:
            features[name] = usual
            codes = frozenset(usual)
        for code, names in _USUAL_ELEMENTS.get(name, {}).items():
            if code is None or code in codes:
                elements[name] = [*elements.get(name, ()), *names]
    return compose(types, features, clusters, elements)
