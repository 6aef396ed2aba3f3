"""`hub.zigbee` on the emulated radio."""

import pytest

from hubemu import HubError
from hubemu.zigbee.ezsp import DEVICE_LEFT
from tests.support import act, belief, truth

from .rig import listed

pytestmark = pytest.mark.hub(clock="frozen")


def test_a_removed_device_leaves_and_comes_back_as_the_home_has_it(hub):
    lamp, before = hub.device("Kitchen lamp"), listed(hub)["Kitchen lamp"]
    node = hub._world.house.by_id[lamp.id].node
    assert hub.zigbee.remove(lamp) == [before]
    hub.advance(600)
    assert (node.short_address, "Kitchen lamp" in listed(hub)) == (None, False)
    events = []
    [paired] = hub.zigbee.permit_join(on_event=events.append)
    assert [each["step"] for each in events] == ["joined", "described", "paired"]
    assert (paired["devices"], paired["unused"]) == ([before], [{"endpoint": 1, "cluster": 4}])
    act(hub, lamp, "light.power", True)
    hub.settle()
    assert belief(hub, lamp) == truth(lamp) | {"light.power": True}


def test_nothing_joins_once_the_window_has_closed(hub):
    lamp = hub.device("Kitchen lamp")
    assert hub.zigbee.permit_join(200) == []
    hub.zigbee.remove(lamp)
    hub.advance(10)
    assert hub._world.house.by_id[lamp.id].node.short_address is None


def test_a_device_that_does_not_answer_stays_unless_forced(hub):
    with hub.fault("offline", "Hall light"):
        with pytest.raises(HubError, match="still paired"):
            hub.zigbee.remove("hall light")
        assert "Hall light" in listed(hub)
        hub.zigbee.remove("hall light", force=True)
    hub.settle()
    assert "Hall light" not in listed(hub)
    assert [each["devices"][0]["name"] for each in hub.zigbee.permit_join()] == ["Hall light"]


def test_a_device_that_left_and_came_back_does_not_count_as_gone(hub):
    node = hub._world.house.by_id[hub.device("Hall light").id].node
    left = {"eui64": node.eui64, "update": DEVICE_LEFT}
    hub._world.esp32.board.zigbee.callback("trustCenterJoinHandler", left)
    node.rejoin()
    hub.advance(10)
    assert hub.zigbee.progress().events[-1]["step"] == "left"
    with hub.fault("offline", "Hall light"), pytest.raises(HubError, match="still paired"):
        hub.zigbee.remove("Hall light")


def test_the_window_outlasts_a_reset_of_the_radio(hub):
    hub.zigbee.remove("Hall light")
    hub.settle()
    hub.zigbee.open(30)
    hub.fault("radio-reset")
    hub.advance(5)
    assert "Hall light" in listed(hub)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda zigbee: zigbee.permit_join(255), "1 to 254 whole seconds"),
        (lambda zigbee: zigbee.permit_join(True), "1 to 254 whole seconds"),
        (lambda zigbee: zigbee.permit_join(count=0), "count is a whole number"),
        (lambda zigbee: zigbee.remove("Coffee maker"), "not a Zigbee device"),
        (lambda zigbee: zigbee.remove("Hall lihgt"), "Did you mean 'Hall light'"),
        (lambda zigbee: zigbee.rename("Hall light", "Lamp"), "The home gives"),
    ],
)
def test_a_wrong_request_is_explained(hub, call, message):
    with pytest.raises(HubError, match=message):
        call(hub.zigbee)


def test_without_its_radio_the_hub_says_so(hub):
    hub.uart.cut()
    hub.reboot()
    assert hub.zigbee.network is None
    with pytest.raises(HubError, match="network is down"):
        hub.zigbee.permit_join()


def test_a_device_may_be_let_in_again_before_it_has_quite_left(hub):
    hub.zigbee.remove("Thermostat")
    assert len(hub.zigbee.permit_join()) == 1
    hub.advance(10)
    act(hub, hub.device("Thermostat"), "thermostat.setpoint", 12)
    hub.settle()
    assert truth(hub.device("Thermostat"))["thermostat.setpoint"] == 12
