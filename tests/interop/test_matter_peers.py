"""The Matter peers against each other, so that a failure against our stack is ours."""

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import load_der_private_key

from tests.interop.matter import namespace
from tests.interop.matter.nodes import eventually

pytestmark = pytest.mark.interop

UNSUPPORTED_ATTRIBUTE, UNSUPPORTED_WRITE, NEEDS_TIMED_INTERACTION = 0x86, 0x88, 0xC6
LEVEL_CONTROL, CURRENT_LEVEL = 8, 0
UNLOCKED = 2


@pytest.fixture(params=["matter_js", "chip"])
def controller(request):
    return request.getfixturevalue(request.param)


def heard(controller, subscription):
    return [(each["name"], each.get("value")) for each in controller.reports(subscription)]


def test_a_controller_runs_the_light(controller, matter_js_device):
    light = matter_js_device("light")
    node = controller.commission(light.code)
    # CHIP's model is older than the light's.
    problems = {each["problem"] for each in controller.problems(node)}
    assert all("not in the model" in problem for problem in problems)
    assert controller.read(node, (1, "OnOff", 0x99))[0]["status"] == UNSUPPORTED_ATTRIBUTE

    subscription = controller.subscribe(node, (1, "OnOff", "OnOff"))
    assert heard(controller, subscription) == [("OnOff.OnOff", False)]
    assert controller.invoke(node, (1, "OnOff", "On")) == {"status": 0}
    assert light.state("onOff")["onOff"] is True
    assert light.commands() == [{"endpoint": 1, "name": "OnOff.On", "fields": {}}]
    assert eventually(lambda: heard(controller, subscription)) == [("OnOff.OnOff", True)]

    light.set("levelControl", currentLevel=77)
    assert controller.value(node, 1, "LevelControl", "CurrentLevel") == 77
    assert controller.write(node, (1, "LevelControl", "OnLevel"), 9) == 0
    assert light.state("levelControl")["onLevel"] == 9
    assert controller.write(node, (1, "OnOff", "OnOff"), False) == UNSUPPORTED_WRITE

    assert len(light.fabrics()) == 1
    controller.remove(node)


def test_a_controller_runs_a_bridged_lock(controller, matter_js_device):
    bridge = matter_js_device("bridge", discriminator=1234, bridged={"Plug": "plug"})
    node = controller.commission(bridge.qr)
    lock = bridge.add("Door", "lock")
    bridge.remove("Plug")
    assert controller.value(node, 1, "Descriptor", "PartsList") == [lock]

    operations = (lock, "DoorLock", "LockOperation")
    subscription = controller.subscribe(node, events=[operations])
    unlock = (lock, "DoorLock", "UnlockDoor")
    assert controller.invoke(node, unlock)["status"] == NEEDS_TIMED_INTERACTION
    assert controller.invoke(node, unlock, timed_ms=5000)["status"] == 0
    assert bridge.state("doorLock", lock)["lockState"] == UNLOCKED
    assert len(bridge.commands()) == 1
    (event,) = eventually(lambda: controller.reports(subscription))
    assert event["value"]["lockOperationType"] == 1
    assert controller.read(node, events=[operations]) == [event]
    controller.remove(node)


def test_matter_js_notices_a_value_of_the_wrong_type(matter_js, matter_js_device):
    light = matter_js_device("light")
    node = matter_js.commission(light.code)
    assert matter_js.problems(node) == []
    light.mistype(LEVEL_CONTROL, CURRENT_LEVEL, "TlvInt16")
    assert [each["name"] for each in matter_js.problems(node)] == ["LevelControl.CurrentLevel"]
    matter_js.remove(node)


def test_the_exported_credentials_belong_together(attestation):
    paa, pai, dac = (
        x509.load_der_x509_certificate((attestation / f"{name}.der").read_bytes())
        for name in ("paa", "pai", "dac")
    )
    pai.verify_directly_issued_by(paa)
    dac.verify_directly_issued_by(pai)
    key = load_der_private_key((attestation / "dac-key.der").read_bytes(), None)
    assert key.public_key() == dac.public_key()


def test_the_lock_conforms_to_its_device_type(matter_js, matter_js_device):
    lock = matter_js_device("lock")
    node = matter_js.commission(lock.code)
    assert matter_js.problems(node) == []
    assert not [each for each in lock.complaints() if "DeviceTypeConformance" in each]
    matter_js.remove(node)


def test_a_device_outlives_a_power_cut(matter_js, matter_js_device):
    bridge = matter_js_device("bridge", bridged={"Plug": "plug", "Window": "contact"})
    node = matter_js.commission(bridge.code)
    bridge.remove("Plug")
    endpoint = bridge.add("Shed", "temperature")
    bridge.kill()
    matter_js.forget(node)
    bridge.start()
    assert [fabric["label"] for fabric in bridge.fabrics()] == ["matter.js"]
    assert bridge.state("bridgedDeviceBasicInformation", endpoint)["nodeLabel"] == "Shed"


def test_no_peer_starts_outside_the_private_network(matter_js_device, monkeypatch):
    namespace.require()
    monkeypatch.setenv("CI", "true")
    monkeypatch.setenv("HUBEMU_TEST_NAMESPACE", "net:[1]")
    with pytest.raises(pytest.fail.Exception, match="needs a private network"):
        matter_js_device("lock")
