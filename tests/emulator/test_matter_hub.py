"""Matter through `Hub`: keys, restarts and bad links."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub, HubError
from tests.support import act, belief, freshness, outcome, truth

HOME = {"devices": [{"name": via, "kind": "light", "via": via} for via in ("wifi", "thread")]}


def first_datagram(hub):
    seen = []
    lamp = hub.device("wifi")
    lamp.link.trace = lambda direction, data: seen.append(data)
    hub.reboot()
    hub.settle()
    assert freshness(hub, lamp) == {"known"}
    return seen[0]


def test_only_a_hub_that_stores_nothing_takes_its_keys_from_the_seed(hub_factory, tmp_path):
    def secrets(**options):
        hub = hub_factory(HOME, seed=1, clock="frozen", **options)
        return [hub.matter.root, hub.device("wifi").setup_code, first_datagram(hub)]

    assert secrets() == secrets()
    everything = secrets() + secrets(state=tmp_path / "a") + secrets(state=tmp_path / "b")
    assert len(set(everything)) == len(everything)


def test_the_fabric_and_its_devices_outlast_a_run(tmp_path):
    def fabrics(hub):
        return [each.matter.get("OperationalCredentials", "Fabrics") for each in hub.devices]

    with Hub(HOME, state=tmp_path, clock="frozen") as hub:
        before = fabrics(hub), hub.matter.root
        hub.device("thread").set("light", brightness=7)
    with Hub(state=tmp_path, clock="frozen") as hub:
        assert (fabrics(hub), hub.matter.root) == before
        assert belief(hub, hub.device("thread"))["light.brightness"] == 7
        hub.matter.remove("wifi")
        assert hub.call("alyt.enumerate")["total"] == 1
    with Hub(state=tmp_path, clock="frozen") as hub:
        assert freshness(hub, hub.device("wifi")) == {"known"}


def test_an_unknown_interface_is_refused():
    with pytest.raises(HubError, match="no-such-interface"):
        Hub(HOME, matter_interface="no-such-interface")
    with pytest.raises(HubError, match="real time"):
        Hub(HOME, matter_interface="no-such-interface", clock="frozen")


@given(st.sampled_from(["wifi", "thread"]), st.integers(0, 2**32))
def test_no_command_runs_twice_on_a_bad_link(via, seed):
    with Hub(HOME, seed=seed, clock="frozen") as hub:
        lamp, outcomes = hub.device(via), {}
        trouble = hub.fault("packet-loss", lamp, share=0.2, repeat=0.2, reorder=0.2)
        for level in range(1, 16):
            effect = hub.new_effect()
            act(hub, lamp, "light.brightness", level, effect)
            hub.advance(25)
            outcomes[level] = outcome(hub, lamp, effect)
        trouble.end()
        hub.advance(300)
        carried_out = [each.value for each in lamp.commands]
        assert carried_out == sorted(set(carried_out))
        for level, result in outcomes.items():
            if result in ("acknowledged", "dropped"):
                assert (level in carried_out) is (result == "acknowledged")
        assert (belief(hub, lamp), freshness(hub, lamp)) == (truth(lamp), {"known"})


def test_a_test_can_change_what_a_device_says_of_itself(tmp_path):
    staged = {"SoftwareVersion": 7, "NodeLabel": "Reading lamp", "VendorName": "Acme"}
    with Hub(HOME, state=tmp_path, clock="frozen") as hub:
        for name, value in staged.items():
            hub.device("wifi").matter.set("BasicInformation", name, value)
    with Hub(state=tmp_path, clock="frozen") as hub:
        lamp = hub.device("wifi").matter
        assert {name: lamp.get("BasicInformation", name) for name in staged} == staged
