"""The firmware's matching, on what real devices told Home Assistant."""

from unittest.mock import ANY

import pytest

from hubemu.matter import model
from hubemu.matter.controller.description import describe
from hubemu.matter.im.client import Report
from hubemu_firmware import tlv
from tests.firmware.scripted_matter import Rig
from tests.interop.peers import outside_json
from tests.support import belief

pytestmark = pytest.mark.interop

# For each endpoint but the root.
EXPECTED = {
    "aqara_led_strip_t2": [
        {"light.power": True, "light.brightness": 100, "light.colorTemp": 4400, "light.color": ANY}
    ],
    "aqara_motion_p2": [
        {"sensor.motion.detected": False, "battery.level": 50},
        {"sensor.illuminance.lux": 37, "battery.level": 50},
        {"battery.level": 50},
    ],
    "aqara_u200": [{"lock.locked": True, "battery.level": 40}, {"battery.level": 40}],
    "atios_knx_bridge": [{}, {"energy.power": 0, "energy.total": None}],
    "ecovacs_deebot": [{"battery.level": 100}],
    "eve_contact_sensor": [{"sensor.contact.open": True, "battery.level": 100}],
    "eve_energy_plug": [{"switch.power": False}],
    "eve_shutter": [{"cover.position": 100, "cover.moving": False, "cover.calibrated": True}],
    "eve_thermo_v4": [
        {"thermostat.setpoint": 17, "thermostat.mode": "heat", "thermostat.temperature": 21}
        | {"battery.level": 100}
    ],
    "eve_weather_sensor": [
        {"sensor.temperature.value": 16.03, "battery.level": 100},
        {"sensor.humidity.value": 80.66, "battery.level": 100},
    ],
    "extractor_hood": [{"fan.power": False, "fan.speed": 0}],
    "heiman_smoke_detector": [{"sensor.smoke.alarm": False, "battery.level": 94}],
    "ikea_air_quality_monitor": [
        {"sensor.temperature.value": 19.71, "sensor.humidity.value": 46.21}
        | {"sensor.air_quality.co2": 394, "sensor.air_quality.pm25": 0}
    ],
    "ikea_bilresa_dual_button": [{"battery.level": 76}] * 2,
    "ikea_klippbok_water_leak": [{"sensor.leak.wet": False, "battery.level": 100}],
    "silabs_refrigerator": [{}] * 3,
}


def as_tlv(value, data_type=None):
    """A dump has no types, and writes a structure's tags as text."""
    if isinstance(value, dict):
        fields = {field.id: field.type for field in getattr(data_type, "fields", {}).values()}
        return {int(tag): as_tlv(each, fields.get(int(tag))) for tag, each in value.items()}
    if isinstance(value, list):
        return [as_tlv(each) for each in value]
    return data_type.to_tlv(value) if data_type and isinstance(value, int | float) else value


def reports_of(name):
    for path, value in outside_json(f"dumps/matter/{name}.json")["attributes"].items():
        endpoint, cluster, element = map(int, path.split("/"))
        known = model.find_cluster(cluster)
        attribute = known and known.attributes.get(element)
        try:
            data = tlv.encode(as_tlv(value, attribute and attribute.type))
        except (ValueError, model.BadValue):
            continue
        yield Report(endpoint, cluster, element, tlv=data)


def paired(name):
    rig, reports = Rig(), list(reports_of(name))
    rig.firmware.matter_pair("", {})
    rig.commissioned()
    rig.firmware.matter_described(rig.node, *describe(reports))
    rig.report(*((*each.path, None, None, each.tlv, None) for each in reports))
    return rig


@pytest.mark.parametrize("name", EXPECTED)
def test_a_real_device_gets_the_fields_that_it_has(name):
    rig = paired(name)
    assert [belief(rig, device) for device in rig.devices] == EXPECTED[name]


def test_both_buttons_of_a_real_remote_are_buttons():
    remote = paired("ikea_bilresa_dual_button")
    assert [each.capabilities for each in remote.devices] == [["button", "battery"]] * 2
