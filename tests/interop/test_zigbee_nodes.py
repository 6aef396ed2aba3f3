"""Our devices' answers to requests that zigpy wrote, with no hub in between."""

import pytest

from hubemu.clock import SECOND, Clock
from hubemu.home.bodies import make_body
from hubemu.home.kinds import KINDS
from hubemu.link import Link
from hubemu.world import SETTLE_PATIENCE
from hubemu.zigbee.air import Air
from hubemu.zigbee.clusters import PROFILES
from hubemu.zigbee.node import Node
from hubemu.zigbee.wire import HOME_AUTOMATION_PROFILE, ZDO_PROFILE, Aps
from tests.interop.zigbee.reading import decoded, start_zigpy

pytestmark = pytest.mark.interop

ADDRESS, SHORT_ADDRESS = "0211223344556677", 0x1234
OUR_ADDRESS, OUR_ENDPOINT, SEQUENCE = "02aabbccddeeff00", 7, 0x5A
TO_US = {"addrmode": 3, "ieee": OUR_ADDRESS, "endpoint": OUR_ENDPOINT}
ALL_WELL = {"all": "SUCCESS"}
TEMPERATURE = "TemperatureMeasurement"

# Attributes that the hub never follows, and so no report shows. Those of a fresh device.
CONSTANTS = {
    ("light", "Basic"): {
        "zcl_version": 8,
        "manufacturer": "hubemu",
        "model": "light",
        "power_source": "Mains_single_phase",
    },
    ("leak", "Basic"): {"power_source": "Battery"},
    ("leak", "IasZone"): {"zone_state": "Not_enrolled", "cie_addr": "f" * 16},
    ("color-light", "Color"): {
        "color_mode": "Color_temperature",
        "color_capabilities": ["Color_temperature", "Enhanced_hue", "Hue_and_saturation"],
        "color_temp_physical_min": 154,
        "color_temp_physical_max": 500,
    },
    ("plug", "Metering"): {
        "unit_of_measure": "Kwh_and_Kwh_binary",
        "multiplier": 1,
        "divisor": 1000,
    },
    ("plug", "ElectricalMeasurement"): {
        "measurement_type": ["Active_measurement_AC", "Phase_A_measurement"],
        **{f"ac_{each}_multiplier": 1 for each in ("voltage", "current", "power")},
        "ac_voltage_divisor": 10,
        "ac_current_divisor": 1000,
        "ac_power_divisor": 10,
    },
    ("cover", "WindowCovering"): {
        "window_covering_type": "Rollershade",
        "config_status": ["Closed_loop_lift_control", "Online", "Operational"],
    },
    ("lock", "DoorLock"): {
        "lock_state": "Locked",
        "lock_type": "Dead_bolt",
        "actuator_enabled": True,
    },
    ("thermostat", "Thermostat"): {
        "min_heat_setpoint_limit": 500,
        "max_heat_setpoint_limit": 3500,
        "ctrl_sequence_of_oper": "Cooling_and_Heating",
    },
    ("fan", "Fan"): {"fan_mode": "Off", "fan_mode_sequence": "Low_Med_High"},
}


@pytest.fixture(scope="module")
def zigpy():
    with start_zigpy() as ask:
        yield ask


class Bench:
    """One device that has joined, with zigpy as its coordinator."""

    def __init__(self, zigpy, kind):
        self._zigpy = zigpy
        self._clock = Clock()
        self._air = Air(self._clock)
        self._air.attach(self)
        self._heard = []
        self.body = make_body(self._clock, "1", kind, kind, KINDS[kind])
        node = Node(self._clock, self._air, self.body, Link(), ADDRESS, PROFILES[kind])
        node.join(SHORT_ADDRESS, b"network")
        self._air.add(node)
        self.wait(1)

    def hear(self, node, eui64, aps):
        assert aps.destination_endpoint == (0 if aps.profile == ZDO_PROFILE else OUR_ENDPOINT)
        self._heard.append(decoded(self._zigpy, aps))

    def wait(self, seconds):
        """The arguments of what the device sends in this time."""
        self._heard.clear()
        self._clock.run_until(self._clock.now + round(seconds * SECOND))
        return [each.arguments for each in self._heard]

    def zcl(self, cluster, command, arguments):
        cluster_id, text = self._zigpy("encode_zcl", cluster, SEQUENCE, command, arguments)
        aps = Aps(HOME_AUTOMATION_PROFILE, cluster_id, OUR_ENDPOINT, 1, bytes.fromhex(text))
        return self._ask(aps)

    def zdo(self, command, **arguments):
        cluster_id, text = self._zigpy("encode_zdo", SEQUENCE, command, arguments)
        return self._ask(Aps(ZDO_PROFILE, cluster_id, 0, 0, bytes.fromhex(text)))

    def bind(self, cluster, command="Bind_req", endpoint=1, to=TO_US):
        cluster_id = self._zigpy("cluster_id", cluster)
        source = {"SrcAddress": ADDRESS, "SrcEndpoint": endpoint}
        return self.zdo(command, **source, ClusterID=cluster_id, DstAddress=to)["Status"]

    def _ask(self, aps):
        self._heard.clear()
        self._air.to_device(SHORT_ADDRESS, aps, lambda acknowledged: None)
        self._clock.settle(SETTLE_PATIENCE)
        [answer] = (each for each in self._heard if each.sequence == SEQUENCE)
        assert answer.from_server
        return answer.arguments


