"""What a hub and its devices say to each other, as zigpy reads it."""

import pytest

from hubemu.clock import SECOND
from hubemu.home.kinds import KINDS
from hubemu.link import TO_HUB
from hubemu.zigbee import ezsp
from hubemu.zigbee.cluster_names import NAMES
from hubemu.zigbee.wire import Aps, address_of
from hubemu_firmware.capabilities import CAPABILITIES
from tests.interop.zigbee.house import House
from tests.interop.zigbee.reading import decoded, start_zigpy

pytestmark = pytest.mark.interop

BATTERY = "PowerConfiguration"
DESCRIPTORS = {
    "light": "DIMMABLE_LIGHT Groups OnOff LevelControl",
    "color-light": "EXTENDED_COLOR_LIGHT Groups OnOff LevelControl Color",
    "switch": "ON_OFF_OUTPUT Groups OnOff",
    "plug": "SMART_PLUG Groups OnOff Metering ElectricalMeasurement",
    "cover": "WINDOW_COVERING_DEVICE Groups WindowCovering",
    "lock": f"DOOR_LOCK {BATTERY} DoorLock",
    "thermostat": "THERMOSTAT Thermostat",
    "fan": "LEVEL_CONTROLLABLE_OUTPUT Groups OnOff LevelControl Fan",
    "contact": f"IAS_ZONE {BATTERY} IasZone",
    "motion": f"OCCUPANCY_SENSOR {BATTERY} IlluminanceMeasurement OccupancySensing",
    "climate": f"TEMPERATURE_SENSOR {BATTERY} TemperatureMeasurement RelativeHumidity",
    "leak": f"IAS_ZONE {BATTERY} IasZone",
    "smoke": f"IAS_ZONE {BATTERY} IasZone",
    "air-quality": "SIMPLE_SENSOR CarbonDioxideConcentration PM25",
    "button": f"SIMPLE_SENSOR {BATTERY} MultistateInput",
}

AT_ONCE = {"transition_time": 0}
EVEN_IF_OFF = AT_ONCE | {
    "options_mask": ["Execute_if_off_present"],
    "options_override": ["Execute_if_off"],
}
LEVEL = "LevelControl.move_to_level_with_on_off"
WRITE = "Thermostat.Write_Attributes"
# The kind, the field and its value, then the one command that must go out, with its arguments.
ACTIONS = [
    ("light", "light.power", True, "OnOff.on", {}),
    ("light", "light.power", False, "OnOff.off", {}),
    ("light", "light.brightness", 50, LEVEL, {"level": 127} | AT_ONCE),
    (
        *("color-light", "light.colorTemp", 4000),
        *("Color.move_to_color_temp", {"color_temp_mireds": 250} | EVEN_IF_OFF),
    ),
    (
        *("color-light", "light.color", {"h": 90, "s": 50}),
        "Color.enhanced_move_to_hue_and_saturation",
        {"enhanced_hue": 0x4000, "saturation": 127} | EVEN_IF_OFF,
    ),
    ("switch", "switch.power", True, "OnOff.on", {}),
    ("plug", "switch.power", True, "OnOff.on", {}),
    ("fan", "fan.power", True, "OnOff.on", {}),
    ("fan", "fan.speed", 100, LEVEL, {"level": 254} | AT_ONCE),
    (
        *("cover", "cover.position", 30),
        *("WindowCovering.go_to_lift_percentage", {"percentage_lift_value": 70}),
    ),
    ("cover", "cover.open", None, "WindowCovering.up_open", {}),
    ("cover", "cover.close", None, "WindowCovering.down_close", {}),
    ("cover", "cover.stop", None, "WindowCovering.stop", {}),
    ("lock", "lock.locked", False, "DoorLock.unlock_door", {}),
    ("lock", "lock.locked", True, "DoorLock.lock_door", {}),
    ("thermostat", "thermostat.setpoint", 22.5, WRITE, {"occupied_heating_setpoint": 2250}),
    ("thermostat", "thermostat.mode", "off", WRITE, {"system_mode": "Off"}),
    ("thermostat", "thermostat.mode", "auto", WRITE, {"system_mode": "Auto"}),
    ("thermostat", "thermostat.mode", "cool", WRITE, {"system_mode": "Cool"}),
    ("thermostat", "thermostat.mode", "heat", WRITE, {"system_mode": "Heat"}),
]

