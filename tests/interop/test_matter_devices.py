"""What our kinds show and do, in the words of two controllers' own data models."""

from contextlib import contextmanager

import pytest

from hubemu import Hub
from hubemu.home.kinds import KINDS
from tests.interop.matter.nodes import eventually

pytestmark = pytest.mark.interop

AT_ONCE = {"transitionTime": 0, "optionsMask": 0, "optionsOverride": 0}


@pytest.fixture(scope="module")
def house(matter_interface, attestation):
    home = {"devices": [{"name": kind, "kind": kind, "via": "wifi"} for kind in KINDS]}
    with Hub(home, matter_interface=matter_interface, matter_attestation=attestation) as hub:
        yield hub


@contextmanager
def shared(hub, controller, kind):
    node = controller.commission(hub.matter.share(kind).code)
    try:
        yield node
    finally:
        controller.remove(node)


@pytest.mark.parametrize("kind", KINDS)
def test_matter_js_accepts_all_that_a_kind_shows(house, matter_js, kind):
    with shared(house, matter_js, kind) as node:
        assert matter_js.problems(node) == []


def test_chip_dims_and_colours_a_light(house, chip):
    lamp = house.device("color-light")
    with shared(house, chip, "color-light") as node:
        for cluster, command, fields in (
            ("LevelControl", "MoveToLevelWithOnOff", {"level": 100}),
            ("ColorControl", "MoveToHueAndSaturation", {"hue": 127, "saturation": 254}),
        ):
            assert chip.invoke(node, (1, cluster, command), fields | AT_ONCE)["status"] == 0
        assert chip.value(node, 1, "LevelControl", "CurrentLevel") == 100
    light = lamp.state["light"]
    assert (light["power"], light["brightness"], light["color"]) == (True, 39, {"h": 180, "s": 100})


def test_chip_hears_a_double_press(house, chip):
    with shared(house, chip, "button") as node:
        house.device("button").set("button", gesture="double")
        events = chip.read(node, events=[(1, "Switch", None)])
    assert [each["name"].removeprefix("Switch.") for each in events] == [
        "InitialPress",
        "ShortRelease",
        "InitialPress",
        "MultiPressOngoing",
        "ShortRelease",
        "MultiPressComplete",
    ]
    assert events[-1]["value"]["totalNumberOfPressesCounted"] == 2


def test_matter_js_unlocks_and_hears_that_it_did(house, matter_js):
    with shared(house, matter_js, "lock") as node:
        answer = matter_js.invoke(node, (1, "DoorLock", "UnlockDoor"), {}, timed_ms=1000)
        assert answer["status"] == 0
        [event] = eventually(lambda: matter_js.read(node, events=[(1, "DoorLock", None)]))
    assert (event["name"], event["value"]["operationSource"]) == ("DoorLock.LockOperation", 7)
    assert house.device("lock").state["lock"]["locked"] is False
