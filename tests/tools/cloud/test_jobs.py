"""Commissioning jobs and removals, judged by what becomes of the device."""

from itertools import groupby
from uuid import UUID, uuid4

import pytest

from hubemu import HubError
from hubemu.matter.setup_code import manual, parse

from .support import new_job, new_removal

# Seeded, since two manual codes may share their short discriminator, which uses up a node ID.
pytestmark = pytest.mark.hub(clock="frozen", seed=1)


def unbox(hub, via="wifi", name="Porch light"):
    return hub.unbox_device(name=name, kind="light", via=via)


def fabrics(device):
    return device.matter.get("OperationalCredentials", "CommissionedFabrics", endpoint=0)


def run_to(hub, job, phase):
    for _ in range(2000):
        if hub.uplink.jobs(str(job.id))[0]["phase"] == phase:
            return
        hub.advance(0.001)
    pytest.fail(f"The job never reached {phase}.")


@pytest.mark.parametrize("via", ["wifi", "thread"])
def test_a_job_pairs_the_device_once_and_a_removal_unpairs_it(hub, sdk, via):
    lamp, [room, *_] = unbox(hub, via), sdk("rooms.rooms_list").items
    body = new_job(lamp.setup_code, network=via, roomId=str(room.id))
    job = sdk("hub_matter_start", body=body)
    assert (job.phase, job.active, job.commissioned, fabrics(lamp)) == ("QUEUED", True, False, 0)
    assert sdk("hub_matter_hubs").items[0].status.busy
    phases = []
    while (told := hub.uplink.jobs(str(job.id))[0])["active"]:
        phases.append(told["phase"])
        hub.advance(0.001)
    seen = [phase for phase, _ in groupby(phases) if phase != "WAITING_RADIO"]
    assert seen == ["QUEUED", "PAIRING", "ATTESTATION", "OPERATIONAL", "INTERVIEWING"]

    job = sdk("hub_matter_start", body=body)
    hub.settle()
    assert (job.phase, job.network, job.error, fabrics(lamp)) == ("READY", via, None, 1)
    assert job.updated_at > job.created_at
    [own] = lamp.matter.get("OperationalCredentials", "Fabrics", endpoint=0)
    assert (int(job.fabric_id, 16), int(job.node_id, 16)) == (own["FabricId"], own["NodeId"])
    [endpoint] = job.endpoint_ids
    on = {"command": "set", "capability": "light", "key": "power", "value": True}
    hub.call("alyt.action", deviceId=str(endpoint), write=on, **hub.new_effect())
    hub.settle()
    assert lamp.state["light"]["power"] is True
    assert sdk("devices.devices_get", id=endpoint).room_id == room.id
    assert sdk("hub_matter_device", endpoint_id=endpoint).id == job.id
    assert sdk("hub_matter_jobs").items[0].id == job.id
    assert sdk.status("hub_matter_start", body=body | {"name": "Other"}) == 409
    assert sdk.status("hub_matter_cancel", job_id=job.id) == 409

    assert sdk("hub_matter_removal_latest", acquisition_job_id=job.id).job is None
    body = new_removal(job.id)
    assert sdk("hub_matter_removal_start", body=body).phase == "PENDING"
    assert sdk.status("hub_matter_removal_start", body=new_removal(job.id)) == 409
    hub.settle()
    removal = sdk("hub_matter_removal_start", body=body)
    assert (removal.phase, removal.endpoint_ids, fabrics(lamp)) == ("CLEANED", [endpoint], 0)
    assert sdk.job(job).phase == "REMOVED"
    assert sdk.status("devices.devices_get", id=endpoint) == 404


