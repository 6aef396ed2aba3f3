import pytest

from hubemu.catalogue import Key, Model, Part, ZigbeeFacts, catalogue
from hubemu.clone import replica_of
from hubemu.clone.zigbee import describe_model
from hubemu.errors import HomeError
from tests.emulator.clone.test_zigbee_clones import read, write
from tests.support import belief

SWITCH = {"switch": {"power": Key()}}


@pytest.fixture
def boot(hub_factory):
    def made_of(*parts, **facts):
        facts = ZigbeeFacts(power="mains", parts=parts, **facts)
        model = Model(brand="Acme", model="Z-1", description="", zigbee=facts)
        entry = {"name": "Thing", "replica": replica_of(describe_model(model)).text}
        return hub_factory({"devices": [entry]}, clock="frozen")

    return made_of


def test_a_blind_from_the_catalogue_has_its_identity_and_moves(hub_factory):
    hub = hub_factory({"devices": [{"name": "Blind", "model": "IKEA E1757"}]}, clock="frozen")
    blind = hub.device("Blind")
    assert [read(hub, 1, 0, each) for each in (4, 5, 7)] == [
        "IKEA",
        "FYRTUR block-out roller blind",
        3,
    ]
    hub.advance(60)
    write(hub, blind, "cover", "position", 40)
    assert blind.state["cover"]["position"] == 40
    assert belief(hub, blind).items() >= {"cover.position": 40, "battery.level": 100}.items()
    assert blind.not_modelled[0] == "Features: identify"


def test_gangs_that_share_an_endpoint_get_free_ones(boot):
    parts = [Part(endpoint=each, capabilities=SWITCH) for each in (1, 1, 2, 1)]
    hub = boot(*parts, vendor_protocol=True)
    write(hub, hub.device("Thing 3"), "switch", "power", True)
    gangs = map(hub.device("Thing").endpoint, (1, 2, 3, 4))
    assert [each.state["switch"]["power"] for each in gangs] == [False, False, True, False]
    assert "Tuya's datapoints" in hub.device("Thing").not_modelled[0]


def test_two_alarms_of_one_part_get_a_zone_each(boot):
    alarms = {"sensor.smoke": {"alarm": Key()}, "sensor.co": {"alarm": Key()}}
    hub = boot(Part(endpoint=1, capabilities=alarms))
    hub.device("Thing 2").set("sensor.co", alarm=True)
    hub.settle()
    assert belief(hub, hub.device("Thing")) == {"sensor.smoke.alarm": False}
    assert belief(hub, hub.device("Thing 2")) == {"sensor.co.alarm": True}


def test_a_dimmer_meters_its_lamp(boot):
    has = {"light": {"power": Key(), "brightness": Key()}, "energy": {"power": Key()}}
    hub = boot(Part(endpoint=1, capabilities=has))
    write(hub, hub.device("Thing"), "light", "brightness", 30)
    assert belief(hub, hub.device("Thing")) == {
        "light.power": True,
        "light.brightness": 30,
        "energy.power": 60,
    }


def test_a_model_without_a_capability_is_refused_with_what_it_has(hub_factory):
    models = catalogue().search("siren", protocol="zigbee", limit=None).models
    siren = next(each for each in models if not each.capabilities and each.zigbee.unmodelled)
    with pytest.raises(HomeError, match=f"no capability .* It has: {siren.zigbee.unmodelled[0]}"):
        hub_factory({"devices": [{"name": "Siren", "model": siren.name}]})
