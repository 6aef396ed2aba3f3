"""Each fault on each link: its symptom while it lasts, and a hub that mends itself afterwards."""

import time

import pytest

from hubemu import HubError, ToolError
from hubemu.faults import FAULTS
from hubemu.lan.backend import NoReply
from hubemu_tools.lan_client import LanClient, NoFreeSlot, WrongKey
from tests.emulator.faults.support import assert_belief_is_truth, frozen, heaps, on_every_link
from tests.support import act, action, belief, fields, freshness, refusal, request, truth

pytestmark = frozen

# The times that docs/faults.md gives.
RECOVERY = 20
RECOVERY_FROM_SILENT_LOSS = 300
SILENT_LOSSES = {"packet-loss", "uart-noise", "second-reader"}
EFFECT_LIFE = 31


class Trial:
    def __init__(self, hub, via):
        self.hub, self.via = hub, via
        self.lamp, self.lock, self.cover, self.climate = (
            hub.device(f"{via} {kind}") for kind in ("light", "lock", "cover", "climate")
        )
        self.key, self.epoch = hub.key, hub.new_effect()["epoch"]
        self.level = 0
        self.fault = None

    def dim(self):
        """Each time to a higher level, so that a command that ran twice shows."""
        self.level += 1
        act(self.hub, self.lamp, "light.brightness", self.level)

    def dimming_works(self):
        self.dim()
        self.hub.advance(10)
        return self.lamp.state["light"]["brightness"] == self.level

    def seconds_for_a_reply(self):
        with LanClient(self.hub.host, self.hub.port, self.hub.key) as client:
            start = time.monotonic()
            client.exchange(request("ping"))
            return time.monotonic() - start


def no_reply_but_done(trial):
    with pytest.raises(NoReply):
        trial.dim()
    trial.hub.settle()
    assert len(trial.lamp.commands) == 1


def no_reply_and_not_done(trial):
    with pytest.raises(NoReply):
        trial.dim()
    trial.hub.settle()
    assert trial.lamp.commands == []


def late_replies(trial):
    assert trial.seconds_for_a_reply() >= 0.02
    assert trial.dimming_works()


def no_slot(trial):
    with pytest.raises(NoFreeSlot):
        trial.seconds_for_a_reply()


def old_key_refused(trial):
    with pytest.raises(WrongKey):
        LanClient(trial.hub.host, trial.hub.port, trial.key)


def hub_is_off(trial):
    with pytest.raises(HubError, match="no power"):
        trial.dim()


def hub_has_restarted(trial):
    assert trial.hub.new_effect()["epoch"] != trial.epoch
    assert freshness(trial.hub, trial.lamp) == {"unknown"}


def refused(code):
    def symptom(trial):
        assert refusal(trial.dim).code == code

    return symptom


def out_of_reach(*vias):
    def symptom(trial):
        assert trial.dimming_works() is (trial.via not in vias)

    return symptom


def some_damage(trial):
    for _ in range(10):
        trial.dimming_works()
        trial.hub.advance(30)
    assert trial.fault.hits > 0


def damage_is_mended(trial):
    assert all(trial.dimming_works() for _ in range(10))
    assert trial.fault.hits > 0 or trial.via == "wifi"


def lost_at_a_reset(trial):
    assert trial.dimming_works()
    trial.hub.fault("radio-reset")
    assert trial.dimming_works() is (trial.via == "wifi")
    assert trial.fault.hits > 0


def back_after_a_reset(trial):
    trial.hub.fault("radio-reset")
    trial.hub.settle()
    assert trial.dimming_works()
    assert trial.fault.hits > 0


def done_without_a_result(trial):
    assert trial.dimming_works()
    assert (trial.fault.hits > 0) is (trial.via == "zigbee")


def radio_came_back(trial):
    trial.hub.advance(0.01)
    assert not trial.hub.thread.attached
    trial.hub.settle()
    assert trial.hub.thread.attached


def late_command(trial):
    trial.dim()
    trial.hub.advance(1.4)
    assert trial.lamp.commands == []
    trial.hub.settle()
    assert belief(trial.hub, trial.lamp)["light.brightness"] == trial.level


def bolt_stays(trial):
    act(trial.hub, trial.lock, "lock.locked", False)
    trial.hub.settle()
    assert len(trial.lock.commands) == trial.fault.hits == 1
    assert (
        trial.lock.state["lock"]["locked"] is belief(trial.hub, trial.lock)["lock.locked"] is True
    )


def acknowledged_in_vain(trial):
    call = action(trial.hub, trial.lamp, "light.power", True)
    trial.hub.call("alyt.action", **call)
    trial.hub.settle()
    assert refusal(trial.hub.call, "alyt.action", **call).details["outcome"] == "acknowledged"
    assert (trial.lamp.commands, truth(trial.lamp)["light.power"]) == ([], False)
    assert belief(trial.hub, trial.lamp) == truth(trial.lamp)