# The kind, the quantity and its physical value, then an attribute and its value on the air.
CHANGES = [
    ("light", "light.power", True, "OnOff.on_off", True),
    ("light", "light.brightness", 50, "LevelControl.current_level", 127),
    ("color-light", "light.colorTemp", 5000, "Color.color_temperature", 200),
    ("color-light", "light.color", {"h": 270, "s": 50}, "Color.enhanced_current_hue", 0xC000),
    ("color-light", "light.color", {"h": 270, "s": 50}, "Color.current_saturation", 127),
    ("color-light", "light.color", {"h": 0, "s": 9}, "Color.color_mode", "Hue_and_saturation"),
    ("switch", "switch.power", True, "OnOff.on_off", True),
    ("plug", "energy.power", 115.0, "ElectricalMeasurement.active_power", 1150),
    ("plug", "energy.power", 115.0, "ElectricalMeasurement.rms_current", 500),
    ("plug", "energy.voltage", 121.5, "ElectricalMeasurement.rms_voltage", 1215),
    ("plug", "energy.total", 12.345, "Metering.current_summ_delivered", 12345),
    ("fan", "fan.power", True, "OnOff.on_off", True),
    ("fan", "fan.speed", 100, "LevelControl.current_level", 254),
    ("cover", "cover.position", 80, "WindowCovering.current_position_lift_percentage", 20),
    (
        *("cover", "cover.calibrated", False),
        *("WindowCovering.config_status", ["Closed_loop_lift_control", "Online"]),
    ),
    ("lock", "lock.locked", False, "DoorLock.lock_state", "Unlocked"),
    ("lock", "battery.level", 37, f"{BATTERY}.battery_percentage_remaining", 74),
    ("thermostat", "thermostat.setpoint", 17.5, "Thermostat.occupied_heating_setpoint", 1750),
    ("thermostat", "thermostat.mode", "cool", "Thermostat.system_mode", "Cool"),
    ("thermostat", "thermostat.temperature", 18.25, "Thermostat.local_temperature", 1825),
    ("contact", "sensor.contact.open", True, "IasZone.zone_status", ["Alarm_1"]),
    ("leak", "sensor.leak.wet", True, "IasZone.zone_status", ["Alarm_1"]),
    ("smoke", "sensor.smoke.alarm", True, "IasZone.zone_status", ["Alarm_1"]),
    ("motion", "sensor.motion.detected", True, "OccupancySensing.occupancy", ["Occupied"]),
    ("motion", "sensor.illuminance.lux", 1000, "IlluminanceMeasurement.measured_value", 30001),
    ("motion", "sensor.illuminance.lux", None, "IlluminanceMeasurement.measured_value", 0xFFFF),
    ("climate", "sensor.temperature.value", -7.25, "TemperatureMeasurement.measured_value", -725),
    ("climate", "sensor.temperature.value", None, "TemperatureMeasurement.measured_value", -0x8000),
    ("climate", "sensor.humidity.value", 61.5, "RelativeHumidity.measured_value", 6150),
    (
        *("air-quality", "sensor.air_quality.co2", 1250),
        *("CarbonDioxideConcentration.measured_value", pytest.approx(0.00125)),
    ),
    ("air-quality", "sensor.air_quality.pm25", 12.5, "PM25.measured_value", 12.5),
    ("button", "button.gesture", "double", "MultistateInput.present_value", 2),
]


@pytest.fixture(scope="module")
def zigpy():
    with start_zigpy() as ask:
        yield ask


@pytest.fixture(scope="module")
def pairing(zigpy):
    house = House()
    return house, heard(zigpy, house)


@pytest.fixture
def house():
    house = House()
    house.frames.clear()
    return house


def heard(zigpy, house):
    """The messages that the radio carried, by the kind of device at the far end."""
    kinds = {fixture.node.short_address: kind for kind, fixture in house.devices.items()}
    messages = {kind: [] for kind in house.devices}
    for direction, frame in house.frames:
        if frame[2] == 0:  # The version exchange, with its short header.
            continue
        _, _, _, fields = ezsp.codec(13).decode(frame)
        if fields.get("message"):
            message = decoded(zigpy, Aps(*map(fields.get, Aps._fields)))
            assert message.from_server == (direction == TO_HUB) or message.command == "Device_annce"
            messages[kinds[fields["node"]]].append(message)
    return messages


