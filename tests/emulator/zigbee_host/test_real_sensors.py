"""`hub.ble`, with the served radio for a board."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub, HubError
from hubemu.ble import bthome
from hubemu.served_radio import ServedRadio
from tests.support import belief

from .rig import handle, listed, rig_of, until

SHED = {"devices": [{"name": "Shed", "kind": "climate", "via": "ble"}]}


def test_a_sensor_is_found_added_kept_and_removed_beside_its_emulated_twin(tmp_path):
    state = tmp_path / "hub"
    Hub(SHED, state=state).close()
    with ServedRadio(SHED) as radio:
        with Hub(radio=radio.port, radio_channel=15, state=state) as hub:
            [heard] = until(lambda: hub.ble.scan(0.1))
            assert (heard.usable, heard.added, listed(hub)) == (True, False, {})
            typed = bytes.fromhex(heard.address).hex(":").upper()
            sensor = handle(hub.ble.add(typed, "Garden"))
            hub.ble.add(heard.address, "Porch", "Outside")
            assert until(lambda: hub.ble.scan(0.1))[0].added
        with Hub(state=state) as hub:
            assert list(listed(hub)) == ["Shed", "Porch"]
        with Hub(radio=radio.port, state=state) as hub:
            assert listed(hub)["Porch"]["roomName"] == "Outside"
            radio.device("Shed").set("sensor.temperature", value=-4.5)
            until(lambda: belief(hub, sensor)["sensor.temperature.value"] == -4.5)
    with Hub(state=state) as hub:
        with pytest.raises(HubError, match="not a real Bluetooth sensor"):
            hub.ble.remove("Shed")
        hub.ble.remove("Porch")
        assert list(listed(hub)) == ["Shed"]


def test_a_sensor_that_is_not_heard_is_not_added_later():
    with rig_of(SHED) as rig:
        address = rig.node("Shed").address
        with rig.radio.fault("offline", "Shed"), pytest.raises(HubError, match="was not added"):
            rig.hub.ble.add(address, "Garden", seconds=0.05)
        until(lambda: rig.hub.ble.scan(0.1))
        assert listed(rig) == {}
        assert not rig.hub._world.esp32.board.ble.wanted


def test_what_cannot_work_is_explained(hub, monkeypatch):
    monkeypatch.setattr("hubemu.ble_hub._RADIO_PATIENCE", 0)
    with pytest.raises(HubError, match="Only a hub with --radio"):
        hub.ble.scan()
    with pytest.raises(HubError, match="An address is like"):
        hub.ble.add("a4:c1:38", "Shed")
    with pytest.raises(HubError, match="up to 600 seconds"):
        hub.ble.scan(601)
    with rig_of(SHED, image="zigbee") as rig, pytest.raises(HubError, match="no HCI"):
        rig.hub.ble.scan()


@pytest.mark.parametrize(
    ("advert", "about"),
    [
        # The example in BTHome's specification, then the same with the bit for encryption.
        ("020106 0b094449592d73656e736f72 0a16d2fc4002c40903bf13", ("DIY-sensor", True)),
        ("020106 0a16d2fc4102c40903bf13", ("", False)),
        ("020106 0b094449592d73656e736f72", None),
    ],
)
def test_what_a_search_makes_of_an_advert(advert, about):
    assert bthome.described(bytes.fromhex(advert)) == about


@given(st.binary(max_size=31))
def test_only_an_advert_with_the_service_is_bthome(data):
    assert bthome.described(data) is None or b"\x16\xd2\xfc" in data
