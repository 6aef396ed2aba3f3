"""Whatever is asked and whatever breaks, jobs end, and say what is true of the device."""

from contextlib import suppress
from uuid import uuid4

from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu import Hub, HubError

STEPS = ["start", "cancel", "refresh", "remove", "offline", "reboot", "power-cut", "restore"]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(STEPS), st.sampled_from([0, 0.02, 0.05, 1])), max_size=7))
def test_jobs_end_and_tell_the_truth(steps):
    with Hub({"version": 1, "devices": []}, seed=1, clock="frozen") as hub:
        lamp, uplink = hub.unbox_device(name="Lamp", kind="light", via="wifi"), hub.uplink
        snapshot, ids = hub.snapshot(), []
        actions = {
            "start": lambda: ids.append(
                uplink.start_job(str(uuid4()), lamp.setup_code, "wifi", "Lamp")["id"]
            ),
            "cancel": lambda: uplink.cancel_job(ids[-1]),
            "refresh": lambda: uplink.refresh_job(ids[-1]),
            "remove": lambda: uplink.start_removal(str(uuid4()), ids[-1]),
            "offline": lambda: hub.fault("offline", lamp, seconds=20),
            "reboot": hub.reboot,
            "power-cut": lambda: hub.fault("power-cut", seconds=0.5),
            "restore": lambda: hub.restore(snapshot),
        }
        for step, pause in [("start", 0.02), *steps]:
            with suppress(HubError):
                actions[step]()
            hub.advance(pause)
        hub.advance(400)

        jobs = uplink.jobs()
        assert {each["id"] for each in jobs} >= set(ids)
        assert not uplink.matter_status()["busy"]
        listed = [each["deviceId"] for each in hub.call("alyt.enumerate")["devices"]]
        assert sorted(each for job in jobs for each in job["endpointIds"]) == sorted(listed)
        for job in jobs:
            assert not job["active"]
            assert job["commissioned"] == (job["phase"] in ("READY", "CLEANUP_STUCK"))
            has_failed = job["phase"] in ("FAILED", "UNKNOWN", "CLEANUP_STUCK")
            assert (job["error"] is not None) == has_failed
