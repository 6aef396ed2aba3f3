"""A user's day, with its mistakes. Each part tells the witness the keys that it brought about."""

import base64
import json
import os
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import cbor2

from hubemu.esp32.flash import partitions
from hubemu.esp32.storage import MATTER, Storage
from hubemu.matter.controller.records import Records
from hubemu.matter.security import Fabric
from hubemu.provenance import stored_nvs
from hubemu.zigbee import ezsp
from tests.support import META, request
from tests.tools.cpc.support import AshHost, Client
from tests.tools.support import tool_call

LAN_KEY = "ALYT_LAN_NOISE_KEY"
_ANY_PORT = "tcp://127.0.0.1:0"
_HOME = "devices: [{name: Lamp, kind: light}, {name: Door, kind: lock, via: thread}]"
_SCENARIO = f"version: 1\nhome: {{{_HOME}}}\nsteps: [{{agent: Look}}, {{expect: {{answer: no}}}}]"
# A careless agent, and one that a watcher of the process list has time to see.
_AGENT = Path(__file__).parents[2].joinpath("tools/scenarios/quick_agent.py").read_text()
_AGENT += "print(call('alyt.enumerate'), CONFIG.read_text(), dict(os.environ))\n"
_AGENT += "import time; time.sleep(0.3)\n"
_REQUESTS = b"\n".join((request("tools/list", _meta=META), tool_call("alyt.events", {}), b"{", b""))


def live(day):
    (day.folder / "home.yaml").write_text(_HOME)
    hub, _ = day.serve("run", "home.yaml", "--port", 0)
    env = _learn_of_hub(day)
    _use_the_hub(day)
    _change_the_firmware(day)
    _open_the_dashboard(day, env)
    _use_cloud_and_gateway(day)
    _make_mistakes(day, env)
    day.look_at_files()
    day.finish(hub)
    _use_a_radio(day)
    day.look_at_files()


def _learn_of_hub(day):
    env = day.run("env", "--json").json()
    day.know("LAN key", base64.b64decode(env[LAN_KEY]))
    day.know("control token", env["HUBEMU_CONTROL_TOKEN"].encode())
    world = _stored(day, "state/world.cbor")
    day.know("Zigbee key", world["radio"]["network"]["network_key"])
    authority = Records(Storage(stored_nvs(world), MATTER)).fabric()
    fabric = Fabric.from_plain(authority["fabric"])
    for key in (authority["root_key"], fabric.key.secret):
        day.know("Matter key of the hub", key)
    day.know("IPK", fabric.epoch_key)
    day.know("IPK", fabric.ipk)
    day.know("Matter key of a device", world["factory"]["key"])
    for device in world["devices"].values():
        for record in device["node"].get("fabrics", {}).values():
            day.know("Matter key of a device", record["fabric"]["key"])
    return env


def _use_the_hub(day):
    day.run("act", "Door", "lock.locked=off")
    day.run("world", "add", "Plug", "plug", "--via", "wifi")
    day.run("matter", "share", "Plug", fails=True)
    day.run("world", "add", "Window", "contact")
    day.run("monitor", "--reset", "--seconds", 0.5)
    _learn_of_hub(day)
    for command in (
        "devices --json", "world", "zigbee status --json", "nvs", "nvs list matter --json",
        "nvs get matter fabric", "snapshot save day.snapshot", "check --operate Lamp --json",
        "trace", "trace -o trace.jsonl", "mcp --config claude-code",
    ):  # fmt: skip
        day.run(*command.split())
    day.run("mcp", stdin=_REQUESTS)
    day.run("mcp", "--raw", stdin=_REQUESTS)


def _change_the_firmware(day):
    day.run("build", "--init", "firmware")
    day.run("build", "firmware", "--json")
    day.know("signing key", bytes.fromhex((day.folder / "keys/signing-key").read_text()))
    for command in ("trust list", "image-info firmware.bin --json", "ota firmware.bin"):
        day.run(*command.split())
    nvs = partitions.find(partitions.default_table(), partitions.DATA, partitions.NVS)
    day.run("read-flash", nvs.offset, 0x10000, "nvs.dump")
    day.run("nvs", "list", "--file", "nvs.dump", "--json")


def _open_the_dashboard(day, env):
    code = day.run("dashboard", "--json").json()["link"].rpartition("=")[2]
    url, token = env["HUBEMU_CONTROL_URL"], env["HUBEMU_CONTROL_TOKEN"]
    signed_in = _ask(day, f"{url}/dashboard/sign-in", "", {"code": code})
    day.know("dashboard secret", bytes.fromhex(signed_in["secret"]))
    for operation in ("hub/info", "hub/console", "hub/changes", "hub/clients", "matter/root"):
        _ask(day, f"{url}/{operation}", token, {})
    _ask(day, f"{url}/hub/info", f"{token}x", {}, 401)
    _ask(day, f"{url}/dashboard/run", "")


