"""What holds after any sequence of actions, faults, reboots and time. See also `make soak`."""

import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import hubemu_firmware
from hubemu.faults import FAULTS
from tests.emulator.history.chance import run_history
from tests.emulator.history.rules import WEIGHTS, History

# Hypothesis takes each entry as often, and shrinks towards the first.
RULES = [each for each, weight in WEIGHTS.items() for _ in range(1 + weight // 15)]
EXAMPLES = settings().max_examples
HISTORIES = 4 if EXAMPLES < 100 else max(30, EXAMPLES // 10)
QUICK = settings(max_examples=HISTORIES, stateful_step_count=100)


class Histories(RuleBasedStateMachine):
    history = None

    def __init__(self, firmware=None):
        super().__init__()
        self.firmware = firmware

    @initialize(data=st.data())
    def boot(self, data):
        self.history = History(lambda choices: data.draw(st.sampled_from(choices)), self.firmware)
        self.is_sound = True

    @rule(chosen=st.sampled_from(RULES))
    def step(self, chosen):
        self.is_sound = False
        self.history.step(chosen)
        self.is_sound = True

    def teardown(self):
        if self.history is not None:
            with self.history.hub:
                if self.is_sound:
                    self.history.finish()


def test_any_history():
    run_state_machine_as_test(Histories, settings=QUICK)


@pytest.mark.slow
def test_chance_reaches_every_fault_refusal_and_outcome():
    wanted = {f"fault {name}" for name in FAULTS} | {"carried out", "unproven", "dropped"}
    wanted |= {"busy", "wrong_home", "wrong_epoch", "effect_expired", "effect_replayed"}
    wanted |= {f"handle {state}" for state in ("pending", "active", "done", "failed", "cancelled")}
    tally = Counter()
    for seed in range(100):
        tally += run_history(seed)[1]
        if wanted <= tally.keys():
            break
    assert wanted - tally.keys() == set()


def test_the_long_mode_counts_its_steps_and_follows_its_seed():
    steps, tally = run_history(7)
    command = [sys.executable, "-m", "tests.emulator.history", "--seed", "7", "--steps", "1"]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    _, *counts, summary = printed.splitlines()
    assert summary.startswith(f"{steps:,} steps clean")
    assert [line.split(maxsplit=1)[::-1] for line in counts] == [
        [name, f"{count:,}"] for name, count in sorted(tally.items())
    ]


# The module, what is replaced by what, and the complaint.
BUGS = {
    "no replay check": ("effects", "if first_use is not None:", "if False:", "replay was admitted"),
    "a wrap-unsafe comparison": (
        "effects",
        "alive = now - made_ms <= _LIFE_MS",
        "alive = counter <= now % _WRAP_MS <= counter + _LIFE_MS",
        "live ID got effect_expired",
    ),
    "a command that is queued twice": (
        "control",
        "        self._board.log(",
        "        self._drivers[device.protocol].write(device, field, value, effect_id)\n"
        "        self._board.log(",
        "ran twice|Misreported",
    ),
    "a command that is queued before its ID is checked": (
        "effects",
        "        entry = self._reserve(epoch, effect_id)\n",
        "        done = act()\n"
        "        act = lambda: done\n"
        "        self.allows_sending = lambda effect_id: True\n"
        "        entry = self._reserve(epoch, effect_id)\n",
        "ran without admission",
    ),
    "admission taken for completion": (
        "control",
        "        self._board.log(",
        "        seen = self._drivers[device.protocol]._observations\n"
        "        [seen.report(each, value) for each in seen.of(device) if each.field is field]\n"
        "        self._board.log(",
        "never reported",
    ),
    "a handle's buffer that is never freed": (
        "matter_handles",
        "self._board.heap.free(handle.block)",
        "pass",
        "baseline",
    ),
}


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.one_in(6)
def test_a_planted_bug_is_caught(bug, tmp_path):
    module, sound, buggy, complaint = BUGS[bug]
    folder = shutil.copytree(Path(hubemu_firmware.__file__).parent, tmp_path / "firmware")
    source = (folder / f"{module}.py").read_text()
    assert source.count(sound) == 1
    (folder / f"{module}.py").write_text(source.replace(sound, buggy))

    until_caught = settings(
        QUICK, max_examples=500, phases=[Phase.generate], report_multiple_bugs=False
    )
    with pytest.raises(AssertionError, match=complaint):
        run_state_machine_as_test(lambda: Histories(folder), settings=until_caught)


def test_an_unused_id_from_before_its_epoch_is_as_good_as_new_when_its_time_comes():
    assert run_history(40243)[1]["admitted"]
