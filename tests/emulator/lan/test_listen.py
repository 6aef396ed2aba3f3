import socket
import sys

import pytest

from hubemu.errors import HubError
from hubemu.lan import listen as listen_module
from hubemu.lan.listen import listen

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")


def test_a_port_in_use():
    with listen("127.0.0.1", 0) as first:
        host, port = first.getsockname()
        with pytest.raises(HubError, match=f"^cannot listen on {host}:{port}: the port is in use$"):
            listen(host, port)


@pytest.mark.parametrize(
    ("host", "port", "text"),
    [("192.0.2.1", 0, "no such address"), ("127.0.0.1", 65536, "0 to 65535")],
)
def test_bad_addresses(host, port, text):
    with pytest.raises(HubError, match=text):
        listen(host, port)


def test_a_port_can_be_taken_again_at_once():
    with listen("127.0.0.1", 0) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
    with listen(*address) as listener:
        assert listener.getsockname() == address


@linux_only
def test_auto_gives_each_hub_its_own_address():
    with listen("auto", 0) as first, listen("auto", 0) as second:
        hosts, ports = zip(first.getsockname(), second.getsockname(), strict=True)
    assert ports == (6053, 6053)
    assert hosts[0] != hosts[1]
    assert all(host.startswith("127.") for host in hosts)


@linux_only
def test_auto_moves_on_and_in_the_end_gives_up(monkeypatch):
    monkeypatch.setattr(listen_module, "_loopback_addresses", lambda: ["127.0.0.1", "127.0.0.2"])
    with listen("127.0.0.1", 0) as first:
        port = first.getsockname()[1]
        with listen("auto", port) as second:
            assert second.getsockname() == ("127.0.0.2", port)
            with pytest.raises(HubError, match=f"has port {port} free"):
                listen("auto", port)
