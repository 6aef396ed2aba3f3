import pytest

from hubemu import HomeError, Hub
from hubemu.home.description import load_home
from tests.catalogue_support import made_up_ledger  # noqa: F401
from tests.support import act, belief

pytestmark = pytest.mark.usefixtures("made_up_ledger")


def test_a_model_has_the_products_identity_and_its_types_behaviour(hub_factory):
    hub = hub_factory(
        {"devices": [{"name": "Door", "model": "muller sohne lk-1", "via": "thread"}]}
    )
    door = hub.device("Door")
    names = ("VendorName", "VendorId", "ProductName", "ProductId", "PartNumber")
    about = [door.matter.get("BasicInformation", each) for each in names]
    assert about == ["Müller Söhne", 0x7002, "Türschloss", 1, "LK-1"]
    act(hub, door, "lock.locked", False)
    door.wait_for("lock", locked=False)
    assert "the ledger names only the device type" in door.not_modelled[-1]


def test_the_matter_keys_add_what_the_ledger_does_not_tell(hub):
    meter = ["ElectricalPowerMeasurement", "ElectricalEnergyMeasurement"]
    plug = hub.add_device(model="Acme P-100", clusters=meter, state={"switch": {"power": True}})
    assert (plug.name, plug.via) == ("Acme P-100", "wifi")
    assert belief(hub, plug)["energy.power"] == 60


def test_a_stored_model_needs_no_catalogue(tmp_path, monkeypatch):
    home = {"devices": [{"name": "Bulb", "model": "Acme Glow Bulb", "features": ["XY"]}]}
    with Hub(home, state=tmp_path / "state") as hub:
        hub.device("Bulb").set("light", brightness=30)
    monkeypatch.setenv("HUBEMU_CONFIG", str(tmp_path / "empty"))
    with pytest.raises(HomeError, match="catalogue update"):
        load_home(home)
    with Hub(state=tmp_path / "state") as hub:
        assert belief(hub, hub.device("Bulb"))["light.brightness"] == 30
        assert hub.device("Bulb").matter.get("BasicInformation", "VendorId") == 0x7001


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"model": "Acme P-101"}, "Acme P-100"),
        ({"model": "Acme P-100", "via": "ble"}, "via wifi or thread, not ble"),
        ({"model": "Acme P-100", "matter_type": 256}, "a matter_type or a model, not both"),
    ],
)
def test_mistakes(keys, message):
    with pytest.raises(HomeError, match=message):
        load_home({"devices": [keys]})