def arguments_of(messages, command):
    return [each.arguments for each in messages if each.command == command]


def attributes_in(messages, *commands):
    return {
        f"{each.cluster}.{name}": value
        for each in messages
        if each.command in commands
        for name, value in each.arguments.items()
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_device_describes_itself_as_its_kind(pairing, kind):
    house, messages = pairing[0], pairing[1][kind]
    node = house.devices[kind].node
    [announcement] = arguments_of(messages, "Device_annce")
    assert announcement["NWKAddr"] == node.short_address
    assert announcement["IEEEAddr"] == address_of(node.eui64)

    [about] = (each["NodeDescriptor"] for each in arguments_of(messages, "Node_Desc_rsp"))
    on_battery = "battery" in KINDS[kind]
    assert about["logical_type"] == ("EndDevice" if on_battery else "Router")
    assert about["frequency_band"] == ["Freq2400MHz"]
    mains = [] if on_battery else ["FullFunctionDevice", "MainsPowered", "RxOnWhenIdle"]
    assert about["mac_capability_flags"] == ["AllocateAddress", *mains]

    [simple] = (each["SimpleDescriptor"] for each in arguments_of(messages, "Simple_Desc_rsp"))
    device_type, *clusters = DESCRIPTORS[kind].split()
    assert (simple["profile"], simple["device_type"]) == (0x0104, device_type)
    assert (simple["input_clusters"], simple["output_clusters"]) == (["Basic", *clusters], [])


@pytest.mark.parametrize("kind", KINDS)
def test_the_hub_binds_what_it_wants_reported_and_each_request_succeeds(zigpy, pairing, kind):
    house = pairing[0]
    messages = [each for each in pairing[1][kind] if each.command != "Device_annce"]
    for request, answer in zip(messages[::2], messages[1::2], strict=True):
        assert (answer.cluster, answer.sequence) == (request.cluster, request.sequence)
        if request.command == "Read_Attributes":
            assert list(answer.arguments) == request.arguments
            lacking = {name for name, v in answer.arguments.items() if v == "UNSUPPORTED_ATTRIBUTE"}
            assert lacking <= {"current_x", "current_y"}
        else:
            assert "SUCCESS" in map(answer.arguments.get, ("Status", "status", "all"))
    hub = {"addrmode": 3, "ieee": address_of(house.world.mg24.nvm["eui64"]), "endpoint": 1}
    source = {"SrcAddress": address_of(house.devices[kind].node.eui64), "SrcEndpoint": 1}
    assert arguments_of(messages, "Bind_req") == [
        source | {"ClusterID": zigpy("cluster_id", each.cluster), "DstAddress": hub}
        for each in messages
        if each.command in ("Configure_Reporting", "enroll_response")
    ]
    longest = 3600 if "battery" in KINDS[kind] else 300
    for name, limits in attributes_in(messages, "Configure_Reporting").items():
        assert limits == [0, 0 if name == "MultistateInput.present_value" else longest, 0]


@pytest.mark.parametrize(
    ("kind", "zone_type"),
    [("contact", "Contact_Switch"), ("leak", "Water_Sensor"), ("smoke", "Fire_Sensor")],
)
def test_an_alarm_sensor_has_its_zone_type_and_is_enrolled(pairing, kind, zone_type):
    house, messages = pairing[0], pairing[1][kind]
    assert attributes_in(messages, "Read_Attributes_rsp")["IasZone.zone_type"] == zone_type
    hub = address_of(house.world.mg24.nvm["eui64"])
    assert attributes_in(messages, "Write_Attributes") == {"IasZone.cie_addr": hub}
    assert arguments_of(messages, "enroll_response") == [
        {"enroll_response_code": "Success", "zone_id": 0}
    ]


@pytest.mark.parametrize(("kind", "field", "value", "command", "arguments"), ACTIONS)
def test_an_action_is_the_command_that_we_mean(
    zigpy, house, kind, field, value, command, arguments
):
    capability, key = field.rsplit(".", 1)
    house.act(kind, capability, key, value)
    request, answer, *reports = heard(zigpy, house)[kind]
    assert (f"{request.cluster}.{request.command}", request.arguments) == (command, arguments)
    assert answer.sequence == request.sequence
    assert "SUCCESS" in map(answer.arguments.get, ("status", "all"))
    if request.cluster == "DoorLock":
        assert answer.command == request.command + "_response"
    assert {each.command for each in reports} <= {"Report_Attributes"}
    assert [each[1:4] for each in house.devices[kind].body.commands] == [(capability, key, value)]


def test_the_setpoint_is_the_cooling_one_while_cooling(zigpy, house):
    house.set("thermostat", "thermostat", "mode", "cool")
    house.act("thermostat", "thermostat", "setpoint", 24)
    written = attributes_in(heard(zigpy, house)["thermostat"], "Write_Attributes")
    assert written == {"Thermostat.occupied_cooling_setpoint": 2400}


@pytest.mark.parametrize(("kind", "field", "value", "attribute", "on_air"), CHANGES)
def test_a_change_is_reported_in_the_standards_units(
    zigpy, house, kind, field, value, attribute, on_air
):
    capability, key = field.rsplit(".", 1)
    house.set(kind, capability, key, value)
    messages = heard(zigpy, house)[kind]
    told = attributes_in(messages, "Report_Attributes", "status_change_notification")
    assert told[attribute] == on_air
    assert house.belief(kind, capability, key) == value


def test_the_tables_above_leave_no_field_out():
    fields = [(each.name, field) for each in CAPABILITIES for field in each.fields]
    writable = {f"{name}.{field.key}" for name, field in fields if field.writable}
    assert {row[1] for row in ACTIONS} == writable
    assert {row[1] for row in CHANGES} == {
        f"{capability}.{key}"
        for capabilities in KINDS.values()
        for capability, quantities in capabilities.items()
        for key, quantity in quantities.items()
        if not quantity.derived
    }


def test_every_device_but_the_button_repeats_all_that_the_hub_asked_for(zigpy, pairing, house):
    house.world.clock.run_until(house.world.clock.now + 3601 * SECOND)
    for kind, messages in heard(zigpy, house).items():
        wanted = attributes_in(pairing[1][kind], "Configure_Reporting").keys()
        repeated = attributes_in(messages, "Report_Attributes", "status_change_notification")
        assert repeated.keys() & wanted == wanted - {"MultistateInput.present_value"}


def test_where_the_hub_wants_reports_that_a_real_device_may_refuse(zigpy):
    paths = [field.zigbee for each in CAPABILITIES for field in each.fields]
    wanted = [
        zigpy("attribute", path.cluster, each) for path in paths for each, _ in path.attributes
    ]
    assert {name for _, name, access in wanted if "Report" not in (access or ())} == {
        *("enhanced_current_hue", "color_mode", "config_status", "0x000a", "zone_status"),
        *("occupied_heating_setpoint", "occupied_cooling_setpoint", "system_mode"),
        *("current_summ_delivered", "present_value"),
    }


def test_our_name_for_a_cluster_is_zigpys(zigpy):
    def squeezed(name):
        return "".join(filter(str.isalnum, name.lower()))

    titles = {ours: zigpy("cluster_title", number) for number, ours in NAMES.items()}
    assert {
        ours: theirs
        for ours, theirs in titles.items()
        if squeezed(theirs) not in squeezed(ours) and squeezed(ours) not in squeezed(theirs)
    } == {}


def test_the_device_types_that_the_firmware_takes_for_lights_and_switches(zigpy):
    names = {
        each.name: {zigpy("device_type", number) for number in each.device_types}
        for each in CAPABILITIES
        if each.device_types
    }
    lights = ("ON_OFF", "DIMMABLE", "COLOR_DIMMABLE", "COLOR_TEMPERATURE", "EXTENDED_COLOR")
    assert names == {
        "light": {each + "_LIGHT" for each in lights},
        "switch": {"ON_OFF_OUTPUT", "MAIN_POWER_OUTLET", "SMART_PLUG", "ON_OFF_PLUG_IN_UNIT"}
        | {"ON_OFF_SWITCH", "LEVEL_CONTROLLABLE_OUTPUT"},
    }
