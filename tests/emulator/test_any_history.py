"""What holds after any sequence of actions, cuts, reboots and time."""

from contextlib import suppress

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from hubemu import Hub, ToolError
from tests.support import act, belief, fields, freshness, truth

KINDS = ("thermostat", "color-light", "plug", "lock", "climate")
HOME = {"devices": [{"name": kind, "kind": kind} for kind in KINDS]}
links = st.sampled_from(["uart", *KINDS])


class History(RuleBasedStateMachine):
    """Each action sets another setpoint, so the thermostat's commands tell which ones ran."""

    def __init__(self):
        super().__init__()
        self.hub = Hub(HOME, seed=0, clock="frozen", boot_ms=2**32 - 20_000, ledger_size=4)
        self.thermostat = self.hub.device("thermostat")
        self.free = self.free_memory()
        self.attempts = []
        self.admitted = []

    def free_memory(self):
        memory = self.hub.call("alyt.memory")
        return memory["internal"]["free"], memory["psram"]["free"]

    @rule()
    def prepare_an_action(self):
        self.attempts.append((5 + len(self.attempts) / 4, self.hub.new_effect()))

    @precondition(lambda self: self.attempts)
    @rule(back=st.integers(0, 2))
    def send_or_replay_it(self, back):
        setpoint, effect = self.attempts[max(0, len(self.attempts) - 1 - back)]
        with suppress(ToolError):
            act(self.hub, self.thermostat, "thermostat.setpoint", setpoint, effect)
            self.admitted.append(setpoint)

    @rule(level=st.integers(0, 100))
    def change_the_house(self, level):
        self.hub.device("color-light").set("light", color={"h": level, "s": level})
        self.hub.device("climate").set("sensor.humidity", value=level)
        self.hub.device("plug").set("energy", voltage=100 + level)
        self.thermostat.set("thermostat", mode=("heat", "cool")[level % 2])

    @rule(kind=st.sampled_from(KINDS))
    def refresh(self, kind):
        fields(self.hub, self.hub.device(kind), refresh=True)

    @rule(name=links, lost=st.sets(st.sampled_from(["from-hub", "to-hub"])))
    def damage_a_link(self, name, lost):
        link = self.hub.uart if name == "uart" else self.hub.device(name).link
        link.fault = lambda direction, data: None if direction in lost else data

    @rule(seconds=st.sampled_from([0.001, 0.005, 0.1, 6, 29, 700]))
    def advance(self, seconds):
        self.hub.advance(seconds)

    @rule(seconds=st.sampled_from([10, 8000, 2**32 / 1000]))
    def jump(self, seconds):
        self.hub.jump(seconds)

    @rule()
    def settle(self):
        self.hub.settle()

    @rule()
    def reboot(self):
        self.hub.reboot()

    @invariant()
    def only_admitted_actions_run_once_and_in_order(self):
        assert len(set(self.admitted)) == len(self.admitted)
        remaining = iter(self.admitted)
        assert all(command.value in remaining for command in self.thermostat.commands)

    def teardown(self):
        with self.hub as hub:
            for link in (hub.uart, *(device.link for device in hub.devices)):
                link.mend()
            hub.advance(3700)
            hub.settle()
            self.only_admitted_actions_run_once_and_in_order()
            for device in hub.devices:
                assert (belief(hub, device), freshness(hub, device)) == (truth(device), {"known"})
            assert self.free_memory() == self.free


TestHistory = History.TestCase