@pytest.mark.parametrize(
    "phase", ["QUEUED", "PAIRING", "ATTESTATION", "OPERATIONAL", "INTERVIEWING"]
)
def test_a_cancel_at_any_phase_leaves_the_device_as_it_was(hub, sdk, phase):
    lamp, before = unbox(hub), hub.call("alyt.enumerate")["total"]
    job = sdk.start(lamp.setup_code)
    run_to(hub, job, phase)
    cancelled = sdk("hub_matter_cancel", job_id=job.id)
    assert (cancelled.phase, cancelled.active) == ("CLEANUP", True)
    hub.settle()
    assert (fabrics(lamp), hub.call("alyt.enumerate")["total"]) == (0, before)
    assert sdk("hub_matter_cancel", job_id=job.id).phase == "CANCELLED"
    again = sdk.start(lamp.setup_code)
    hub.settle()
    assert sdk.job(again).phase == "READY"


def test_a_cleanup_that_cannot_reach_the_device_is_stuck_until_it_is_asked_again(hub, sdk):
    lamp = unbox(hub)
    job = sdk.start(lamp.setup_code)
    run_to(hub, job, "INTERVIEWING")
    with hub.fault("offline", lamp):
        sdk("hub_matter_cancel", job_id=job.id)
        hub.advance(200)
        stuck = sdk.job(job)
        assert (stuck.phase, stuck.error, fabrics(lamp)) == ("CLEANUP_STUCK", 6, 1)
    sdk("hub_matter_cancel", job_id=job.id)
    hub.settle()
    assert (sdk.job(job).phase, fabrics(lamp)) == ("CANCELLED", 0)


def test_an_interview_that_fails_is_resumed_by_a_refresh(hub, sdk):
    lamp = unbox(hub)
    job = sdk.start(lamp.setup_code)
    run_to(hub, job, "INTERVIEWING")
    with hub.fault("offline", lamp):
        hub.advance(100)
        stalled = sdk.job(job)
        assert (stalled.phase, stalled.active) == ("COMMISSIONED", False)
        assert sdk.status("hub_matter_profile", endpoint_id=stalled.endpoint_ids[0]) == 409
    assert sdk("hub_matter_refresh", job_id=job.id).phase == "INTERVIEWING"
    hub.settle()
    assert (sdk.job(job).phase, sdk.job(job).node_id) == ("READY", stalled.node_id)


def test_failures_have_their_number_and_the_hubs_words(hub, sdk):
    lamp = unbox(hub, "thread")
    code = parse(lamp.setup_code)
    wrong = sdk.start(manual(code._replace(passcode=code.passcode ^ 1)))
    hub.settle()
    failed = sdk.job(wrong)
    assert (failed.phase, failed.error, failed.active) == ("FAILED", 2, False)
    assert "took the code" in hub.uplink.jobs(str(wrong.id))[0]["detail"]

    absent = sdk.start(manual(code._replace(discriminator=code.discriminator ^ 0x800)))
    hub.advance(10)
    assert sdk.job(absent).phase == "WAITING_RADIO"
    hub.settle()
    assert (sdk.job(absent).phase, sdk.job(absent).error, fabrics(lamp)) == ("FAILED", 1, 0)
    assert sdk.status("hub_matter_removal_start", body=new_removal(absent.id)) == 409


@pytest.mark.parametrize(
    "changes",
    [
        {"credentials": {"setupCode": "34970112333"}},
        {"name": ""},
        {"name": "\x1b[2J"},
        {"roomId": str(UUID(int=1))},
    ],
)
def test_a_bad_job_is_refused_and_not_kept(hub, sdk, changes):
    before = len(sdk("hub_matter_jobs").items)
    response = sdk.detailed("hub_matter_start", body=new_job("34970112332", **changes))
    assert (response.status_code, b"3497011233" in response.content) == (400, False)
    assert len(sdk("hub_matter_jobs").items) == before


def test_a_reboot_leaves_the_outcome_unknown_until_a_refresh(hub, sdk):
    job = sdk.start(unbox(hub).setup_code)
    run_to(hub, job, "OPERATIONAL")
    hub.reboot()
    assert (sdk.job(job).phase, sdk.job(job).error) == ("UNKNOWN", 5)
    assert sdk("hub_matter_refresh", job_id=job.id).phase == "FAILED"


