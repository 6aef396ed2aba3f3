"""Nodes and their endpoints as they come and go."""

from uuid import UUID

import pytest

from tests.firmware.scripted_matter import (
    HOME,
    ON_OFF,
    attribute,
    battery,
    bridge,
    bridged_lamp,
    endpoint,
    lamp,
)
from tests.support import act, belief, events, freshness, outcome, refusal

CODE = "35792000079"
ELSEWHERE = {"tenant": "another", "property": "property"}


def listed(name, **more):
    record = {"deviceId": f"id of {name}", "name": name, "protocol": "matter", **HOME}
    return record | {"address": f"wifi:{name}", "setupCode": CODE, **more}


def install(rig, *records):
    rig.firmware.provision(HOME, list(records))
    while rig.matter.pending:
        rig.commissioned()
        rig.describe(lamp())


def names(rig):
    return [device.name for device in rig.devices]


def pending(rig):
    return [request.name for request in rig.matter.pending.values()]


def test_a_large_home_is_paired_a_few_at_a_time_and_keeps_its_order(rig):
    records = [listed(str(number)) for number in range(20)]
    rig.firmware.provision(HOME, records)
    assert len(rig.matter.pending) == 8
    while rig.matter.pending:
        rig.matter.pending = dict(reversed(rig.matter.pending.items()))
        rig.commissioned()
        rig.describe(lamp())
    assert names(rig) == [record["name"] for record in records]


def test_the_setup_code_is_neither_stored_nor_logged_and_a_failure_has_its_cause(rig):
    rig.firmware.provision(HOME, [listed("bad"), listed("good")])
    assert (rig.request.code, rig.request.address) == (CODE, "wifi:bad")
    rig.finish(outcome="rejected", error="Its certificate is not trusted.")
    install(rig, listed("good"))
    assert "Could not pair id of bad: Its certificate is not trusted." in rig.log
    assert names(rig) == ["good"]
    assert CODE not in repr((rig.flash.save(), rig.log, rig.firmware.retain()))


def test_an_edited_record_reaches_all_the_nodes_devices_without_pairing_again(rig):
    install(rig, listed("old", roomId="r", roomName="Hall"))
    rig.describe(lamp(1), lamp(2))
    install(rig, listed("old") | {"name": "new"})
    assert names(rig)[0] == "new"
    assert not any(hasattr(each, "roomId") for each in rig.devices)
    assert (len(rig.fabric), freshness(rig, rig.devices[1])) == (1, {"known"})
    rig.reboot()
    rig.describe(lamp(1), lamp(2))
    assert names(rig) == ["new", "new 2"]


def test_a_device_that_left_the_list_leaves_the_fabric_before_others_join(rig):
    install(rig, listed("a"))
    rig.firmware.provision(HOME, [listed("b")])
    assert (names(rig), pending(rig), rig.request.node) == ([], ["remove"], rig.node)
    rig.finish(outcome="unproven", error="No answer.")
    assert (rig.fabric, pending(rig)) == (set(), ["commission"])
    assert "did not leave the fabric: No answer." in rig.log[-1]


def test_a_device_that_leaves_the_list_while_it_joins_is_removed(rig):
    rig.firmware.provision(HOME, [listed("a")])
    rig.firmware.provision(HOME, [])
    rig.commissioned()
    rig.describe(lamp())
    assert (names(rig), pending(rig)) == ([], ["remove"])


def test_what_the_user_paired_stays_and_moves_with_the_hub(rig):
    [light] = rig.pair(lamp(), name="Mine")
    rig.firmware.provision(ELSEWHERE, [])
    assert rig.log[-1] == f"{light.id} has moved to the hub's new home"
    rig.reboot()
    assert (names(rig), pending(rig), rig.matter.followed) == (["Mine"], [], [rig.node])
    act(rig, light, "light.power", True)
    assert rig.send().path == (1, ON_OFF, 1)


def test_a_power_cut_between_the_two_stores_leaks_nothing(rig):
    rig.pair(lamp())
    rig.fabric.clear()
    rig.fabric.add("00000000000000aa")
    rig.reboot()
    assert (names(rig), pending(rig), rig.request.node) == ([], ["remove"], "00000000000000aa")
    assert rig.storage.names() == ["home"]


def test_a_device_does_not_outlive_its_nodes_record(rig):
    rig.pair(lamp())
    rig.storage.delete("node.00000000")
    rig.reboot()
    assert (names(rig), pending(rig), rig.storage.names()) == ([], ["remove"], ["home"])


def test_a_node_that_never_describes_itself_can_still_be_seen(rig):
    job = rig.firmware.matter_pair(CODE, {})
    rig.commissioned()
    rig.advance(59)
    assert rig.firmware.matter_job(job) is None
    rig.advance(1)
    [shown] = rig.firmware.matter_job(job)["devices"]
    assert (shown["name"], shown["capabilities"]) == ("Matter device", [])
    rig.describe(lamp(), about={"product": "Bulb"})
    assert [(each.id, each.name) for each in rig.devices] == [(shown["deviceId"], "Bulb")]


def test_the_root_is_a_device_only_if_there_is_no_other(rig):
    [root] = rig.pair(endpoint(0, [0x16], battery(50)))
    assert belief(rig, root) == {"battery.level": 50}


