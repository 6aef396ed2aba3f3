"""`hubctl run --advertise` and `hubctl discover`.

The test runs this file as a script in a new network namespace, which no packet can leave.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hubemu.lan.mdns import own_addresses
from tests.interop import peers
from tests.interop.test_lan_mdns import bring_up, ip
from tests.tools.support import HUBCTL, finish, start

pytestmark = pytest.mark.interop

ADDRESS = "10.1.0.1"


def test_discover_finds_an_advertised_hub():
    for tool in ("unshare", "ip"):
        peers.require(Path(shutil.which(tool) or f"/usr/bin/{tool}"))
    command = ["unshare", "-Urn", sys.executable, "-m", "tests.interop.test_adapter_discovery"]
    seen = json.loads(subprocess.check_output(command, cwd=peers.ROOT, timeout=100))
    (hub,) = json.loads(seen["json"])
    assert (hub["host"], hub["port"], hub["encrypted"]) == (ADDRESS, seen["port"], True)
    assert seen["table"].splitlines()[1].split()[:3] == [hub["name"], ADDRESS, str(hub["port"])]
    assert seen["after it stopped"].startswith("Nothing answered")


def discover(*options):
    return subprocess.check_output([*HUBCTL, "discover", *options], text=True)


if __name__ == "__main__":
    assert own_addresses() == [], "this must run in a fresh network namespace"
    ip("link set dev lo up")
    ip("link add name lan type veth peer name far")
    ip("link set dev far up")
    bring_up({"lan": ADDRESS})
    options = "--temp", "--port", 0, "--json", "--exit-with-stdin", "--advertise", ADDRESS
    with start("run", *options) as hub:
        seen = json.loads(hub.stdout.readline())
        seen |= {"json": discover("--json"), "table": discover("--interface", ADDRESS)}
        assert finish(hub).status == 0
    print(json.dumps(seen | {"after it stopped": discover("--seconds", "1")}))