def served_attributes(zigpy, kind):
    return [
        zigpy("attribute", cluster_id, attribute)
        for cluster_id, cluster in PROFILES[kind].clusters.items()
        for attribute in cluster.attributes
    ]


@pytest.mark.parametrize("kind", PROFILES)
def test_every_attribute_reads_with_the_standards_type(zigpy, kind):
    bench = Bench(zigpy, kind)
    for cluster, name, access in served_attributes(zigpy, kind):
        value = bench.zcl(cluster, "Read_Attributes", [name])[name]
        assert value != "UNSUPPORTED_ATTRIBUTE"
        assert "undefined" not in str(value)
        assert access or (cluster, name) == ("WindowCovering", "0x000a")


@pytest.mark.parametrize(("kind", "cluster"), CONSTANTS)
def test_constants(zigpy, kind, cluster):
    wanted = CONSTANTS[kind, cluster]
    assert Bench(zigpy, kind).zcl(cluster, "Read_Attributes", list(wanted)) == wanted


def test_what_is_writable_in_the_standard_is_writable_here_but_for_fixed_limits(zigpy):
    refused = set()
    for kind in PROFILES:
        bench = Bench(zigpy, kind)
        for cluster, name, access in served_attributes(zigpy, kind):
            if access and "Write" in access:
                value = bench.zcl(cluster, "Read_Attributes", [name])
                if bench.zcl(cluster, "Write_Attributes", value) != ALL_WELL:
                    refused.add(name)
    assert refused == {
        *("min_heat_setpoint_limit", "max_heat_setpoint_limit"),
        *("ctrl_sequence_of_oper", "fan_mode_sequence"),
    }


@pytest.mark.parametrize(
    ("mode", "power", "speed", "read_back"),
    [
        ("Off", False, 50, "Off"),
        ("Low", True, 33, "Low"),
        ("Medium", True, 66, "Medium"),
        ("High", True, 100, "High"),
        ("On", True, 50, "Medium"),
    ],
)
def test_a_fan_mode_sets_the_speed(zigpy, mode, power, speed, read_back):
    fan = Bench(zigpy, "fan")
    fan.body.set("fan", "power", not power)
    assert fan.zcl("Fan", "Write_Attributes", {"fan_mode": mode}) == ALL_WELL
    assert fan.zcl("Fan", "Write_Attributes", {"fan_mode": "Auto"}) == {"fan_mode": "INVALID_VALUE"}
    assert fan.body.state["fan"] == {"power": power, "speed": speed}
    assert fan.zcl("Fan", "Read_Attributes", ["fan_mode"]) == {"fan_mode": read_back}


def test_a_write_names_only_its_failures_and_the_rest_takes_effect(zigpy):
    thermostat = Bench(zigpy, "thermostat")
    values = {
        "local_temperature": 1000,
        "occupied_heating_setpoint": 1850,
        "occupied_cooling_setpoint": 9000,
        "system_mode": {"as": "uint8", "value": 0},
        "unoccupied_heating_setpoint": 1500,
    }
    assert thermostat.zcl("Thermostat", "Write_Attributes", values) == {
        "local_temperature": "READ_ONLY",
        "occupied_cooling_setpoint": "INVALID_VALUE",
        "system_mode": "INVALID_DATA_TYPE",
        "unoccupied_heating_setpoint": "UNSUPPORTED_ATTRIBUTE",
    }
    state = thermostat.body.state["thermostat"]
    assert state == {"setpoint": 18.5, "mode": "heat", "temperature": 21}