def comes_and_goes(trial):
    for _ in range(2):
        assert not trial.dimming_works()
        trial.hub.advance(25)
        assert trial.dimming_works()
        trial.hub.advance(15)


def battery_is_low(trial):
    trial.hub.settle()
    assert belief(trial.hub, trial.climate)["battery.level"] == 5
    assert belief(trial.hub, trial.climate) == truth(trial.climate)


def nothing_measured(trial):
    trial.hub.settle()
    assert freshness(trial.hub, trial.climate) == {"unknown"}
    assert truth(trial.climate)["sensor.temperature.value"] == 21


def many_reports(trial):
    sent = []
    trial.climate.link.trace = lambda direction, data: sent.append(direction == "to-hub")
    trial.hub.advance(2.99)
    assert trial.fault.hits == 60
    assert sum(sent) >= 55
    assert min(row["ageMs"] for row in fields(trial.hub, trial.climate).values()) < 100
    trial.hub.settle()


def speaks_up(trial):
    heard = []
    trial.lamp.link.trace = lambda direction, data: heard.append(direction)
    trial.hub.settle()
    assert "to-hub" in heard


def only_the_cloud_fails(trial):
    assert trial.hub.uplink.is_cut_off()
    assert trial.dimming_works()


# The symptom, the device and the options.
CASES = {
    "reply-lost": (no_reply_but_done, None, {}),
    "request-lost": (no_reply_and_not_done, None, {}),
    "disconnect": (no_reply_but_done, None, {}),
    "latency": (late_replies, None, {"delay": 0.02}),
    "fragmented": (late_replies, None, {"pause": 0.004}),
    "slots-full": (no_slot, None, {}),
    "power-cut": (hub_is_off, None, {}),
    "watchdog": (hub_has_restarted, None, {"every": 45}),
    "heap-pressure": (refused("busy"), None, {}),
    "heap-fragmented": (refused("busy"), None, {}),
    "rehomed": (refused("wrong_home"), None, {}),
    "key-rotated": (old_key_refused, None, {}),
    "cloud-offline": (only_the_cloud_fails, None, {}),
    "uart-noise": (some_damage, None, {}),
    "uart-cut": (out_of_reach("zigbee", "thread"), None, {}),
    "second-reader": (some_damage, None, {}),
    "ack-lost": (damage_is_mended, None, {}),
    "bad-crc": (damage_is_mended, None, {}),
    "radio-busy": (out_of_reach("zigbee", "thread"), None, {}),
    "system-silent": (lost_at_a_reset, None, {}),
    "reset-unannounced": (lost_at_a_reset, None, {}),
    "boot-noise": (back_after_a_reset, None, {}),
    "no-application": (out_of_reach("zigbee", "thread"), None, {}),
    "result-lost": (done_without_a_result, None, {}),
    "radio-reset": (radio_came_back, None, {"every": 45}),
    "radio-hang": (out_of_reach("zigbee", "thread"), None, {}),
    "thread-detached": (out_of_reach("thread"), None, {}),
    "packet-loss": (some_damage, "lamp", {}),
    "offline": (out_of_reach("zigbee", "wifi", "thread"), "lamp", {}),
    "slow": (late_command, "lamp", {}),
    "jammed": (bolt_stays, "lock", {}),
    "ignores-commands": (acknowledged_in_vain, "lamp", {}),
    "flapping": (comes_and_goes, "lamp", {}),
    "low-battery": (battery_is_low, "climate", {}),
    "sensor-error": (nothing_measured, "climate", {}),
    "burst": (many_reports, "climate", {}),
    "device-reboot": (speaks_up, "lamp", {"every": 45}),
}


@on_every_link
@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.one_in(3)
def test_the_hub_recovers_by_itself(hub, name, via):
    symptom, device, options = CASES[name]
    trial, baseline = Trial(hub, via), heaps(hub)

    with hub.fault(name, device and getattr(trial, device), **options) as trial.fault:
        symptom(trial)
        hub.advance(5)
        trial.lamp.set("light", power=True)
        trial.cover.set("cover", position=40)
        trial.climate.set("sensor.humidity", value=60)
        hub.advance(25)
        try:
            trial.dim()
        except (NoReply, ToolError):
            pass
        except HubError:
            assert name == "power-cut"
        hub.advance(0.004)

    hub.advance(RECOVERY_FROM_SILENT_LOSS if name in SILENT_LOSSES else RECOVERY)
    assert_belief_is_truth(hub)
    assert trial.dimming_works()
    levels = [command.value for command in trial.lamp.commands]
    assert levels == sorted(set(levels))
    hub.advance(2 * EFFECT_LIFE)
    hub.settle()
    assert (heaps(hub), hub.key, hub.faults) == (baseline, trial.key, [])
