"""Starting values, where the least legal ones would be nonsense to a controller.

They are spelt as in a home file. Those of attributes that an endpoint lacks are passed over.
"""

from collections.abc import Callable
from typing import Any

from ...home import conversions as units
from ..model import ClusterPlan

Values = dict[str, Any]

# Each mode is named after its one tag.
MODES = {
    "LaundryWasherMode": ("Normal", "Delicate", "Heavy", "Whites"),
    "DishwasherMode": ("Normal", "Heavy", "Light"),
    "RefrigeratorAndTemperatureControlledCabinetMode": ("Auto", "Rapid cool", "Rapid freeze"),
    "OvenMode": ("Bake", "Convection", "Grill", "Roast"),
    "MicrowaveOvenMode": ("Normal", "Defrost"),
    "RvcRunMode": ("Idle", "Cleaning", "Mapping"),
    "RvcCleanMode": ("Vacuum", "Mop"),
    "EnergyEvseMode": ("Manual", "Time of use", "Solar charging"),
    "WaterHeaterMode": ("Manual", "Off", "Timed"),
    "DeviceEnergyManagementMode": ("No optimization", "Local optimization", "Grid optimization"),
}
_STATES = ("Stopped", "Running", "Paused", "Error")
OPERATIONAL_STATES = {
    "OperationalState": _STATES,
    "OvenCavityOperationalState": _STATES,
    "RvcOperationalState": (*_STATES, "SeekingCharger", "Charging", "Docked"),
}
_LARGEST = 2**62

_FIXED: dict[str, Values] = {
    "Identify": {"IdentifyType": "VisibleIndicator"},
    "OnOff": {"GlobalSceneControl": True},
    "LevelControl": {"CurrentLevel": 127},
    "ScenesManagement": {"SceneTableSize": 16},
    "DoorLock": {
        "ActuatorEnabled": True,
        "SupportedOperatingModes": 0xFFF6,
        "DoorState": "DoorClosed",
        "MinPinCodeLength": 4,
        "MaxPinCodeLength": 8,
    },
    "Switch": {"MultiPressMax": 3},
    "OccupancySensing": {"OccupancySensorTypeBitmap": "Pir"},
    "Pm1ConcentrationMeasurement": {"MeasurementUnit": "Ugm3"},
    "Pm25ConcentrationMeasurement": {"MeasurementUnit": "Ugm3"},
    "Pm10ConcentrationMeasurement": {"MeasurementUnit": "Ugm3"},
    "TemperatureControl": {
        "MinTemperature": -3_000,
        "MaxTemperature": 30_000,
        "TemperatureSetpoint": 2_000,
        "Step": 100,
        "SupportedTemperatureLevels": ["Low", "Medium", "High"],
    },
    "ModeSelect": {
        "Description": "Mode",
        "SupportedModes": [
            {"Label": label, "Mode": number, "SemanticTags": []}
            for number, label in enumerate(("Low", "Medium", "High"))
        ],
    },
    "MicrowaveOvenControl": {"CookTime": 30, "MaxCookTime": 3600, "PowerSetting": 100},
    "ValveConfigurationAndControl": {"CurrentState": "Closed"},
    "EnergyEvse": {
        "State": "NotPluggedIn",
        "CircuitCapacity": 32_000,
        "MinimumChargeCurrent": 6_000,
    },
    "DeviceEnergyManagement": {"EsaType": "Other", "EsaState": "Online"},
    "WaterHeaterManagement": {"HeaterTypes": "ImmersionElement1"},
    "Chime": {"InstalledChimeSounds": [{"ChimeId": 0, "Name": "Ding dong"}], "Enabled": True},
}


def _accuracy(measurement: str, lowest: int, highest: int) -> Values:
    return {
        "MeasurementType": measurement,
        "Measured": True,
        "MinMeasuredValue": lowest,
        "MaxMeasuredValue": highest,
        "AccuracyRanges": [{"RangeMin": lowest, "RangeMax": highest, "PercentMax": 100}],
    }