def _use_cloud_and_gateway(day):
    cloud, _ = day.serve("cloud")
    env = day.run("env", "--json").json()
    owner = env["HUBEMU_CLOUD_TOKEN"]
    guest = day.run("cloud", "token", "--narrowed").out.strip()
    for token in (owner, guest):
        day.know("cloud token", bytes.fromhex(token.partition(".")[2]))
    day.know("cloud secret", bytes.fromhex(_json(day, "state/cloud.json")["secret"]))
    devices = f"{env['HUBEMU_CLOUD_URL']}/v1/devices?tenantId={env['HUBEMU_TENANT_ID']}"
    for token, status in ((owner, 200), (guest, 403), (f"{owner}x", 401)):
        _ask(day, devices, token, None, status)

    day.run("gateway", "init")
    key = (day.folder / "config/keys.env").read_text().partition("=")[2].strip()
    day.know("gateway key", bytes.fromhex(key))
    day.environment |= env | {"CC_MCP_API_KEY": key}  # As the guides have the user do.
    gateway, ready = day.serve("gateway", "--listen", 0)
    day.know("voice token", _json(day, "config/gateway-data/voice.json")["token"].encode())
    call = json.loads(request("tools/call", name="get_rooms", arguments={}))
    _ask(day, ready["url"], key, call)
    _ask(day, ready["url"], f"{key}x", call, 401)
    _ask(day, f"{ready['url']}?key={key}", "", call, 401)
    _ask(day, ready["url"].removesuffix("mcp") + key, key, None, 404)
    day.run("gateway", "voice", "get_rooms")
    day.run("gateway", "check", "--json")

    (day.folder / "scenario.yaml").write_text(_SCENARIO)
    (day.folder / "agent.py").write_text(_AGENT)
    agent = ("--", sys.executable, "agent.py")
    day.run("scenario", "scenario.yaml", "--json", "--junit", "junit.xml", *agent, fails=True)
    day.look_at_files()
    day.finish(gateway)
    day.finish(cloud)
    for name in (*env, "CC_MCP_API_KEY"):
        del day.environment[name]


def _make_mistakes(day, env):
    wrong = os.urandom(32)
    day.know("mistaken key", wrong)
    hub = ("--host", env["HUBEMU_HOST"], "--port", env["HUBEMU_PORT"])
    for text in (base64.b64encode(wrong).decode(), wrong.hex(), env[LAN_KEY][:-2]):
        day.run("devices", *hub, fails=True, **{LAN_KEY: text})
    day.run("check", *hub, fails=True, **{LAN_KEY: base64.b64encode(wrong).decode()})
    day.run("run", "--port", 0, fails=True, **{LAN_KEY: env[LAN_KEY]})
    day.run("nvs", "get", "matter", "fabric", "--reveal", fails=True)
    # A file of keys, in the place of another file.
    for command in (
        "run --temp --port 0 --exit-with-stdin {}", "scenario --check {}", "clone {}",
        "gateway check --auth {}",
    ):  # fmt: skip
        for file in ("state/identity.json", "keys/signing-key", "config/keys.env"):
            day.run(*command.format(file).split(), fails=True)
    day.run("fault", "key-rotated")
    day.know("LAN key", base64.b64decode(_json(day, "state/rotation.json")["key"]))
    day.run("trace", "--json")


def _use_a_radio(day):
    serving = ("cpc", "serve", "home.yaml", "--state", "radio", "--serial", _ANY_PORT)
    radio, ready = day.serve(*serving, "--security", "unbound")
    port = ready["serial"]
    day.run("cpc", "bind", port, "--yes")
    [stored] = day.folder.glob("keys/binding-keys/*")
    day.know("binding key", bytes.fromhex(json.loads(stored.read_text())["key"]))
    day.run("cpc", "probe", port, "--json")
    day.run("cpc", "probe", port, fails=True, HUBEMU_CONFIG=str(day.folder / "home"))

    hub, _ = day.serve("run", "--state", "on-radio", "--port", 0, "--radio", port)
    day.run("--state", "on-radio", "zigbee", "permit-join", "--count", 1, "--seconds", 30)
    day.run("trace", "--state", "on-radio", "--json")
    day.finish(hub)

    bridge, ready = day.serve("cpc", "bridge", port, "--socket", "--capture", "radio.pcapng")
    with Client(ready["endpoints"]["zigbee"]["serial"]) as client:
        network_key = _exported_network_key(AshHost(client))
    day.finish(bridge)
    day.finish(radio)
    assert network_key in (day.folder / "radio/world.radio.cbor").read_bytes()
    day.know("Zigbee key of the board", network_key)


def _exported_network_key(host):
    host.reset()
    version = host.ask(bytes.fromhex("00000004"))[3]
    codec = ezsp.codec(version)
    host.ask(codec.encode(1, 0, "version", dict.fromkeys(codec.blank(0, "version"), version)))
    asked = codec.encode(2, 0, "exportKey", codec.blank(0, "exportKey") | {"key_type": 1})
    key = codec.decode(host.ask(asked))[3]["key"]
    assert any(key)
    return key


def _ask(day, url, token, body=None, status=200):
    parts = urlsplit(url)
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    headers |= {"Content-Type": "application/json", "Accept": "application/json"}
    with closing(HTTPConnection(parts.netloc, timeout=60)) as connection:
        target = url.partition(parts.netloc)[2]
        content = None if body is None else json.dumps(body)
        connection.request("GET" if body is None else "POST", target, content, headers)
        response = connection.getresponse()
        answer = response.read()
    assert response.status == status, (url, answer)
    day.see(f"the answer of {parts.path[:30]}", bytes(response.headers) + answer)
    return json.loads(answer)


def _json(day, path):
    return json.loads((day.folder / path).read_text())


def _stored(day, path):
    return cbor2.loads((day.folder / path).read_bytes())["world"]
