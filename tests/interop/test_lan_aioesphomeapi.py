"""The LAN server, as the unmodified client of Home Assistant and of the vendor's SDK sees it."""

import asyncio
import math

import aioesphomeapi as api
import pytest
from aioesphomeapi import core

from tests.emulator.lan.support import KEY_TEXT, MAC, NAME, OTHER_KEY_TEXT, PATIENCE, Rig


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig


@pytest.fixture
async def client(rig):
    client = api.APIClient(rig.host, rig.port, "", noise_psk=KEY_TEXT)
    await client.connect(login=True)
    yield client
    await client.disconnect()


async def take(queue, count):
    async with asyncio.timeout(PATIENCE):
        return [await queue.get() for _ in range(count)]


def assert_has(model, fields):
    assert {field: getattr(model, field) for field in fields} == fields


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, core.RequiresEncryptionAPIError),
        ({"noise_psk": OTHER_KEY_TEXT}, core.InvalidEncryptionKeyAPIError),
        ({"noise_psk": KEY_TEXT, "expected_name": "other"}, core.BadNameAPIError),
        ({"noise_psk": KEY_TEXT, "expected_mac": "0" * 12}, core.BadMACAddressAPIError),
    ],
)
async def test_refusals(rig, options, error):
    with pytest.raises(error):
        await api.APIClient(rig.host, rig.port, "", **options).connect(login=True)


async def test_a_wrong_key_still_learns_the_name_and_mac(rig):
    with pytest.raises(core.InvalidEncryptionKeyAPIError) as caught:
        await api.APIClient(rig.host, rig.port, "", noise_psk=OTHER_KEY_TEXT).connect()
    assert (caught.value.received_name, caught.value.received_mac) == (NAME, MAC.hex())


async def test_no_free_slot(rig):
    for _ in range(5):
        rig.login()
    for _ in range(20):  # the client's first write races with the close
        with pytest.raises(core.SocketClosedAPIError):
            await api.APIClient(rig.host, rig.port, "", noise_psk=KEY_TEXT).connect()


async def test_hello_and_device_info(rig, client):
    rig.backend.info["areas"] = [{"area_id": 4, "name": "Küche"}]
    rig.backend.info["devices"] = [{"device_id": 0xFFFFFFFF, "name": "Lamp", "area_id": 4}]
    info = await client.device_info()
    assert client.api_version == api.APIVersion(1, 14)
    assert (info.name, info.mac_address) == (NAME, "02:A1:B2:C3:D4:E5")
    assert_has(info.areas[0], rig.backend.info["areas"][0])
    assert_has(info.devices[0], rig.backend.info["devices"][0])


async def test_the_key_cannot_be_changed(client):
    assert await client.noise_encryption_set_key(OTHER_KEY_TEXT.encode()) is False


@pytest.mark.parametrize("return_response", [True, False])
async def test_service_replies_are_whole(rig, client, return_response):
    _, [service] = await client.list_entities_services()
    assert (service.name, service.key) == ("alyt_mcp", 170825532)
    assert [(arg.name, arg.type) for arg in service.args] == [
        ("request", api.UserServiceArgType.STRING)
    ]
    request = "é" * 4096
    reply = await client.execute_service(
        service, {"request": request}, return_response=return_response
    )
    assert (reply.success, reply.response_data) == (True, f"re:{request}".encode())


ENTITIES = [
    ("binary_sensor", api.BinarySensorInfo, {"device_class": "door"}, {"state": True}),
    (
        "sensor",
        api.SensorInfo,
        {"unit_of_measurement": "°C", "accuracy_decimals": -1, "entity_category": 2},
        {"state": 21.5},
    ),
    ("switch", api.SwitchInfo, {"device_class": "outlet"}, {"state": True}),
    (
        "light",
        api.LightInfo,
        {"supported_color_modes": [11, 35], "min_mireds": 153.0},
        {"state": True, "brightness": 0.5, "color_mode": 35, "red": 1.0},
    ),
    ("cover", api.CoverInfo, {"supports_stop": True}, {"position": 0.25, "current_operation": 1}),
    ("lock", api.LockInfo, {"supports_open": True}, {"state": api.LockState.JAMMED}),
    (
        "climate",
        api.ClimateInfo,
        {"supported_modes": [0, 3], "feature_flags": 33},
        {"mode": 3, "target_temperature": 20.5, "action": 3},
    ),
    ("fan", api.FanInfo, {"supported_speed_count": 100}, {"state": True, "speed_level": 40}),
    ("event", api.EventInfo, {"event_types": ["single", "double"]}, None),
]


