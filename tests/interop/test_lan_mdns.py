"""mDNS between two network namespaces, so that no packet reaches a real network.

The test runs this file as a script in a new namespace, the hub's. That starts it again in a
second one, the observer's, and joins the two by two veth pairs.
"""

import asyncio
import json
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from hubemu.errors import HubError
from hubemu.lan.mdns import SERVICE_TYPE, Advertisement, own_addresses
from hubemu_tools.discovery import discover
from tests.emulator.lan.support import FakeBackend, wait_until
from tests.interop import peers
from tests.tools.support import finish, start

pytestmark = pytest.mark.interop

HUB = {"lan": "10.1.0.1", "other": "10.2.0.1"}
OBSERVER = {"lan": "10.1.0.2", "other": "10.2.0.2"}
SCRIPT = [sys.executable, "-m", "tests.interop.test_lan_mdns"]
BROWSE_SECONDS = 1.5
FLEET_SIZE = 3


@pytest.fixture(scope="module")
def seen():
    for tool in ("unshare", "ip"):
        peers.require(Path(shutil.which(tool) or f"/usr/bin/{tool}"))
    command = ["unshare", "-Urn", *SCRIPT, "hub"]
    return json.loads(subprocess.check_output(command, cwd=peers.ROOT, timeout=100))


def test_zeroconf_reads_the_record(seen):
    assert seen["record"] == {
        "server": "test-hub.local.",
        "addresses": [HUB["lan"]],
        "port": 6053,
        "text": {
            "version": "2026.10.0",
            "config_hash": "00000000",
            "mac": "02a1b2c3d4e5",
            "platform": "ESP32",
            "board": "test-board",
            "network": "wifi",
            "friendly_name": "Test hub",
            "project_name": "hubemu.test",
            "project_version": "1.2",
            "api_encryption": "Noise_NNpsk0_25519_ChaChaPoly_SHA256",
        },
    }


def test_discover(seen):
    assert seen["discovered"] == [
        {
            "name": "test-hub",
            "host": HUB["lan"],
            "port": 6053,
            "mac": "02a1b2c3d4e5",
            "friendly_name": "Test hub",
            "project": "hubemu.test",
            "encrypted": True,
        }
    ]


def test_the_record_stays_on_its_own_interface(seen):
    assert seen["on the other link"] == []


def test_a_loopback_hub_is_found_only_on_its_machine(seen):
    assert [hub["host"] for hub in seen["loopback, here"]] == ["127.3.4.5"]
    assert seen["loopback, elsewhere"] == []


def test_the_wildcard_address_stands_for_all_but_loopback(seen):
    assert sorted(seen["wildcard"]["addresses"]) == sorted(HUB.values())


def test_close_withdraws_the_record_and_ends_the_thread(seen):
    assert seen["browser"] == ["Added", "Removed"]
    assert seen["threads"] == 1


def test_each_hub_of_a_fleet_is_announced_until_it_stops(seen):
    def places(hubs):
        return sorted((hub["name"], hub["host"], hub["port"]) for hub in hubs)

    assert len(seen["fleet"]) == FLEET_SIZE
    assert places(seen["fleet, discovered"]) == places(seen["fleet"])
    assert seen["fleet, exit"] == [0, "", ""]
    assert seen["fleet, browser"] == ["Added"] * FLEET_SIZE + ["Removed"] * FLEET_SIZE


def test_failures(seen):
    assert "only loopback" in seen["no network"]
    assert "10.9.9.9 is not one" in seen["foreign address"]
    assert "cannot advertise" in seen["long name"]


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


def bring_up(addresses):
    for link, address in addresses.items():
        ip(f"address add {address}/24 dev {link}")
        ip(f"link set dev {link} up")


def refusal(address, info):
    with pytest.raises(HubError) as caught:
        Advertisement(address, 6053, info)
    return str(caught.value)


async def play_hub():
    """A coroutine, since an advertisement must work on a thread that has a running loop."""
    info = FakeBackend().info
    seen = {"no network": refusal("0.0.0.0", info), "foreign address": refusal("10.9.9.9", info)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["unshare", "-n", *SCRIPT, "observer"], **pipes) as observer:

        def ask(question):
            print(question, file=observer.stdin, flush=True)
            return json.loads(observer.stdout.readline())

        ask("started")
        for link in HUB:
            ip(f"link add name {link} type veth peer name {link} netns {observer.pid}")
        bring_up(HUB)
        ask("bring up")
        seen["long name"] = refusal(HUB["lan"], {**info, "name": "x" * 64})

        # Another program's subscription makes the kernel take in the other link's queries.
        with socket.socket(type=socket.SOCK_DGRAM) as bystander:
            group = socket.inet_aton("224.0.0.251") + socket.inet_aton(HUB["other"])
            bystander.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, group)
            with closing(Advertisement(HUB["lan"], 6053, info)):
                seen["on the other link"] = ask("discover other")
                seen["record"] = ask("record")
                seen["discovered"] = ask("discover")
                ask("start browser")
            seen["browser"] = ask("stop browser")
            with closing(Advertisement("127.3.4.5", 6053, info)):
                seen["loopback, elsewhere"] = ask("discover")
                seen["loopback, here"] = discover(BROWSE_SECONDS)
        with closing(Advertisement("0.0.0.0", 6053, info)):
            seen["wildcard"] = ask("record")
        options = "--temp", "--port", 0, "--json", "--exit-with-stdin"
        with start("run", "--hubs", FLEET_SIZE, "--host", HUB["lan"], *options) as fleet:
            seen["fleet"] = json.loads(fleet.stdout.readline())["hubs"]
            ask("start fleet browser")
            seen["fleet, discovered"] = ask("discover")
            seen["fleet, exit"] = finish(fleet)
        seen["fleet, browser"] = ask("stop browser")
    print(json.dumps({**seen, "threads": threading.active_count()}))


def play_observer():
    from zeroconf import ServiceBrowser, Zeroconf

    changes = []
    browsing = ExitStack()

    def record():
        with Zeroconf([OBSERVER["lan"]]) as zeroconf:
            found = zeroconf.get_service_info(SERVICE_TYPE, f"test-hub.{SERVICE_TYPE}", 10000)
        return {
            "server": found.server,
            "addresses": found.parsed_addresses(),
            "port": found.port,
            "text": found.decoded_properties,
        }

    def start_browser(hubs=1):
        changes.clear()
        zeroconf = browsing.enter_context(Zeroconf([OBSERVER["lan"]]))
        handlers = [lambda state_change, **_: changes.append(state_change.name)]
        browsing.enter_context(ServiceBrowser(zeroconf, SERVICE_TYPE, handlers))
        wait_until(lambda: changes.count("Added") >= hubs)

    def stop_browser():
        with browsing:
            wait_until(lambda: changes.count("Removed") >= changes.count("Added"))
        return [change for change in changes if change != "Updated"]

    answers = {
        "started": lambda: None,
        "bring up": lambda: bring_up(OBSERVER),
        "record": record,
        "discover": lambda: discover(BROWSE_SECONDS),
        "discover other": lambda: discover(BROWSE_SECONDS, OBSERVER["other"]),
        "start browser": start_browser,
        "start fleet browser": lambda: start_browser(FLEET_SIZE),
        "stop browser": stop_browser,
    }
    for question in sys.stdin:
        print(json.dumps(answers[question.strip()]()), flush=True)


if __name__ == "__main__":
    assert own_addresses() == [], "this must run in a fresh network namespace"
    ip("link set dev lo up")
    if sys.argv[1] == "hub":
        asyncio.run(play_hub())
    else:
        play_observer()
