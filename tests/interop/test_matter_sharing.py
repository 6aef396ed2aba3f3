"""Our devices under a second controller, which `share` lets in."""

import json
import subprocess

import pytest

from hubemu import Hub, MatterError
from hubemu.matter import model
from tests.interop.matter.nodes import eventually
from tests.support import act, belief, freshness
from tests.tools.support import HUBCTL, start

pytestmark = [pytest.mark.interop, pytest.mark.timeout(600)]

NEEDS_TIMED_INTERACTION, LOCKED, UNLOCKED = 0xC6, 1, 2
HOME = {
    "devices": [
        {"name": "Lamp", "kind": "light", "via": "wifi"},
        {"name": "Door", "kind": "lock", "via": "thread"},
    ]
}
# matter.js speaks Matter 1.6.1, in which these lists may not be empty and have other fields.
CHANGED_SINCE = {f"JointFabricDatastore.{each}List" for each in ("GroupKeySet", "Group", "Admin")}


@pytest.fixture(params=["matter_js", "chip"])
def controller(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def open_hub(matter_interface, attestation):
    network = {"matter_interface": matter_interface, "matter_attestation": attestation}
    return lambda home, **options: Hub(home, **network, **options)


def heard(controller, subscription):
    return [each.get("value") for each in eventually(lambda: controller.reports(subscription))]


def test_a_light_obeys_both_fabrics(open_hub, controller):
    with open_hub(HOME) as hub:
        lamp = hub.device("Lamp")
        node = controller.commission(hub.matter.share(lamp).code)
        assert controller.value(node, 0, "OperationalCredentials", "CommissionedFabrics") == 2
        subscription = controller.subscribe(node, (1, "OnOff", "OnOff"))
        assert heard(controller, subscription) == [False]

        assert controller.invoke(node, (1, "OnOff", "On"))["status"] == 0
        assert heard(controller, subscription) == [True]
        eventually(lambda: belief(hub, lamp)["light.power"])
        act(hub, lamp, "light.power", False)
        assert heard(controller, subscription) == [False]

        controller.remove(node)
        act(hub, lamp, "light.power", True)
        hub.settle()
        assert [each.value for each in lamp.commands] == [True, False, True]
        assert freshness(hub, lamp) == {"known"}


def test_a_lock_obeys_both_fabrics(open_hub, controller):
    with open_hub(HOME) as hub:
        door = hub.device("Door")
        node = controller.commission(hub.matter.share(door).qr)
        subscription = controller.subscribe(node, (1, "DoorLock", "LockState"))
        assert heard(controller, subscription) == [LOCKED]

        unlock = (1, "DoorLock", "UnlockDoor")
        assert controller.invoke(node, unlock, {})["status"] == NEEDS_TIMED_INTERACTION
        assert controller.invoke(node, unlock, {}, timed_ms=5000)["status"] == 0
        assert heard(controller, subscription) == [UNLOCKED]
        eventually(lambda: belief(hub, door)["lock.locked"] is False)
        act(hub, door, "lock.locked", True)
        assert heard(controller, subscription) == [LOCKED]
        assert controller.value(node, 1, "DoorLock", "LockState") == LOCKED
        controller.remove(node)


def test_matter_js_decodes_all_of_each_type(open_hub, matter_js):
    types = list(model.device_types())
    assert len(types) == 91
    home = {"devices": [{"name": each.name, "matter_type": each.id} for each in types]}
    problems = {}
    with open_hub(home) as hub:
        for each in types:
            node = matter_js.commission(hub.matter.share(each.name).qr)
            listed = matter_js.read(node, (None, "Descriptor", "DeviceTypeList"))
            assert each.id in [row["deviceType"] for report in listed for row in report["value"]]
            found = [it for it in matter_js.problems(node) if it["name"] not in CHANGED_SINCE]
            problems |= {each.name: found} if found else {}
            matter_js.remove(node)
    assert problems == {}


def test_a_device_that_left_for_another_controller_stays_there(open_hub, chip, tmp_path):
    with open_hub(HOME, state=tmp_path) as hub:
        node = chip.commission(hub.matter.share("Lamp").code)
        hub.matter.remove("Lamp")
        assert chip.invoke(node, (1, "OnOff", "On"))["status"] == 0
        chip.forget(node)
    with open_hub(HOME, state=tmp_path) as hub:
        assert [each["name"] for each in hub.call("alyt.enumerate")["devices"]] == ["Door"]
        assert hub.device("Lamp").state["light"]["power"] is True


def test_one_hub_shares_with_another_through_hubctl(matter_interface, tmp_path):
    def hubctl(*args):
        return subprocess.check_output([*HUBCTL, "--state", tmp_path / "state", *args], text=True)

    options = "--port", 0, "--json", "--matter-interface", matter_interface
    with start("--state", tmp_path / "state", "run", *options) as first:
        assert json.loads(first.stdout.readline())["url"]
        (tmp_path / "root.pem").write_text(hubctl("matter", "root"))
        _, code, qr, *picture = hubctl("matter", "share", "Coffee maker").splitlines()
        assert qr.split()[1].startswith("MT:")
        assert len(picture) > 10

        trust = {"matter_interface": matter_interface, "matter_roots": tmp_path / "root.pem"}
        with Hub({"devices": []}, **trust) as second:
            [plug] = second.matter.pair(code.split()[1])
            assert (plug["name"], plug["capabilities"]) == ("Coffee maker", ["switch", "energy"])
            second.matter.remove(plug["deviceId"])
            # The code was good for one controller.
            with pytest.raises(MatterError):
                second.matter.pair(code.split()[1])
