"""The home as `aioesphomeapi` sees and operates it."""

import asyncio
import colorsys
import math

import aioesphomeapi as api
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub
from hubemu.lan.entity_messages import ENTITY_TYPES
from tests.support import EVERY_KIND, OTHER_HOME, big_home, truth

pytestmark = pytest.mark.hub(EVERY_KIND, clock="frozen")


class Viewer:
    def __init__(self, hub):
        self.client = api.APIClient(hub.host, hub.port, noise_psk=hub.key)
        self.states = {}

    async def __aenter__(self):
        await self.client.connect(login=True)
        self.info, self.listed, _ = await self.client.device_info_and_list_entities()
        self.entities = {each.name: each for each in self.listed}
        self.client.subscribe_states(lambda state: self.states.update({state.key: state}))
        return self

    async def __aexit__(self, *exception):
        await self.client.disconnect()

    def command(self, entity_type, name, **arguments):
        entity = self.entities[name]
        send = getattr(self.client, f"{entity_type}_command")
        send(entity.key, device_id=entity.device_id, **arguments)

    async def sees(self, name, **expected):
        def shown():
            state = self.states.get(self.entities[name].key)
            return {field: getattr(state, field, None) for field in expected}

        for _ in range(1000):
            if shown() == pytest.approx(expected, abs=0.006):
                return
            await asyncio.sleep(0.01)
        pytest.fail(f"{name} shows {shown()}, not {expected}")


@pytest.fixture
async def viewer(hub):
    async with Viewer(hub) as viewer:
        yield viewer


async def test_every_device_is_a_sub_device_with_entities_and_states(hub_factory):
    hub = hub_factory(None)
    async with Viewer(hub) as viewer:
        rooms = {area.area_id: area.name for area in viewer.info.areas}
        assert [(each.name, rooms.get(each.area_id)) for each in viewer.info.devices] == [
            (device.name, device.room) for device in hub.devices
        ]
        assert [viewer.entities[each.name].device_id for each in viewer.info.devices] == [
            each.device_id for each in viewer.info.devices
        ]
        assert viewer.entities["Bedroom climate"].unit_of_measurement == "°C"
        await viewer.sees("Bedroom climate humidity", state=45, missing_state=False)
        await viewer.sees("Coffee maker voltage", state=230)
        await viewer.sees("Bedside button battery", state=100)
        with_state = {each.key for each in viewer.listed if not isinstance(each, api.EventInfo)}
        assert viewer.states.keys() == with_state


ORANGE = dict(zip(("red", "green", "blue"), colorsys.hsv_to_rgb(30 / 360, 0.8, 1), strict=True))


@pytest.mark.parametrize(
    ("entity_type", "kind", "command", "physical", "state"),
    [
        ("light", "light", {"state": True}, {"light.power": True}, {"state": True}),
        (
            "light",
            "light",
            {"state": True, "brightness": 0.25},
            {"light.power": True, "light.brightness": 25},
            {"brightness": 0.25, "color_mode": api.ColorMode.BRIGHTNESS},
        ),
        (
            "light",
            "color-light",
            {"state": True, "rgb": tuple(ORANGE.values())},
            {"light.power": True, "light.color": {"h": 30, "s": 80}},
            ORANGE | {"color_mode": api.ColorMode.RGB},
        ),
        (
            "light",
            "color-light",
            {"color_temperature": 250},
            {"light.power": False, "light.colorTemp": 4000},
            {"color_temperature": 250, "color_mode": api.ColorMode.COLOR_TEMPERATURE},
        ),
        ("switch", "plug", {"state": True}, {"switch.power": True}, {"state": True}),
        ("cover", "cover", {"position": 0.4}, {"cover.position": 40}, {"position": 0.4}),
        (
            "lock",
            "lock",
            {"command": api.LockCommand.UNLOCK},
            {"lock.locked": False},
            {"state": api.LockState.UNLOCKED},
        ),
        (
            "climate",
            "thermostat",
            {"mode": api.ClimateMode.COOL, "target_temperature": 23.3},
            {"thermostat.mode": "cool", "thermostat.setpoint": 23.3},
            {"mode": api.ClimateMode.COOL, "target_temperature": 23.3, "current_temperature": 21},
        ),
        (
            "fan",
            "fan",
            {"state": True, "speed_level": 70},
            {"fan.power": True, "fan.speed": 70},
            {"state": True, "speed_level": 70},
        ),
    ],
)
async def test_commands(hub, viewer, entity_type, kind, command, physical, state):
    viewer.command(entity_type, kind, **command)
    hub.settle()
    assert truth(hub.device(kind)).items() >= physical.items()
    await viewer.sees(kind, **state)