def test_a_restore_does_not_give_a_job_the_device_of_another(hub, sdk):
    first, second = unbox(hub), unbox(hub, name="Second")
    snapshot = hub.snapshot()
    undone = sdk.start(first.setup_code)
    hub.settle()
    hub.restore(snapshot)
    later = sdk.start(second.setup_code)
    hub.settle()
    assert sdk.job(undone).node_id == sdk.job(later).node_id
    assert (sdk.job(undone).phase, sdk.job(later).phase) == ("REMOVED", "READY")


def test_a_restore_into_another_home_takes_no_job_along(hub, hub_factory, cloud, sdk, sdk_for):
    job = sdk("hub_matter_device", endpoint_id=hub.device("Front door").id)
    removal = sdk.remove(job)
    hub.restore(hub_factory({"tenant": str(uuid4()), "devices": []}).snapshot())
    assert sdk.status("hub_matter_jobs") == 403
    theirs = sdk_for(cloud)
    assert theirs("hub_matter_jobs").items == []
    assert theirs.status("hub_matter_removal_get", job_id=removal.id) == 404


def test_a_reboot_between_a_cancel_and_its_cleanup_has_its_number(hub, sdk):
    lamp = unbox(hub)
    job = sdk.start(lamp.setup_code)
    run_to(hub, job, "INTERVIEWING")
    sdk("hub_matter_cancel", job_id=job.id)
    hub.reboot()
    hub.settle()
    assert (sdk.job(job).phase, sdk.job(job).error, fabrics(lamp)) == ("CLEANUP_STUCK", 5, 1)
    sdk("hub_matter_cancel", job_id=job.id)
    hub.settle()
    assert (sdk.job(job).phase, fabrics(lamp)) == ("CANCELLED", 0)


def test_a_removal_that_the_device_never_hears_keeps_it(hub, sdk):
    door = hub.device("Front door")
    job = sdk("hub_matter_device", endpoint_id=door.id)
    assert (job.phase, job.network, job.name) == ("READY", "thread", "Front door")
    with hub.fault("offline", door):
        removal = sdk.remove(job)
        hub.settle()
    removal = sdk("hub_matter_removal_get", job_id=removal.id)
    assert (removal.phase, removal.error, fabrics(door)) == ("REJECTED", 6, 1)
    second = sdk.remove(job)
    hub.settle()
    latest = sdk("hub_matter_removal_latest", acquisition_job_id=job.id).job
    assert (latest.id, latest.phase, fabrics(door)) == (second.id, "CLEANED", 0)


def test_eight_jobs_run_at_once_also_while_the_cloud_is_offline(hub, sdk):
    codes = [unbox(hub, name=f"Lamp {number}").setup_code for number in range(9)]
    jobs = [sdk.start(code) for code in codes[:8]]
    assert sdk.status("hub_matter_start", body=new_job(codes[8])) == 409
    with hub.fault("cloud-offline"):
        hub.settle()
    assert {sdk.job(job).phase for job in jobs} == {"READY"}


@pytest.mark.hub({"version": 1, "devices": []})
def test_a_bootstrap_makes_the_fabric_once(hub, sdk):
    assert not sdk("hub_matter_hubs").items[0].status.ready
    made = sdk("hub_matter_bootstrap")
    hub.reboot()
    assert made.status.ready
    assert sdk("hub_matter_bootstrap").fabric_id == made.fabric_id
    with hub.fault("power-cut"):
        assert sdk("hub_matter_hubs").items[0].status is None
        assert sdk.status("hub_matter_start", body=new_job("34970112332")) == 503


def test_only_a_matter_device_can_be_unboxed(hub):
    with pytest.raises(HubError, match="via wifi or thread"):
        unbox(hub, "zigbee")
