"""The Home Assistant guide's row for a container, between two network namespaces."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.interop import peers

pytestmark = pytest.mark.interop

# The PID namespace ends the hub and the container's process with the shell.
UNSHARE = ["unshare", "-Urn", "--pid", "--kill-child", "--mount-proc"]
SCRIPT = """
ip link set dev lo up
exec 3< <(unshare -n sh -c 'echo $$; exec sleep 600')
read container <&3
inside="nsenter --target=$container --net"
ip link add name docker0 type veth peer name eth0 netns $container
ip address add 172.17.0.1/16 dev docker0
ip link set dev docker0 up
$inside ip address add 172.17.0.2/16 dev eth0
$inside ip link set dev eth0 up

exec 4< <({run})
read ready <&4
eval "$(hubctl env)"
$inside python -m tests.home_assistant {host}
"""


def test_a_container_on_a_bridge_network_adds_the_hub(tmp_path):
    for tool in ("unshare", "nsenter", "ip"):
        peers.require(Path(shutil.which(tool) or f"/usr/bin/{tool}"))
    guide = (peers.ROOT / "docs/guides/home-assistant.md").read_text("utf-8")
    run, host = re.search(r"bridge network.*\| `(.+)` \| `(.+)` \|", guide).groups()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    names = subprocess.check_output(
        [*UNSHARE, "bash", "-ec", SCRIPT.format(run=run, host=host)],
        cwd=peers.ROOT,
        env=os.environ | {"PATH": path, "HUBEMU_STATE": str(tmp_path / "state")},
        text=True,
        timeout=100,
    )
    assert "Kitchen lamp" in names.splitlines()
