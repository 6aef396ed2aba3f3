"""What the root endpoint has because of the node's other endpoints."""

import pytest

from hubemu.matter import model
from hubemu.matter.im.status import StatusError

from .bench import Bench

EMPTY = bytes.fromhex("1718")
NOTE = bytes.fromhex("17ccf1ff01000100016118")


@pytest.fixture
def lock():
    return Bench(plan=model.compose("Door Lock"))


def write_extension(admin, *notes):
    admin.write("AccessControl", "Extension", [{"Data": each} for each in notes])


def test_a_light_has_no_access_extension(owner):
    with pytest.raises(StatusError, match="UNSUPPORTED_ATTRIBUTE"):
        owner.read("AccessControl", "Extension")


def test_a_lock_keeps_an_access_extension_for_each_fabric(lock):
    owner = lock.owner()
    guest = lock.invited(owner)
    write_extension(owner, EMPTY)
    write_extension(guest, EMPTY)
    write_extension(owner, NOTE)
    events = owner.events("AccessControl", "AccessControlExtensionChanged")
    changes = [(each["ChangeType"], each["LatestValue"]["Data"]) for each in events]
    assert changes == [(1, EMPTY), (0, NOTE)]

    lock.power_cycle()
    guest.case()
    assert guest.read("AccessControl", "Extension") == [{"Data": EMPTY, "FabricIndex": 2}]
    guest.leave()
    assert lock.value("AccessControl", "Extension") == [{"Data": NOTE, "FabricIndex": 1}]


@pytest.mark.parametrize("notes", [["1718", "1718"], ["1518"], ["17"], ["1724010118"]])
def test_an_extension_is_one_list_with_profile_tags(lock, notes):
    with pytest.raises(StatusError, match="CONSTRAINT_ERROR"):
        write_extension(lock.owner(), *map(bytes.fromhex, notes))
    assert lock.value("AccessControl", "Extension") == []


def test_a_copy_of_a_lock_has_it_too(lock):
    saved = lock.node.save()
    lock.node.close()
    lock.node = lock.build()
    lock.node.restore(saved)
    assert lock.owner().read("AccessControl", "Extension") == []


def test_clusters_that_would_only_pretend_are_left_out(bench):
    camera = Bench(plan=model.compose("Camera"))
    assert camera.value("Descriptor", "ServerList") == bench.value("Descriptor", "ServerList")
