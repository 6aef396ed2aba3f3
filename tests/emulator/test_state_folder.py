import base64
import copy
import shutil
import threading
from pathlib import Path

import pytest

from hubemu import Hub, HubError
from hubemu.state_folder import StateFolder
from tests.support import EVERY_KIND, act, belief, freshness, truth

HOME = {
    "devices": [
        {"name": "Lamp", "kind": "light", "state": {"light": {"brightness": 30}}},
        {"name": "Blind", "kind": "cover"},
        {"name": "Door", "kind": "contact"},
    ]
}


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state"


def names(hub):
    return [each["name"] for each in hub.call("alyt.enumerate")["devices"]]


def test_a_second_run_is_the_same_hub_in_the_same_house_with_a_new_epoch(folder):
    with Hub(HOME, seed=1, clock="frozen", state=folder) as hub:
        identity, epoch = (hub.key, hub.name), hub.new_effect()["epoch"]
        act(hub, hub.device("Lamp"), "light.brightness", 80)
        act(hub, hub.device("Blind"), "cover.open")
        hub.advance(3)
    with Hub(seed=1, clock="frozen", state=folder) as hub:
        assert (hub.key, hub.name) == identity
        assert hub.new_effect()["epoch"] != epoch
        assert belief(hub, hub.device("Lamp")) == {"light.power": True, "light.brightness": 80}
        assert belief(hub, hub.device("Blind"))["cover.position"] == 100
        hub.advance(8000)
        assert all(freshness(hub, device) == {"known"} for device in hub.devices)


def test_an_edited_home_is_applied_to_what_is_stored(folder):
    with Hub(HOME, state=folder) as hub:
        hub.device("Lamp").set("light", power=True, brightness=99)
        lamp_id = hub.device("Lamp").id
    edited = copy.deepcopy(HOME)
    lamp, blind, _ = edited["devices"]
    lamp.update(name="Desk lamp", id=lamp_id, room="Study", state={"light": {"brightness": 5}})
    blind["kind"] = "fan"
    edited["devices"][2] = {"name": "Leak", "kind": "leak"}
    with Hub(edited, state=folder) as hub:
        assert names(hub) == ["Desk lamp", "Blind", "Leak"]
        assert hub.device("Desk lamp").state == {"light": {"power": True, "brightness": 5}}
        assert all(belief(hub, device) == truth(device) for device in hub.devices)
    with Hub(HOME, state=folder) as hub:
        assert names(hub) == ["Lamp", "Blind", "Door"]
        assert all(belief(hub, device) == truth(device) for device in hub.devices)


def test_a_motor_runs_on_through_a_rename(folder):
    with Hub({"devices": [{"name": "Door", "kind": "lock"}]}, clock="frozen", state=folder) as hub:
        act(hub, hub.device("Door"), "lock.locked", False)
        hub.advance(1.1)
    with Hub({"devices": [{"name": "door", "kind": "lock"}]}, state=folder) as hub:
        assert hub.device("door").state["lock"]["locked"] is False


def test_an_error_in_the_background_does_not_cost_the_state(folder):
    hub, raised = Hub(HOME, state=folder), threading.Event()

    def broken(direction, data):
        hub.uart.trace = None
        raised.set()
        raise ZeroDivisionError

    hub.uart.trace = broken
    hub.device("Lamp").set("light", power=True)
    assert raised.wait(10)
    with pytest.raises(HubError, match="ZeroDivisionError"):
        hub.close()
    with Hub(state=folder) as hub:
        assert hub.device("Lamp").state["light"]["power"] is True


def test_a_mistake_in_the_home_loses_nothing(folder):
    Hub(HOME, state=folder).close()
    with pytest.raises(HubError, match="needs a kind"):
        Hub({"devices": [{"name": "A"}]}, state=folder)
    with Hub(state=folder) as hub:
        assert names(hub) == ["Lamp", "Blind", "Door"]


def test_the_folder_is_private_and_has_one_hub(folder):
    with Hub(HOME, state=folder) as hub:
        assert folder.stat().st_mode & 0o777 == 0o700
        assert (folder / "identity.json").stat().st_mode & 0o777 == 0o600
        with pytest.raises(HubError, match="Another hub"):
            Hub(state=folder)
        assert StateFolder(folder).running_at() == (hub.host, hub.port, True)
        left_by_a_crash = (folder / "address.json").read_bytes()
    (folder / "address.json").write_bytes(left_by_a_crash)
    with pytest.raises(HubError, match="No hub is running"):
        StateFolder(folder).running_at()


def test_a_given_key_is_not_stored(folder):
    key = bytes(range(32))
    with Hub(HOME, state=folder, key=base64.b64encode(key).decode()) as hub:
        stored = b"".join(path.read_bytes() for path in folder.iterdir())
        assert not any(form in stored for form in (key, key.hex().encode(), hub.key.encode()))


def test_the_folders_own_key_counts_as_stored_when_it_is_given(folder):
    with Hub(HOME, state=folder) as hub:
        key = hub.key
    with Hub(state=folder, key=key):
        assert StateFolder(folder).running_at().key_is_stored


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(HubError, match="holds other files"):
        Hub(state=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("world.cbor", b"", "damaged"),
        ("world.cbor", b"\xa1\x66format\x01", "damaged"),
        ("world.cbor", b"\xa1\x66format\x03", "newer release"),
        ("identity.json", b"{", "damaged"),
        ("identity.json", b'{"format": 1, "key": "", "mac": ""}', "damaged"),
    ],
)
def test_an_unreadable_file_is_named_and_kept(folder, name, content, message):
    Hub(HOME, state=folder).close()
    (folder / name).write_bytes(content)
    with pytest.raises(HubError, match=f"{name} is .*{message}"):
        Hub(state=folder)
    assert (folder / name).read_bytes() == content


def test_format_1_still_opens_whole(folder):
    """The file holds a device of every kind, after a change to each of three."""
    folder.mkdir()
    shutil.copy(Path(__file__).with_name("world-format-1.cbor"), folder / "world.cbor")
    with Hub(state=folder, clock="frozen") as hub:
        assert names(hub) == [each["name"] for each in EVERY_KIND["devices"]]
        assert hub.device("color-light").state["light"]["color"] == {"h": 200, "s": 40}
        assert hub.device("lock").state["lock"]["locked"] is False
        hub.device("leak").set("sensor.leak", wet=True)
        hub.advance(8000)
        assert hub.device("cover").state["cover"]["position"] == 100
        for device in hub.devices:
            assert belief(hub, device) == truth(device)
            assert freshness(hub, device) == {"known"}