def test_commands_that_the_hub_never_sends(zigpy):
    lamp = Bench(zigpy, "color-light")
    color = {"hue": 127, "saturation": 254, "transition_time": 0}
    assert lamp.zcl("OnOff", "toggle", {})["status"] == "SUCCESS"
    assert lamp.zcl("Color", "move_to_hue_and_saturation", color)["status"] == "SUCCESS"
    assert lamp.body.state["light"]["power"] is True
    assert lamp.body.state["light"]["color"] == {"h": 180, "s": 100}
    assert lamp.zcl("Color", "Read_Attributes", ["current_hue"]) == {"current_hue": 127}


def test_what_a_device_does_not_have(zigpy):
    lamp = Bench(zigpy, "light")
    assert lamp.zcl("OnOff", "Read_Attributes", ["on_time", "on_off", "0x7777"]) == {
        "on_time": "UNSUPPORTED_ATTRIBUTE",
        "on_off": False,
        "0x7777": "UNSUPPORTED_ATTRIBUTE",
    }
    limits = {"on_time": [0, 60, 1], "on_off": [0, 60, 0]}
    assert lamp.zcl("OnOff", "Configure_Reporting", limits) == {"on_time": "UNSUPPORTED_ATTRIBUTE"}
    # Since revision 8, which the devices claim, this one status serves for every sort of command.
    unknown = {"status": "UNSUP_CLUSTER_COMMAND"}
    assert lamp.zcl("OnOff", "on_with_recall_global_scene", {}) == unknown | {"command_id": 0x41}
    discovery = {"start_attribute_id": 0, "max_attribute_ids": 8}
    assert lamp.zcl("OnOff", "Discover_Attributes", discovery) == unknown | {"command_id": 0x0C}
    assert lamp.zcl("DoorLock", "unlock_door", {})["status"] == "UNSUPPORTED_CLUSTER"
    too_high = {"level": 255, "transition_time": 0}
    answer = lamp.zcl("LevelControl", "move_to_level_with_on_off", too_high)
    assert answer["status"] == "INVALID_VALUE"
    assert not lamp.body.commands


def test_reports_keep_to_the_intervals_and_the_reportable_change(zigpy):
    sensor = Bench(zigpy, "climate")

    def warm_to(degrees):
        sensor.body.set("sensor.temperature", "value", degrees)

    def configure(*limits):
        assert (
            sensor.zcl(TEMPERATURE, "Configure_Reporting", {"measured_value": limits}) == ALL_WELL
        )

    assert sensor.bind(TEMPERATURE) == "SUCCESS"
    configure(10, 100, 50)
    warm_to(21.49)
    assert sensor.wait(20) == []
    warm_to(21.5)
    assert sensor.wait(1) == [{"measured_value": 2150}]
    warm_to(25)
    warm_to(20)
    assert sensor.wait(8.9) == []
    assert sensor.wait(0.2) == [{"measured_value": 2000}]
    warm_to(20.1)
    assert sensor.wait(99.8) == []
    assert sensor.wait(0.2) == [{"measured_value": 2010}]
    configure(0, 0xFFFF, 0)
    warm_to(30)
    assert sensor.wait(1000) == []


def test_reports_flow_only_while_bound(zigpy):
    lamp = Bench(zigpy, "light")

    def reports_of(power):
        lamp.body.set("light", "power", power)
        return lamp.wait(1)

    assert lamp.zcl("OnOff", "Configure_Reporting", {"on_off": [0, 0, 0]}) == ALL_WELL
    assert reports_of(True) == []
    assert lamp.bind("OnOff") == "SUCCESS"
    assert reports_of(False) == [{"on_off": False}]
    assert lamp.bind("OnOff", "Unbind_req") == "SUCCESS"
    assert reports_of(True) == []
    assert lamp.bind("OnOff", "Unbind_req") == "NO_ENTRY"