@pytest.mark.parametrize(("entity_type", "model", "listing", "state"), ENTITIES)
async def test_listings_and_first_states(rig, client, entity_type, model, listing, state):
    rig.backend.add(entity_type, 7, state and {"device_id": 9, **state}, device_id=9, **listing)
    [info], _ = await client.list_entities_services()
    assert type(info) is model
    assert_has(info, {"key": 7, "device_id": 9, **listing})
    if state:
        states = asyncio.Queue()
        client.subscribe_states(states.put_nowait)
        assert_has((await take(states, 1))[0], {"key": 7, "device_id": 9, **state})


async def test_changes_and_events(rig, client):
    rig.backend.add_sensors(1)
    states = asyncio.Queue()
    client.subscribe_states(states.put_nowait)
    await take(states, 1)

    def happen():
        rig.set_state(1, state=math.nan, missing_state=True)
        rig.server.event({"key": 2, "event_type": "double", "device_id": 9})

    rig.run(happen)
    event, state = await take(states, 2)
    assert event == api.Event(key=2, event_type="double", device_id=9)
    assert state.missing_state and math.isnan(state.state)


@pytest.mark.parametrize(
    ("entity_type", "arguments", "expected"),
    [
        ("switch", {"state": True}, {"state": True}),
        (
            "light",
            {"state": False, "rgb": (1.0, 0.5, 0.0)},
            {"has_state": True, "has_rgb": True, "red": 1.0, "green": 0.5},
        ),
        ("cover", {"position": 0.0}, {"has_position": True}),
        ("lock", {"command": api.LockCommand.UNLOCK}, {}),
        ("lock", {"command": api.LockCommand.LOCK}, {"command": 1}),
        (
            "climate",
            {"target_temperature": 19.5},
            {"has_target_temperature": True, "target_temperature": 19.5},
        ),
        ("fan", {"speed_level": 30}, {"has_speed_level": True, "speed_level": 30}),
    ],
)
async def test_commands(rig, client, entity_type, arguments, expected):
    getattr(client, f"{entity_type}_command")(7, device_id=9, **arguments)
    await client.device_info()
    [(received_type, command)] = rig.backend.commands
    assert received_type == entity_type
    nonzero = {field: value for field, value in command.items() if value}
    assert nonzero == {"key": 7, "device_id": 9, **expected}


async def test_logs(rig, client):
    lines = asyncio.Queue()
    client.subscribe_logs(lines.put_nowait, log_level=api.LogLevel.LOG_LEVEL_INFO)
    await client.device_info()
    rig.run(rig.server.log, 5, "radio", "too fine")
    rig.run(rig.server.log, 2, "radio", "no reply")
    [line] = await take(lines, 1)
    assert (line.level, line.message) == (2, b"\033[0;33m[W][radio]: no reply\033[0m")


async def test_a_reboot_is_an_expected_disconnect(rig):
    stops = asyncio.Queue()
    client = api.APIClient(rig.host, rig.port, "", noise_psk=KEY_TEXT)
    await client.connect(on_stop=stops.put, login=True)
    await client.device_info()
    rig.run(rig.server.disconnect_all)
    assert await take(stops, 1) == [True]


async def test_the_client_answers_keepalive_pings():
    with Rig(ping_after=0.02, silence_timeout=1.0) as rig:
        client = api.APIClient(rig.host, rig.port, "", noise_psk=KEY_TEXT)
        await client.connect(login=True)
        await asyncio.sleep(1.2)
        assert (await client.device_info()).name == NAME
        await client.disconnect()


async def test_two_thousand_devices(rig, client):
    rig.backend.add_sensors(8000)
    rig.backend.info["devices"] = [
        {"device_id": 0xF0000000 + number, "name": f"A device with a long name, {number}"}
        for number in range(2000)
    ]
    info, entities, _ = await client.device_info_and_list_entities()
    assert 1000 < len(info.devices) < 2000, "as many as fit in one frame"
    states = asyncio.Queue()
    client.subscribe_states(states.put_nowait)
    keys = list(range(1, 8001))
    assert [entity.key for entity in entities] == keys
    assert [state.key for state in await take(states, 8000)] == keys
