"""What the standard commands do, and what a device tells by itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.clock import SECOND
from hubemu.home.chromaticity import from_xy, to_xy

from .bench import Bench

EVEN_IF_OFF = {"OptionsMask": 1, "OptionsOverride": 1}


def test_on_off_and_toggle():
    bench = Bench(kind="switch")
    seen = bench.watch("OnOff")
    for command in ("On", "On", "Toggle", "Toggle", "Off"):
        assert bench.invoke("OnOff", command) == "SUCCESS"
    assert [value for _, _, value in bench.commands] == [True, True, False, True, False]
    assert seen == [("OnOff", value) for value in (True, False, True, False)]


def test_a_level_without_on_off_needs_the_light_on_or_an_option():
    bench = Bench(kind="light")
    light = bench.body.state["light"]
    assert bench.invoke("LevelControl", "MoveToLevel", Level=127) == "SUCCESS"
    assert (light, bench.commands) == ({"power": False, "brightness": 100}, [])
    bench.invoke("LevelControl", "MoveToLevel", Level=127, **EVEN_IF_OFF)
    assert light == {"power": False, "brightness": 50}
    bench.write("LevelControl", "Options", 1)
    bench.invoke("LevelControl", "MoveToLevel", Level=51)
    bench.invoke("LevelControl", "MoveToLevel", Level=200, OptionsMask=1)
    assert light == {"power": False, "brightness": 20}
    bench.invoke("OnOff", "On")
    bench.invoke("LevelControl", "MoveToLevel", Level=0)
    assert (light["power"], bench.read("LevelControl", "CurrentLevel")) == (True, 1)


@pytest.mark.parametrize("matter_type", ["Dimmable Light", "Speaker"])
def test_levels_are_exact_and_switch_at_the_bottom(matter_type):
    bench = Bench(matter_type=matter_type)

    def after(command, **fields):
        assert bench.invoke("LevelControl", command, **fields) == "SUCCESS"
        return bench.read("OnOff", "OnOff"), bench.read("LevelControl", "CurrentLevel")

    assert after("MoveToLevelWithOnOff", Level=100) == (True, 100)
    assert after("Step", StepMode="Up", StepSize=1) == (True, 101)
    assert after("StepWithOnOff", StepMode="Down", StepSize=200) == (False, 1)
    assert after("MoveWithOnOff", MoveMode="Up", Rate=None) == (True, 254)
    assert bench.invoke("LevelControl", "Step", StepMode="Up", StepSize=0) == "INVALID_COMMAND"


def test_an_exact_level_gives_way_to_the_wall_dimmer():
    bench = Bench(kind="light")
    bench.invoke("LevelControl", "MoveToLevelWithOnOff", Level=100)
    for percent, level in ((50, 127), (39, 99)):
        bench.body.set("light", "brightness", percent)
        assert bench.read("LevelControl", "CurrentLevel") == level


def test_colours_in_each_mode():
    bench = Bench(kind="color-light")
    light = bench.body.state["light"]

    def after(command, *attributes, **fields):
        assert bench.invoke("ColorControl", command, **EVEN_IF_OFF, **fields) == "SUCCESS"
        return bench.read("ColorControl", "ColorMode", "EnhancedColorMode", *attributes)

    bench.invoke("ColorControl", "MoveToHueAndSaturation", Hue=85, Saturation=200)
    assert bench.commands == []
    shown = after("MoveToHueAndSaturation", "CurrentSaturation", Hue=85, Saturation=200)
    assert (shown, light["color"]) == ([0, 0, 200], {"h": 120, "s": 79})
    assert after("StepHue", "CurrentHue", StepMode="Down", StepSize=86) == [0, 0, 254]
    assert after("EnhancedMoveToHue", "CurrentHue", EnhancedHue=2**15, Direction=0) == [0, 3, 127]
    shown = after("MoveToColor", "CurrentX", "CurrentY", ColorX=45_000, ColorY=20_000)
    assert (shown, light["color"]["s"]) == ([1, 1, 45_000, 20_000], 100)
    assert not 15 < light["color"]["h"] < 345
    shown = after("MoveToColorTemperature", "ColorTemperatureMireds", ColorTemperatureMireds=1)
    assert (shown, light["colorTemp"]) == ([2, 2, 154], 6500)
    limits = {"ColorTemperatureMinimumMireds": 0, "ColorTemperatureMaximumMireds": 250}
    after("StepColorTemperature", StepMode="Up", StepSize=200, **limits)
    assert (light["colorTemp"], light["power"]) == (4000, False)


@pytest.mark.parametrize(
    ("h", "s", "x", "y"),
    [(0, 100, 0.64, 0.33), (120, 100, 0.3, 0.6), (240, 100, 0.15, 0.06), (0, 0, 0.3127, 0.329)],
)
def test_the_primaries_and_white_are_those_of_srgb(h, s, x, y):
    assert to_xy({"h": h, "s": s}) == pytest.approx((x * 2**16, y * 2**16), abs=8)
    assert from_xy(round(x * 2**16), round(y * 2**16)) == {"h": h, "s": s}


@given(st.integers(0, 0xFEFF), st.integers(0, 0xFEFF))
def test_any_point_is_some_colour(x, y):
    color = from_xy(x, y)
    assert 0 <= color["h"] < 360
    assert 0 <= color["s"] <= 100


def test_identifying_counts_down():
    bench = Bench(kind="leak")
    bench.invoke("Identify", "Identify", IdentifyTime=10)
    bench.clock.run_until(bench.clock.now + 3 * SECOND)
    assert bench.read("Identify", "IdentifyTime") == 7
    bench.clock.jump_to(bench.clock.now + 60 * SECOND, SECOND)
    assert bench.read("Identify", "IdentifyTime") == 0


def test_a_cover_counts_from_open_and_tells_its_way():
    bench = Bench(kind="cover")
    seen = bench.watch("WindowCovering")
    bench.invoke("WindowCovering", "GoToLiftPercentage", LiftPercent100thsValue=9000)
    assert bench.body.state["cover"]["position"] == 10
    assert [each for each in seen if each[0] != "CurrentPositionLiftPercentage"] == [
        ("OperationalStatus", 0b0101),
        ("TargetPositionLiftPercent100ths", 9000),
        ("CurrentPositionLiftPercent100ths", 9500),
        ("OperationalStatus", 0),
        ("CurrentPositionLiftPercent100ths", 9000),
    ]
    assert bench.read("WindowCovering", "ConfigStatus") == 0b1001


def test_a_blind_that_only_tilts():
    bench = Bench(matter_type="Window Covering", features=["PositionAwareTilt"])
    assert bench.body.state == {}
    assert bench.invoke("WindowCovering", "DownOrClose") == "SUCCESS"
    assert bench.read("WindowCovering", "CurrentPositionTiltPercent100ths") == 10_000


def test_a_lock_tells_who_worked_it():
    bench = Bench(kind="lock")
    bench.invoke("DoorLock", "UnlockDoor")
    bench.body.set("battery", "level", 50)
    bench.body.set("lock", "locked", True)
    bench.invoke("DoorLock", "LockDoor")
    keys = "LockOperationType", "OperationSource", "FabricIndex", "SourceNode"
    assert [[fields[key] for key in keys] for _, fields in bench.events()] == [
        [1, 7, 1, bench.controller_id],
        [0, 1, None, None],
        [0, 7, 1, bench.controller_id],
    ]


def test_a_lock_refuses_a_pin_and_obeys_its_operating_mode():
    bench = Bench(matter_type="Door Lock", features=["PIN", "COTA"])
    assert bench.invoke("DoorLock", "UnlockDoor", PinCode="1234") == "FAILURE"
    assert bench.write("DoorLock", "OperatingMode", 1) == "CONSTRAINT_ERROR"
    assert bench.write("DoorLock", "OperatingMode", 3) == "SUCCESS"
    assert bench.invoke("DoorLock", "UnlockDoor") == "FAILURE"
    assert bench.commands == []


def test_a_thermostat_has_one_setpoint_and_the_modes_of_its_features():
    bench = Bench(kind="thermostat")
    bench.invoke("Thermostat", "SetpointRaiseLower", Mode="Both", Amount=15)
    both = "OccupiedHeatingSetpoint", "OccupiedCoolingSetpoint"
    assert bench.read("Thermostat", *both) == [2150, 2150]
    bench.write("Thermostat", both[1], 600)
    bench.invoke("Thermostat", "SetpointRaiseLower", Mode="Heat", Amount=-100)
    assert [value for _, _, value in bench.commands] == [21.5, 6, 5]
    cooler = Bench(matter_type="Thermostat", features=["COOL"])
    assert cooler.read("Thermostat", "SystemMode") == 3
    assert cooler.write("Thermostat", "SystemMode", 4) == "CONSTRAINT_ERROR"
    refusal = cooler.invoke("Thermostat", "SetpointRaiseLower", Mode="Heat", Amount=1)
    assert refusal == "CONSTRAINT_ERROR"
    assert cooler.commands == []


def test_a_fan_keeps_its_setting_while_off_only_if_it_has_a_switch():
    shown = "FanControl", "FanMode", "PercentSetting", "PercentCurrent"
    fan = Bench(kind="fan")
    assert fan.read(*shown) == [2, 50, 0]
    fan.write("FanControl", "PercentSetting", 20)
    assert (fan.read("OnOff", "OnOff"), fan.read(*shown)) == (True, [1, 20, 20])
    assert fan.write("FanControl", "PercentSetting", None) == "INVALID_IN_STATE"
    purifier = Bench(matter_type="Air Purifier", features=["Step", "MultiSpeed"])
    assert purifier.read(*shown) == [0, 0, 0]
    purifier.write("FanControl", "SpeedSetting", 7)
    assert purifier.read(*shown, "SpeedCurrent") == [3, 70, 70, 7]
    purifier.invoke("FanControl", "Step", Direction="Decrease")
    assert purifier.read(*shown) == [2, 66, 66]
    purifier.write("FanControl", "FanMode", 0)
    assert purifier.body.state == {"fan": {"power": False, "speed": 66}}


def test_a_buttons_gestures_are_the_standards_sequences():
    bench = Bench(kind="button")

    def events_of(gesture):
        bench.body.set("button", "gesture", gesture)
        return [" ".join([name, *map(str, [*each.values()][1:])]) for name, each in bench.events()]

    assert events_of("single") == ["InitialPress", "ShortRelease", "MultiPressComplete 1"]
    assert events_of("double") == [
        "InitialPress",
        "ShortRelease",
        "InitialPress",
        "MultiPressOngoing 2",
        "ShortRelease",
        "MultiPressComplete 2",
    ]
    assert events_of("triple")[-1] == "MultiPressComplete 3"
    assert events_of("long") == ["InitialPress", "LongPress", "LongRelease"]
    assert events_of("hold") == ["InitialPress", "LongPress"]
    assert bench.read("Switch", "CurrentPosition") == 1
    assert events_of("long") == ["LongRelease"]


def test_alarms_and_contacts_have_their_events():
    smoke, contact = Bench(kind="smoke"), Bench(kind="contact")
    smoke.body.set("sensor.smoke", "alarm", True)
    assert smoke.read("SmokeCoAlarm", "SmokeState", "ExpressedState") == [2, 1]
    smoke.body.set("sensor.smoke", "alarm", False)
    smoke.matter.set("SmokeCoAlarm", "SmokeState", "Warning")
    assert smoke.events() == [
        ("SmokeAlarm", {"AlarmSeverityLevel": 2}),
        ("AllClear", {}),
        ("SmokeAlarm", {"AlarmSeverityLevel": 1}),
    ]
    contact.body.set("sensor.contact", "open", True)
    assert contact.events() == [("StateChange", {"StateValue": False})]


def test_energy_is_current_on_a_read_and_reported_every_five_minutes():
    bench = Bench(kind="plug")
    meter = "ElectricalEnergyMeasurement", "CumulativeEnergyImported"
    bench.body.set("energy", "power", 1200.0)
    seen = bench.watch(meter[0])
    bench.clock.run_until(bench.clock.now + 630 * SECOND)
    assert bench.read(*meter)["Energy"] == pytest.approx(210_000, abs=200)
    assert [value["Energy"] for _, value in seen] == pytest.approx([100_000, 200_000], abs=200)


def test_a_washer_has_modes_a_cycle_and_a_temperature():
    bench = Bench(
        matter_type="Laundry Washer", clusters=["LaundryWasherMode", "TemperatureControl"]
    )
    assert bench.invoke("LaundryWasherMode", "ChangeToMode", NewMode=1) == {"Status": 0}
    assert bench.invoke("LaundryWasherMode", "ChangeToMode", NewMode=9)["Status"] == 1
    modes, current = bench.read("LaundryWasherMode", "SupportedModes", "CurrentMode")
    assert modes[current] == {"Label": "Delicate", "Mode": 1, "ModeTags": [{"Value": 0x4001}]}
    steps = [("Pause", 3, 0), ("Start", 0, 1), ("Pause", 0, 2), ("Resume", 0, 1), ("Stop", 0, 0)]
    for command, error, state in steps:
        response = bench.invoke("OperationalState", command)
        assert response == {"CommandResponseState": {"ErrorStateId": error}}
        assert bench.read("OperationalState", "OperationalState") == state
    for degrees, status in ((4000, "SUCCESS"), (32_000, "CONSTRAINT_ERROR")):
        answer = bench.invoke("TemperatureControl", "SetTemperature", TargetTemperature=degrees)
        assert (answer, bench.read("TemperatureControl", "TemperatureSetpoint")) == (status, 4000)


def test_a_robot_runs_in_any_mode_but_idle():
    bench = Bench(matter_type="Robotic Vacuum Cleaner")
    for mode, state in ((1, 1), (0, 0)):
        bench.invoke("RvcRunMode", "ChangeToMode", NewMode=mode)
        assert bench.read("RvcOperationalState", "OperationalState") == state
