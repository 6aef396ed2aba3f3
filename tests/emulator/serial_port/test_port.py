"""The serial port of a real hub, through its pty and TCP."""

import os
import socket
import stat
import time

import pytest

from hubemu import HubError
from hubemu.serial_port import line, protocol, slip, wire
from hubemu.serial_port.address import parse_tcp
from hubemu.serial_port.port import MOST_TCP_CLIENTS
from hubemu_tools.flasher import client
from hubemu_tools.flasher.boot import await_boot
from hubemu_tools.flasher.client import LoaderClient
from hubemu_tools.flasher.connection import Connection, PortClosed
from tests.emulator.serial_port.support import is_up, wait_until

SYNC = slip.encode(protocol.SYNC_REQUEST)
FREE = 0x700000


@pytest.fixture
def hub(hub_factory):
    return hub_factory(serial="tcp://:0", clock="frozen")


@pytest.fixture(params=["path", "url"])
def port(hub, request):
    return getattr(hub.serial_port, request.param)


def test_by_default_there_are_only_private_ptys_which_close_with_the_hub(hub_factory):
    hub = hub_factory()
    port = hub.serial_port
    assert (port.url, port.name) == (None, port.path)
    for path in (port.path, port.console_path):
        assert stat.S_IMODE(os.stat(path).st_mode) == 0o600
    with Connection(port.path) as connection:
        hub.close()
        with pytest.raises(PortClosed):
            connection.read_line(5)


def test_tcp_is_on_loopback_unless_a_host_is_named(hub):
    assert hub.serial_port.url.startswith("socket://127.0.0.1:")
    assert parse_tcp("tcp://[::1]:4000") == ("::1", 4000)


@pytest.mark.parametrize("url", ["4000", "tcp://", "tcp://:99999", "rfc2217://:1", True])
def test_a_bad_address_is_refused(hub_factory, url):
    with pytest.raises(HubError, match="tcp://HOST:PORT"):
        hub_factory(serial=url)


def test_a_write_reads_back_and_the_hub_boots_again(hub, port):
    data, epoch = os.urandom(300_000), hub.new_effect()["epoch"]
    with Connection(port) as connection:
        with LoaderClient(connection) as chip:
            assert not is_up(hub)
            chip.write(FREE, data)
            assert chip.read(FREE, len(data)) == data
        assert await_boot(connection).firmware
    assert hub.new_effect()["epoch"] != epoch


def test_hanging_up_ends_download_mode_also_in_the_middle_of_a_read(hub, port):
    for _ in range(2):
        with Connection(port) as connection:
            LoaderClient(connection).__enter__()
            read = protocol.request(protocol.READ_FLASH, protocol.words(0, 2**24, 4096, 64))
            connection.write(slip.encode(read) + SYNC[:9])
        wait_until(lambda: is_up(hub), 5)


def test_silence_ends_download_mode(hub, port, monkeypatch):
    monkeypatch.setattr(line, "IDLE_SECONDS", 0.05)
    with Connection(port) as connection:
        connection.write(SYNC)
        assert await_boot(connection).firmware


def test_only_a_sync_disturbs_the_hub(hub, port):
    epoch = hub.new_effect()["epoch"]
    with Connection(port) as connection:
        connection.write(b"help\r\n" * 20_000 + slip.encode(protocol.request(protocol.ERASE_FLASH)))
        assert connection.read_frame(0.1) is None
    assert hub.new_effect()["epoch"] == epoch


def test_a_web_page_cannot_reach_the_loader(hub):
    epoch = hub.new_effect()["epoch"]
    with Connection(hub.serial_port.url) as browser, pytest.raises(PortClosed):
        browser.write(b"POST / HTTP/1.1\r\n\r\n" + SYNC)
        browser.read_frame(5)
    assert hub.new_effect()["epoch"] == epoch


def test_one_client_at_a_time_has_the_loader_and_the_others_see_the_console(hub, monkeypatch):
    with Connection(hub.serial_port.path) as first, Connection(hub.serial_port.url) as second:
        with LoaderClient(first) as chip:
            monkeypatch.setattr(client, "CONNECT_SECONDS", 0.01)
            with pytest.raises(HubError, match="another program may be flashing"):
                LoaderClient(second).__enter__()
            assert chip.read(0x8000, 2) == b"\xaa\x50"
        assert await_boot(second).firmware


def test_a_hub_without_power_is_mute(hub):
    with hub.fault("power-cut"), Connection(hub.serial_port.path) as connection:
        connection.write(SYNC)
        assert connection.read_frame(0.1) is None
    assert is_up(hub)


def test_a_reboot_takes_the_loader_away(hub):
    with Connection(hub.serial_port.path) as connection:
        LoaderClient(connection).__enter__()
        hub.reboot()
        connection.write(slip.encode(protocol.request(protocol.ERASE_FLASH)))
        assert connection.read_frame(0.1) is None
    hub.reboot()
    assert is_up(hub)


def test_the_port_follows_a_restore(hub, port):
    hub.restore(hub.snapshot())
    with Connection(port) as connection:
        with LoaderClient(connection):
            assert not is_up(hub)
        assert await_boot(connection).firmware


def test_an_unread_console_neither_blocks_nor_grows(hub):
    wires, core = hub.serial_port._line.wires, hub._core
    for _ in range(50):
        with core.gate:
            for _ in range(100):
                core.world.esp32.console.write("x" * 200)
        core.loop.call(lambda: None)
    assert all(0 < len(each._unsent) <= wire.MOST_UNSENT_TEXT for each in wires)
    with Connection(hub.serial_port.path) as connection, LoaderClient(connection) as chip:
        assert chip.flash_bytes == 2**24


def test_an_idle_port_uses_no_cpu(hub):
    with Connection(hub.serial_port.path) as connection:
        LoaderClient(connection).__enter__()
    wait_until(lambda: is_up(hub))
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.05


def test_tcp_clients_are_bounded(hub):
    address = parse_tcp(hub.serial_port.url)
    clients = [socket.create_connection(address, 5) for _ in range(MOST_TCP_CLIENTS + 1)]
    try:
        assert clients[-1].recv(1) == b""
    finally:
        for each in clients:
            each.close()