async def test_a_cover_shows_which_way_it_moves_and_stops(hub, viewer):
    viewer.command("cover", "cover", position=1)
    hub.advance(4.1)
    await viewer.sees("cover", position=0.2, current_operation=api.CoverOperation.IS_OPENING)
    viewer.command("cover", "cover", stop=True)
    hub.settle()
    await viewer.sees("cover", position=0.2, current_operation=api.CoverOperation.IDLE)


async def test_sensors_and_buttons_report_and_silent_ones_go_missing(hub, viewer):
    await viewer.sees("leak", state=False, missing_state=False)
    hub.device("leak").set("sensor.leak", wet=True)
    hub.device("button").set("button", gesture="long")
    hub.settle()
    await viewer.sees("leak", state=True)
    await viewer.sees("button", event_type="long")
    for kind in ("leak", "climate", "lock"):
        hub.device(kind).link.cut()
    hub.advance(7300)
    await viewer.sees("leak", missing_state=True)
    await viewer.sees("climate", missing_state=True)
    await viewer.sees("lock", state=api.LockState.NONE)


async def test_commands_pass_the_same_home_check_as_actions(hub_factory):
    lamp = {"name": "Lamp", "kind": "light"}
    async with Viewer(hub_factory({"devices": [lamp]})) as viewer:
        entity = viewer.entities["Lamp"]
    hub = hub_factory({"devices": [lamp | {"property": OTHER_HOME}]})
    async with Viewer(hub) as viewer:
        assert (viewer.listed, viewer.info.devices) == ([], [])
        viewer.client.light_command(entity.key, state=True, device_id=entity.device_id)
        hub.settle()
    assert hub.device("Lamp").commands == []


async def test_a_refused_command_is_logged(hub, viewer):
    lines = asyncio.Queue()
    viewer.client.subscribe_logs(lines.put_nowait, api.LogLevel.LOG_LEVEL_WARN)
    viewer.command("climate", "thermostat", target_temperature=90)
    line = await asyncio.wait_for(lines.get(), 10)
    assert b"thermostat.setpoint must be number 5 to 35" in line.message


async def test_keys_stay_unique_in_a_large_home_of_alike_names(hub_factory):
    home = big_home(300)
    for number, device in enumerate(home["devices"]):
        device["name"] = "灯" * 100 + chr(0x4E00 + number)
    async with Viewer(hub_factory(home)) as viewer:
        assert viewer.entities.keys() >= {device["name"] for device in home["devices"]}
        assert len({each.key for each in viewer.listed}) == len(viewer.listed)
        assert len({each.object_id for each in viewer.listed}) == len(viewer.listed)
        sub_devices = {each.device_id for each in viewer.info.devices}
        assert {each.device_id for each in viewer.listed} == sub_devices | {0}


@pytest.fixture(scope="module")
def lasting_hub():
    with Hub(EVERY_KIND, clock="frozen") as hub:
        yield hub


@given(st.data())
def test_no_command_values_crash_the_hub(lasting_hub, data):
    backend = lasting_hub._lan
    operable = [each for each in backend.entities() if ENTITY_TYPES[each[0]].command]
    entity_type, listing = data.draw(st.sampled_from(operable))
    values = {bool: st.booleans(), float: st.floats(width=32), int: st.integers(-(2**31), 2**32)}
    blank = ENTITY_TYPES[entity_type].command.decode(b"")
    command = {
        name: data.draw(values.get(type(zero), st.just(zero))) for name, zero in blank.items()
    }
    backend.entity_command(entity_type, command | {"key": listing["key"], "device_id": 0})
    lasting_hub.settle()
    _, state = backend.entity_state(listing["key"])
    assert all(math.isfinite(value) for value in state.values())