def test_a_bridges_devices_have_their_labels_and_ids_that_last(rig):
    parts = [bridged_lamp(2, label="Desk", uniqueId="a"), lamp(3) | {"parent": 2}, bridged_lamp(4)]
    devices = rig.pair(*bridge(*parts), about={"label": "", "product": "Bridge"}, roomName="Den")
    assert [each.name for each in devices] == ["Bridge", "Desk", "Desk 3", "Bridge 4"]
    assert {each.roomName for each in devices} == {"Den"}
    assert [UUID(each.id).version for each in devices] == [4, 8, 8, 8]
    version, stored = rig.call("alyt.enumerate")["version"], rig.flash.changes
    rig.reboot()
    rig.describe(*bridge(*parts), about={"product": "Bridge"})
    assert (rig.call("alyt.enumerate")["version"], rig.flash.changes) == (version, stored)


def test_an_id_follows_the_bridged_device_and_not_its_number(rig):
    _, desk = rig.pair(*bridge(bridged_lamp(2, uniqueId="a")))
    effect = rig.new_effect()
    act(rig, desk, "light.power", True, effect)
    rig.describe(*bridge(bridged_lamp(2, uniqueId="b"), bridged_lamp(7, uniqueId="a")))
    assert not rig.firmware.matter_may_command(rig.node, rig.request.ticket)
    rig.finish(outcome="dropped", error="Not allowed.")
    assert outcome(rig, desk, effect) == "dropped"
    act(rig, desk, "light.power", True)
    assert rig.send().path == (7, ON_OFF, 1)


def test_no_endpoint_inherits_the_id_of_the_first_or_of_a_twin(rig):
    devices = rig.pair(lamp(1), bridged_lamp(2, uniqueId="x"), bridged_lamp(3, uniqueId="x"))
    assert len({each.id for each in devices}) == 3
    rig.describe(bridged_lamp(2, uniqueId="x"))
    assert [each.id for each in rig.devices] == [devices[1].id]


def test_an_endpoint_that_goes_takes_all_of_its_own_along(rig):
    free = rig.heap.stats("psram")["free"]
    _, stays, goes = rig.pair(*bridge(bridged_lamp(2), bridged_lamp(3)))
    version = rig.call("alyt.enumerate")["version"]
    started = rig.call("alyt.matter", operation="subscribe", deviceId=goes.id)
    assert len(rig.firmware.entities()) == 2
    rig.describe(*bridge(bridged_lamp(2)))
    rig.report(attribute(3, ON_OFF, 0, True))
    assert refusal(rig.call, "alyt.enumerate", version=version).code == "inventory_changed"
    assert {each["deviceId"] for each in events(rig)[0]} == {stays.id}
    assert (len(rig.firmware.entities()), pending(rig)) == (1, [])
    handle = {name: started[name] for name in ("slot", "generation")}
    page = rig.call("alyt.matter", operation="collect", **handle)
    assert (page["state"], page["message"]) == ("failed", "The device has been removed.")
    rig.firmware.matter_remove(rig.devices[0].id, False)
    rig.finish()
    assert (rig.heap.stats("psram")["free"], rig.storage.names()) == (free, ["home"])


def test_an_endpoint_that_comes_is_an_entity_at_once(rig):
    rig.pair(*bridge())
    assert rig.firmware.entities() == []
    rig.describe(*bridge(bridged_lamp(2, label="New")))
    [(_, listing)] = rig.firmware.entities()
    assert (listing["name"], rig.lan_changes) == ("New", [listing["key"]])


@pytest.mark.parametrize(
    ("label", "name"),
    [("a\n\x1b[2J\u202eb", "a  [2J b"), ("é" * 500, "é" * 120), (" \0", "Hub 2"), (7, "Hub 2")],
)
def test_names_from_devices_are_bounded_and_printable(rig, label, name):
    assert rig.pair(*bridge(bridged_lamp(2, label=label)), name="Hub")[1].name == name


def test_a_node_that_does_not_answer_is_removed_only_by_force(rig):
    [light] = rig.pair(lamp())
    for force, result, left in ((False, "error", 1), (True, "devices", 0)):
        job = rig.firmware.matter_remove(light.id, force)
        rig.finish(outcome="unproven", error="No answer.")
        assert list(rig.firmware.matter_job(job)) == [result]
        assert len(rig.devices) == len(rig.fabric) == left


def test_a_share_gives_its_code_once(rig):
    [light] = rig.pair(lamp())
    job = rig.firmware.matter_share(light.id, 200)
    assert (rig.request.seconds, rig.firmware.matter_job(job)) == (200, None)
    rig.finish(code=CODE, qr="MT:")
    assert rig.firmware.matter_job(job) == {"code": CODE, "qr": "MT:"}
    assert "no such job" in rig.firmware.matter_job(job)["error"]


def test_jobs_that_cannot_start_say_why(rig):
    install(rig, listed("theirs", **ELSEWHERE))
    main, part = rig.pair(*bridge(bridged_lamp(2)))
    firmware, rig.matter.has_memory = rig.firmware, False
    for job, words in (
        (firmware.matter_remove("nobody", True), "no such Matter device"),
        (firmware.matter_remove(part.id, True), main.id),
        (firmware.matter_share(part.id, 180), main.id),
        (firmware.matter_share("id of theirs", 180), "another home"),
        (firmware.matter_share(main.id, 180), "memory"),
        (firmware.matter_remove(main.id, False), "memory"),
        (firmware.matter_pair(CODE, {}), "memory"),
    ):
        assert words in firmware.matter_job(job)["error"]
