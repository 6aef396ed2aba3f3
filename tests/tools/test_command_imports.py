import subprocess
import sys

import pytest


@pytest.mark.parametrize("command", ["world", "trace", "snapshot", "fault", "clock"])
def test_a_command_that_only_asks_a_hub_does_not_load_the_emulator(command):
    script = f"import sys, hubemu_tools.commands.{command}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"hubemu.house", "hubemu.esp32.loader", "rich"}.intersection(loaded)
