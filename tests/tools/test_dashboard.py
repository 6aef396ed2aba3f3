"""The dashboard's server side: its files, signing in, the command, and what it is told."""

import hmac
import http.client
import json
import re
import socket
import webbrowser
from contextlib import closing

import pytest

from hubemu.state_folder import StateFolder
from hubemu_tools.control.client import Control, HubGone
from hubemu_tools.control.embedded import serving_embedded
from hubemu_tools.control.operations import perform
from hubemu_tools.control.server import serving
from hubemu_tools.dashboard import page, sign_in
from hubemu_tools.lan_client import LanClient
from tests.support import write
from tests.tools.support import tool_call

LAMP, DOOR = "Kitchen lamp", "Front door"


@pytest.fixture
def hub(stored_hub):
    return stored_hub(clock="frozen")


def fetch(access, method, path, body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", access.port, 30)) as connection:
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers


def redeem(access, link):
    return fetch(access, "POST", "/dashboard/sign-in", {"code": link.partition("#code=")[2]})


def new_secret(access):
    _, body, _ = redeem(access, Control(access)("dashboard/code")["link"])
    return bytes.fromhex(json.loads(body)["secret"])


def pass_for(access, secret):
    run = json.loads(fetch(access, "GET", "/dashboard/run")[1])["run"]
    return "Bearer " + hmac.new(secret, f"{access.port}:{run}".encode(), "sha256").hexdigest()


def status_of(access, path, authorization, **headers):
    return fetch(access, "POST", path, Authorization=authorization, **headers)[0]


def test_every_file_is_served_under_the_policy_and_no_other(control):
    files = [each for each in page.STATIC.rglob("*") if each.is_file()]
    for file in files:
        path = page.PATH + file.relative_to(page.STATIC).as_posix()
        status, body, headers = fetch(control, "GET", path)
        assert (status, body) == (200, file.read_bytes())
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert not re.search(rb"innerHTML|https?://(?!www.w3.org/2000/svg)", body), file
    assert fetch(control, "GET", "/")[2]["Location"] == page.PATH
    assert fetch(control, "GET", "/dashboard/../page.py")[0] == 401
    assert fetch(control, "GET", page.PATH, Host="rebound.example")[0] == 403


def test_a_link_signs_in_once_and_not_for_ever(control, monkeypatch):
    assert status_of(control, "/dashboard/code", "") == 401
    link = Control(control)("dashboard/code")["link"]
    assert control.token not in link
    assert [redeem(control, each)[0] for each in ("#code=é", link, link)] == [401, 200, 401]
    monkeypatch.setattr(sign_in, "CODE_SECONDS", 0)
    assert redeem(control, Control(control)("dashboard/code")["link"])[0] == 401


def test_a_second_use_of_a_link_takes_back_what_the_first_bought(hub, tmp_path):
    state = tmp_path / "state"
    with serving(hub, state) as access:
        link = Control(access)("dashboard/code")["link"]
        taken = bytes.fromhex(json.loads(redeem(access, link)[1])["secret"])
        assert status_of(access, "/clock/now", pass_for(access, taken)) == 200
        assert b"every browser is now signed out" in redeem(access, link)[1]
        assert status_of(access, "/clock/now", pass_for(access, taken)) == 401
        assert StateFolder(state).dashboard_access().secret != taken
        own = new_secret(access)
        assert redeem(access, link)[0] == 401  # A third use signs nobody out.
    with serving(hub, state) as later:
        statuses = [status_of(later, "/clock/now", pass_for(later, each)) for each in (taken, own)]
    assert statuses == [401, 200]


def test_the_page_has_its_own_origin_and_no_keys(control):
    authorization = pass_for(control, new_secret(control))
    assert status_of(control, "/clock/now", authorization, Origin=control.url) == 200
    for origin in (f"http://127.0.0.1:{control.port + 1}", "http://127.0.0.1", "null"):
        assert status_of(control, "/clock/now", authorization, Origin=origin) == 403
    for path in ("/snapshot/save", "/matter/share", "/dashboard/code"):
        assert status_of(control, path, authorization) == 403


def test_the_secret_outlasts_a_run_and_the_pass_does_not(hub, tmp_path):
    state = tmp_path / "state"
    with serving(hub, state) as first:
        secret = new_secret(first)
        old_pass = pass_for(first, secret)
    assert (state / "dashboard.json").stat().st_mode & 0o077 == 0
    with serving(hub, state) as second:
        assert second.port == first.port
        assert status_of(second, "/clock/now", old_pass) == 401
        assert status_of(second, "/clock/now", pass_for(second, secret)) == 200
    with socket.create_server(("127.0.0.1", first.port)), serving(hub, state) as moved:
        assert status_of(moved, "/clock/now", pass_for(moved, secret)) == 401
    (state / "dashboard.json").write_text("{")
    with serving(hub, state) as mended:
        assert new_secret(mended) == StateFolder(state).dashboard_access().secret


def test_a_command_takes_the_next_run_on_its_port_for_the_end_of_its_own(hub, tmp_path):
    with serving(hub, tmp_path / "state") as first:
        new_secret(first)
    with serving(hub, tmp_path / "state") as second, pytest.raises(HubGone):
        assert second.port == first.port
        Control(first)("clock/now")


def test_the_command_opens_a_browser_or_prints_the_link(control, hubctl, monkeypatch, tmp_path):
    opened = []
    monkeypatch.setattr(webbrowser, "open", lambda link: opened.append(link) or True)
    monkeypatch.setenv("DISPLAY", ":0")
    assert hubctl("dashboard").out.startswith(f"Opened {control.url}/dashboard/ in your browser.")
    printed = hubctl("dashboard", "--no-browser").out
    assert f"-L {control.port}:127.0.0.1:{control.port}" in printed
    forwarding = tmp_path / "state/sign-in.html"
    assert opened == [forwarding.as_uri()] and forwarding.stat().st_mode & 0o777 == 0o600
    for text in (forwarding.read_text(), printed):
        assert redeem(control, re.search(r'http://[^\s"]+', text)[0])[0] == 200


def test_the_command_finds_embedded_hubs(hub_factory, hubctl, tmp_path):
    state = tmp_path / "state"
    assert "No hub is running" in hubctl("dashboard").complaint()
    with serving_embedded(hub_factory(), state), serving_embedded(hub_factory(), state):
        first = hubctl("dashboard", "--json")
        second = hubctl("dashboard", "--json", "--state", first.err.split()[-1])
        assert first.json()["port"] != second.json()["port"]
    assert not state.exists()


class Follower:
    def __init__(self, hub):
        self.hub, self.cursor, self.devices = hub, "", {}

    def news(self):
        """Checks that the changes add up to what a newcomer is told, and to `world/compare`."""
        changes = perform(self.hub, "hub/changes", {"since": self.cursor})
        self.cursor = changes["cursor"]
        self.devices |= {each["id"]: each for each in changes["devices"]}
        for device_id in changes["removed"]:
            del self.devices[device_id]
        everything = perform(self.hub, "hub/changes", {"since": "another.1"})
        assert everything["complete"]
        assert self.devices == {each["id"]: each for each in everything["devices"]}
        told = lambda fields: [(f["key"], f["belief"], f["freshness"]) for f in fields]  # noqa: E731
        for device in perform(self.hub, "world/compare", {})["devices"]:
            assert told(self.devices[device["id"]]["fields"]) == told(device["fields"])
        return [each["name"] for each in changes["devices"]]


def test_changes_add_up_whatever_happens(hub_factory):
    hub = hub_factory(clock="frozen")
    follower, snapshot = Follower(hub), hub.snapshot()
    assert len(follower.news()) == len(hub.devices)
    assert follower.news() == []
    hub.device(LAMP).set("light", power=True)
    assert follower.news() == [LAMP]  # The truth.
    hub.settle()
    assert follower.news() == [LAMP]  # The belief.
    hub.move_device(LAMP, "Attic")
    assert follower.news() == [LAMP]
    hub.remove_device(DOOR)
    follower.news()
    hub.restore(snapshot)
    assert set(follower.news()) == {LAMP, DOOR}
    for name in ("rehomed", "heap-pressure", "power-cut", "uart-cut", "watchdog"):
        with hub.fault(name):
            hub.advance(700)
            follower.news()
        follower.news()
        hub.advance(30)
        follower.news()


def test_a_device_that_only_the_hub_has_comes_without_truth(hub_factory):
    hub = hub_factory(clock="frozen")
    hub.matter.remove(DOOR)
    hub.matter.pair(hub.device(DOOR).setup_code, name="Gate")
    hub.settle()
    devices = {each["name"]: each for each in perform(hub, "hub/changes", {})["devices"]}
    bolt = devices["Gate"]["fields"][0]
    assert (devices["Gate"]["kind"], bolt["setting"], bolt["belief"]) == (None, None, True)
    assert not devices[DOOR]["listed"]


def test_clients_and_new_console_lines(hub):
    with LanClient(hub.host, hub.port, hub.key) as client:
        client.exchange(tool_call("alyt.memory", {}))
        [told] = perform(hub, "hub/clients", {})["clients"]
    assert (told["name"], told["calls"], told["followsStates"]) == ("hubemu", 1, False)
    lines, cursor = hub.console.after(0)
    assert (lines, hub.console.after(cursor)) == (hub.console.lines, ([], cursor))
    hub.reboot()
    assert lines + hub.console.after(cursor)[0] == hub.console.lines


def decoded(hub, **wanted):
    entries = hub.trace.entries(decode=True, **wanted)
    return [each.details["decoded"] for each in entries if "decoded" in each.details]


def test_frames_are_decoded_and_secrets_are_not(hub):
    hub.call(
        "alyt.action",
        deviceId=hub.device(LAMP).id,
        write=write("light.brightness", 50),
        **hub.new_effect(),
    )
    hub.settle()
    command, *_, report = decoded(hub, layer="zigbee")
    assert (command["command"], command["payload"]) == ("Move to level with on/off", "7f 00 00")
    assert report["attribute 0x0000"] == "127"

    pin = b"493817"
    unlock = {"cluster": 0x101, "element": 1, "timedMs": 5000, "tlv": f"15300006{pin.hex()}18"}
    door = hub.device(DOOR).id
    hub.call("alyt.matter", operation="invoke", deviceId=door, **unlock, **hub.new_effect())
    hub.settle()
    [invoke] = [each for each in decoded(hub, layer="matter") if "command" in each]
    assert (invoke["command"], invoke["PinCode"]) == ("DoorLock.UnlockDoor", "(hidden)")

    hub.add_device(name="Gate", kind="lock", via="thread")
    hub.add_device(name="Shed", kind="lock", via="zigbee")
    with hub.fault("uart-noise"), hub.fault("radio-reset", every=3):
        hub.advance(20)
    frames = decoded(hub)
    assert any(each.get("IpkValue") == "(hidden)" for each in frames)
    assert not re.search(rf"[0-9a-f]{{16}}|{pin.decode()}|{pin.hex(' ')}", json.dumps(frames))
