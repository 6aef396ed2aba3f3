"""The physical quantities that an endpoint's clusters stand for."""

from ...home.bodies import within_one_body
from ...home.kinds import KINDS, USUAL, Quantities, Quantity
from ..model import ClusterPlan, EndpointPlan

# A cluster, one of its attributes, and the quantities that are there if that is.
_SHOWN_BY = (
    ("DoorLock", "LockState", "lock", ("locked",)),
    ("Thermostat", "SystemMode", "thermostat", ("setpoint", "mode", "temperature")),
    ("FanControl", "FanMode", "fan", ("power", "speed")),
    ("OccupancySensing", "Occupancy", "sensor.motion", ("detected",)),
    ("IlluminanceMeasurement", "MeasuredValue", "sensor.illuminance", ("lux",)),
    ("TemperatureMeasurement", "MeasuredValue", "sensor.temperature", ("value",)),
    ("RelativeHumidityMeasurement", "MeasuredValue", "sensor.humidity", ("value",)),
    ("SmokeCoAlarm", "SmokeState", "sensor.smoke", ("alarm",)),
    ("SmokeCoAlarm", "CoState", "sensor.co", ("alarm",)),
    ("CarbonDioxideConcentrationMeasurement", "MeasuredValue", "sensor.air_quality", ("co2",)),
    ("Pm25ConcentrationMeasurement", "MeasuredValue", "sensor.air_quality", ("pm25",)),
    ("PowerSource", "BatPercentRemaining", "battery", ("level",)),
)
_BOOLEAN_STATES = {
    "ContactSensor": ("sensor.contact", "open"),
    "WaterLeakDetector": ("sensor.leak", "wet"),
}
_LIGHTS = {"OnOffLight", "DimmableLight", "ColorTemperatureLight", "ExtendedColorLight"}
_MODES_BY_FEATURE = {"AUTO": "auto", "COOL": "cool", "HEAT": "heat"}
_GESTURES_BY_FEATURE = {"MS": ("single",), "MSM": ("double", "triple"), "MSL": ("hold", "long")}


class _Anatomy:
    def __init__(self, plan: EndpointPlan) -> None:
        self.types = {each.name for each in plan.types}
        self.servers: dict[str, ClusterPlan] = {each.name: each for each in plan.servers.values()}
        self.quantities: Quantities = {}

    def shows(self, cluster: str, attribute: str) -> bool:
        plan = self.servers.get(cluster)
        found = plan and plan.find_attribute(attribute)
        return plan is not None and found is not None and found.id not in plan.unlisted

    def features(self, cluster: str) -> frozenset[str]:
        return self.servers[cluster].features if cluster in self.servers else frozenset()

    def add(self, capability: str, *keys: str) -> None:
        by_key = self.quantities.setdefault(capability, {})
        by_key.update({key: USUAL[capability, key] for key in keys})


def quantities_of(plan: EndpointPlan) -> Quantities:
    found = _Anatomy(plan)
    _add_load(found)
    for cluster, attribute, capability, keys in _SHOWN_BY:
        if found.shows(cluster, attribute):
            found.add(capability, *keys)
    for device_type, (capability, key) in _BOOLEAN_STATES.items():
        if device_type in found.types:
            found.add(capability, key)
    if "LF" in found.features("WindowCovering"):
        found.add("cover", "position", "moving", "calibrated")
    features = found.features("Thermostat")
    modes = [mode for code, mode in _MODES_BY_FEATURE.items() if code in features]
    if modes and "thermostat" in found.quantities:
        found.quantities["thermostat"]["mode"] = Quantity(modes[-1], choices=(*modes, "off"))
    features = found.features("Switch")
    if "MS" in features:
        by_feature = _GESTURES_BY_FEATURE.items()
        gestures = tuple(each for code, some in by_feature if code in features for each in some)
        found.quantities["button"] = {"gesture": Quantity(None, choices=gestures)}
    return within_one_body(found.quantities)


def meter_of(plan: EndpointPlan) -> Quantities:
    """For a real product, whose load may be any: an inverter's is below zero."""
    if not _Anatomy(plan).shows("ElectricalPowerMeasurement", "ActivePower"):
        return {}
    usual = KINDS["plug"]["energy"]
    wider = {"power": (-1e9, 1e9), "voltage": (0.001, 1e6)}
    return {"energy": usual | {key: usual[key]._replace(limits=wider[key]) for key in wider}}


def _add_load(found: _Anatomy) -> None:
    """What On/Off switches is a light, a fan, or anything else."""
    if "OnOff" not in found.servers:
        return
    dims = "LT" in found.features("LevelControl")
    colors = found.features("ColorControl")
    if dims or colors or found.types & _LIGHTS:
        found.add("light", "power")
        if "LevelControl" in found.servers:
            found.add("light", "brightness")
        if "CT" in colors:
            found.add("light", "colorTemp")
        if colors & {"HS", "XY"}:
            found.add("light", "color")
    elif "FanControl" not in found.servers or "Thermostat" in found.servers:
        found.add("switch", "power")
        if found.shows("ElectricalPowerMeasurement", "ActivePower"):
            found.add("energy", "power", "voltage", "current", "total")