def test_bindings_that_a_device_cannot_make_or_does_not_have(zigpy):
    lamp, group = Bench(zigpy, "light"), {"addrmode": 1, "nwk": 0x0102}
    assert lamp.bind("OnOff") == "SUCCESS"
    assert lamp.bind("OnOff", endpoint=2) == "INVALID_EP"
    assert lamp.bind("DoorLock") == "NOT_SUPPORTED"
    assert lamp.bind("OnOff", to=group) == "NOT_SUPPORTED"
    assert lamp.bind("OnOff", "Unbind_req", to=group) == "NO_ENTRY"
    assert lamp.bind("OnOff", "Unbind_req", endpoint=2) == "INVALID_EP"
    assert lamp.bind("OnOff", "Unbind_req") == "SUCCESS"


def test_zdo_requests_that_the_hub_never_sends(zigpy):
    lamp = Bench(zigpy, "light")
    about = {"NWKAddrOfInterest": SHORT_ADDRESS}
    single = {"RequestType": "Single", "StartIndex": 0}
    addresses = {"Status": "SUCCESS", "IEEEAddr": ADDRESS, "NWKAddr": SHORT_ADDRESS}
    assert lamp.zdo("IEEE_addr_req", **about, **single).items() >= addresses.items()
    assert lamp.zdo("NWK_addr_req", IEEEAddr=ADDRESS, **single).items() >= addresses.items()
    assert lamp.zdo("Simple_Desc_req", **about, EndPoint=2) == about | {"Status": "NOT_ACTIVE"}
    sensor, window = Bench(zigpy, "leak"), {"PermitDuration": 60, "TC_Significant": 0}
    assert sensor.zdo("Mgmt_Permit_Joining_req", **window) == {"Status": "NOT_SUPPORTED"}
    wanted = about | {"ProfileID": HOME_AUTOMATION_PROFILE, "OutClusterList": []}
    assert lamp.zdo("Match_Desc_req", **wanted, InClusterList=[0x0500, 6])["MatchList"] == [1]
    assert lamp.zdo("Match_Desc_req", **wanted, InClusterList=[0x0500])["MatchList"] == []
    power = sensor.zdo("Power_Desc_req", **about)["PowerDescriptor"]
    assert power["current_power_source"] == ["DisposableBattery"]
    stranger = lamp.zdo("NWK_addr_req", IEEEAddr=OUR_ADDRESS, **single)
    assert stranger["Status"] == "DEVICE_NOT_FOUND"


def test_constants_and_a_zones_status_are_not_reportable(zigpy):
    refused = "UNREPORTABLE_ATTRIBUTE"
    limits = {"divisor": [0, 60, 1], "current_summ_delivered": [0, 60, 1]}
    assert Bench(zigpy, "plug").zcl("Metering", "Configure_Reporting", limits) == {
        "divisor": refused
    }
    sensor, limits = Bench(zigpy, "leak"), {"zone_status": [0, 60, 0]}
    assert sensor.zcl("IasZone", "Configure_Reporting", limits) == {"zone_status": refused}


def test_a_zone_tells_its_status_once_it_is_enrolled(zigpy):
    sensor = Bench(zigpy, "leak")
    assert sensor.bind("IasZone") == "SUCCESS"
    sensor.body.set("sensor.leak", "wet", True)
    assert sensor.wait(4000) == []
    sensor.zcl("IasZone", "enroll_response", {"enroll_response_code": "Success", "zone_id": 0})
    sensor.body.set("sensor.leak", "wet", False)
    assert [each["zone_status"] for each in sensor.wait(1)] == [[]]
    assert [each["zone_status"] for each in sensor.wait(3600)] == [[]]


def test_the_table_of_groups(zigpy):
    lamp = Bench(zigpy, "light")

    def status(command, group, **more):
        answer = lamp.zcl("Groups", command, {"group_id": group, **more})
        assert answer["group_id"] == group
        return answer["status"]

    added = [status("add", group, group_name="") for group in range(18)]
    assert added == ["INVALID_VALUE", *["SUCCESS"] * 16, "INSUFFICIENT_SPACE"]
    assert [status(each, 3) for each in ("view", "remove")] == ["SUCCESS"] * 2
    assert [status(each, 3) for each in ("view", "remove")] == ["NOT_FOUND"] * 2
    assert lamp.zcl("Groups", "get_membership", {"groups": [2, 3]}) == {
        "capacity": 1,
        "groups": [2],
    }
    assert lamp.zcl("Groups", "remove_all", {})["status"] == "SUCCESS"
    assert lamp.zcl("Groups", "get_membership", {"groups": []}) == {"capacity": 16, "groups": []}