def _power_measurement(plan: ClusterPlan) -> Values:
    measured = filter(plan.find_attribute, ("Voltage", "ActiveCurrent", "ActivePower"))
    accuracy = [_accuracy(name, -_LARGEST, _LARGEST) for name in measured]
    return {
        "PowerMode": "Ac" if "ALTC" in plan.features else "Dc",
        "NumberOfMeasurementTypes": len(accuracy),
        "Accuracy": accuracy,
    }


def _modes(plan: ClusterPlan) -> Values:
    modes = enumerate(MODES[plan.name])
    return {
        "SupportedModes": [
            {"Label": label, "Mode": number, "ModeTags": [{"Value": label}]}
            for number, label in modes
        ]
    }


def _operational_states(plan: ClusterPlan) -> Values:
    states = OPERATIONAL_STATES[plan.name]
    return {"OperationalStateList": [{"OperationalStateId": state} for state in states]}


def _color(plan: ClusterPlan) -> Values:
    return {
        "ColorCapabilities": plan.feature_map,
        "ColorTempPhysicalMinMireds": units.COLDEST_MIREDS,
        "ColorTempPhysicalMaxMireds": units.WARMEST_MIREDS,
        "ColorTemperatureMireds": units.WARMEST_MIREDS,
        "CoupleColorTempToLevelMinMireds": units.COLDEST_MIREDS,
    }


def _thermostat(plan: ClusterPlan) -> Values:
    heats, cools = "HEAT" in plan.features, "COOL" in plan.features
    sequence = "CoolingAndHeating" if heats and cools else "HeatingOnly" if heats else "CoolingOnly"
    limits = {"Min": units.LOWEST_SETPOINT, "Max": units.HIGHEST_SETPOINT}
    return {
        "ControlSequenceOfOperation": sequence,
        "MinSetpointDeadBand": 0,
        **{
            f"{prefix}{end}{side}SetpointLimit": limit
            for prefix in ("", "Abs")
            for end, limit in limits.items()
            for side in ("Heat", "Cool")
        },
    }


def _covering(plan: ClusterPlan) -> Values:
    values: Values = dict.fromkeys(
        (
            "CurrentPositionTiltPercentage",
            "CurrentPositionTiltPercent100ths",
            "TargetPositionTiltPercent100ths",
        ),
        0,
    )
    if "LF" not in plan.features:
        return values | {
            "Type": "TiltBlindTiltOnly",
            "EndProductType": "TiltOnlyInteriorBlind",
            "ConfigStatus": ["Operational"] + ["TiltPositionAware"] * ("PA_TL" in plan.features),
        }
    if "TL" in plan.features:
        return values | {"Type": "TiltBlindLift", "EndProductType": "InteriorVenetianBlind"}
    return values


_BY_PLAN: dict[str, Callable[[ClusterPlan], Values]] = {
    "ColorControl": _color,
    "Thermostat": _thermostat,
    "WindowCovering": _covering,
    "FanControl": lambda plan: {
        "FanModeSequence": "OffLowMedHighAuto" if "AUT" in plan.features else "OffLowMedHigh",
        "SpeedMax": 10,
    },
    "PowerSource": lambda plan: {
        "Status": "Active",
        "Description": "Battery" if "BAT" in plan.features else "Mains",
        "BatReplaceability": "UserReplaceable" if "REPLC" in plan.features else "Unspecified",
    },
    "ElectricalPowerMeasurement": _power_measurement,
    "ElectricalEnergyMeasurement": lambda plan: {
        "Accuracy": _accuracy("ElectricalEnergy", 0, _LARGEST)
    },
    "SoilMeasurement": lambda plan: {
        "SoilMoistureMeasurementLimits": _accuracy("SoilMoisture", 0, 100)
    },
    **dict.fromkeys(MODES, _modes),
    **dict.fromkeys(OPERATIONAL_STATES, _operational_states),
}


def initial_values(plan: ClusterPlan) -> dict[int, Any]:
    """By attribute ID."""
    values = _BY_PLAN[plan.name](plan) if plan.name in _BY_PLAN else _FIXED.get(plan.name, {})
    attributes = ((plan.find_attribute(name), value) for name, value in values.items())
    return {each.id: each.type.from_user(value) for each, value in attributes if each is not None}
