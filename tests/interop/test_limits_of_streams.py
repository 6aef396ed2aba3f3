"""Each server, sent far more than it takes: it refuses, keeps none of it, and goes on serving."""

import json
import re
import socket
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from hubemu.lan.frames import FrameReader
from hubemu.lan.handshake import ClientHandshake, decode_key
from hubemu.state_folder import StateFolder
from tests.interop.capped import MIB, start_capped
from tests.tools.support import ask, finish, tool_call

pytestmark = pytest.mark.interop

FLOOD = 48 * MIB
KEY = "k" * 32
HOME = "devices: [{name: Lamp, kind: light}]"
AUTH = "api_keys: [{key: '${KEY}', name: me, permissions: [admin]}]"
ANY_PORT = "tcp://127.0.0.1:0"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "home.yaml").write_text(HOME)
    (folder / "auth.yaml").write_text(AUTH)
    with ExitStack() as stack:

        def serve(command):
            process = stack.enter_context(start_capped(folder, *command.split(), "--json", KEY=KEY))
            return SimpleNamespace(process=process, **json.loads(process.stdout.readline()))

        hub = serve(f"run home.yaml --port 0 --serial {ANY_PORT}")
        cloud, gateway = serve("cloud"), serve("gateway --auth auth.yaml --listen 0")
        radio = serve(f"cpc serve home.yaml --state radio --serial {ANY_PORT}")
        with start_capped(folder, "env", "--json") as process:
            env = finish(process).json()
        control = SimpleNamespace(process=hub.process, port=port_of(env["HUBEMU_CONTROL_URL"]))
        http = {
            "control": (control, "/hub/call", env["HUBEMU_CONTROL_TOKEN"]),
            "cloud": (cloud, "/v1/integrations/matter/jobs", env["HUBEMU_CLOUD_TOKEN"]),
            "gateway": (gateway, "/mcp", KEY),
        }
        yield SimpleNamespace(folder=folder, hub=hub, radio=radio, env=env, http=http)


def port_of(url):
    return urlsplit(url).port


@contextmanager
def keeping_none(process):
    def peak():
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024

    before = peak()
    yield
    assert process.poll() is None and peak() - before < FLOOD // 4


def flood(line, filler=b"a", size=FLOOD):
    """Whether the server took it all, rather than hang up."""
    with suppress(ConnectionError):
        for _ in range(size // MIB):
            line.sendall(filler * (MIB // len(filler)))
        return True
    return False


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def status_of(server, path, token, body):
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with closing(HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        with suppress(ConnectionError):
            connection.request("POST", path, body, headers | {"Accept": "application/json"})
        return connection.getresponse().status


def check_hub_answers(site):
    with start_capped(site.folder, "call", "alyt.memory", "--json") as process:
        assert "psram" in finish(process).json()


@pytest.mark.parametrize(("name", "limit"), [("control", 64), ("cloud", 16), ("gateway", 64)])
def test_http(site, name, limit):
    server, path, token = asked = site.http[name]
    assert status_of(*asked, b" " * limit * 1024) == 400
    assert status_of(*asked, b" " * (limit * 1024 + 1)) == 413
    assert status_of(*asked, b"[" * limit * 1024) == 400
    start = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n"
    chunked = f"Authorization: Bearer {token}\r\nTransfer-Encoding: chunked\r\n\r\nffffffff\r\n"
    with keeping_none(server.process):
        for opening in ("GET /", f"{start}Long: ", f"{start}{chunked}"):
            with connect(server.port) as line:
                line.sendall(opening.encode())
                flood(line)
        assert status_of(*asked, b"[") == 400


def test_the_lan_api(site):
    with keeping_none(site.hub.process):
        with connect(site.hub.port) as line:
            assert not flood(line, b"\x01\xff\xff\0")
        with connect(site.hub.port) as line:
            line.sendall(ClientHandshake(decode_key(site.env["ALYT_LAN_NOISE_KEY"])).opening)
            frames = FrameReader()
            for _ in range(2):
                while frames.read() is None:
                    frames.feed(line.recv(1024))
            line.sendall(b"\x01\x80\x01")  # The header alone, of a frame that is one byte over.
            assert line.recv(1) == b""
        check_hub_answers(site)


def test_the_serial_port(site):
    url = StateFolder(site.folder / "state").serial_access().url
    with keeping_none(site.hub.process):
        with connect(port_of(url)) as line:
            line.sendall(b"\xc0")
            flood(line)
        check_hub_answers(site)


def test_the_radio_s_port(site):
    with keeping_none(site.radio.process), connect(port_of(site.radio.serial)) as line:
        line.settimeout(1)  # It may read no faster than a serial line would.
        with suppress(TimeoutError):
            flood(line)


@pytest.mark.parametrize("options", [[], ["--raw"]])
def test_stdio(site, options):
    with start_capped(site.folder, "mcp", *options) as adapter:
        assert "result" in ask(adapter, tool_call("alyt.memory", {}))
        with keeping_none(adapter):
            long = b'{"jsonrpc": "2.0", "id": 7, "method": "%b"}' % (b"a" * FLOOD)
            refusal = ask(adapter, long)
            assert (refusal["id"], refusal["error"]["code"]) == (7, -32600)
            for line in (b"[" * 3000, b"[" * 60_000, b"[" * FLOOD, b"9" * 60_000):
                assert "error" in ask(adapter, line)
            assert "result" in ask(adapter, tool_call("alyt.memory", {}))


def test_a_snapshot_by_the_control_api(site):
    server, _, token = site.http["control"]
    assert status_of(server, "/snapshot/restore", token, b" " * (96 * MIB + 1)) == 413
    check_hub_answers(site)
