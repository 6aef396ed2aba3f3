"""The radio with no hub, as a host meets it on a pty or a socket."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from hubemu import Hub, HubError, ServedRadio
from hubemu.serial_port.address import parse_tcp
from hubemu.served_radio import FAULT_NAMES
from hubemu.served_radio.baud import misheard
from hubemu_cpc import Cause, Deframer, LinkDown, Offered, Ready
from tests.emulator.served_radio.support import ASK_VERSION, HOME, Host, eventually, open_port

KEY = bytes(range(16))
on_both = pytest.mark.parametrize("serial", [None, "tcp://:0"])


@on_both
def test_it_reports_its_options_and_outlives_a_connection(serial):
    options = {"protocol": 5, "flow_control": False, "rx_capability": 300, "app_version": "1.2"}
    with ServedRadio(HOME, serial, bitrate=460800, ezsp_version=14, **options) as radio:
        with Host(radio.port, 460800) as host:
            info = host.start(5).info
            assert host.ezsp_version() == 14
            host.line.write(host.primary.data_to_send())
        assert {name: getattr(info, name) for name in options} == options
        assert (info.max_bitrate, info.bootloader_type, info.security) == (460800, 3, False)
        with Host(radio.port, 460800) as again:
            again.primary = host.primary
            assert again.ezsp_version() == 14


@pytest.mark.parametrize(
    ("image", "endpoints", "longest"),
    [
        ("hub", (5, 12, 14), 1312),
        ("zigbee", (5,), 256),
        ("zigbee-rcp", (5, 12), 256),
        ("rcp", (12,), 256),
        ("rcp-ble", (12, 14), 256),
    ],
)
def test_each_image_has_its_endpoints(image, endpoints, longest):
    with ServedRadio(HOME, image=image) as radio, Host(radio.port) as host:
        assert host.start().info.rx_capability == longest
        host.do("list_endpoints")
        assert host.next(Offered).endpoints == endpoints == tuple(radio.endpoints)


def test_a_wrong_baud_rate_gives_garbage():
    with ServedRadio(HOME, bitrate=230400) as radio, open_port(radio.port) as line:
        heard = []
        radio.uart.trace = lambda direction, data: heard.append(data)
        line.write(ASK_VERSION)
        eventually(lambda: heard)
        assert not Deframer().feed(heard[0], 0)
        radio.reset()
        garbage = line.read(5)
        assert len(garbage) == 5
        assert Deframer().feed(heard[-1], 0)
        assert garbage != heard[-1][:5]


def test_a_uart_hears_what_its_samples_give():
    assert misheard(bytes(range(256)), 115200, 115200) == bytes(range(256))
    assert misheard(b"\x0d", 9600, 19200) == b"\xe6\x80"  # What autobaud routines look for.
    assert misheard(b"\xff", 115200, 9600) == b"\xff"


def test_a_second_client_of_the_socket_is_turned_away():
    with ServedRadio(HOME, "tcp://:0") as radio, Host(radio.port) as host:
        host.start(5)
        with socket.create_connection(parse_tcp(radio.port), timeout=20) as second:
            assert second.recv(1) == b""
        assert host.ezsp_version() == 13


@on_both
def test_it_is_unplugged_and_comes_back_under_its_name(serial, tmp_path):
    link = None if serial else tmp_path / "radio"
    with ServedRadio(HOME, serial, link=link) as radio:
        port = radio.port
        with open_port(port) as line:
            radio.unplug()
            with pytest.raises(OSError):
                line.read(1000)
        assert radio.running is None
        radio.plug_in()
        with Host(port) as host:
            assert isinstance(host.start(), Ready)
    assert list(tmp_path.iterdir()) == []


def test_a_link_replaces_only_a_dead_one(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(HubError, match="Cannot make the link"):
        ServedRadio(HOME, link=tmp_path / "file")
    assert (tmp_path / "file").read_text() == "mine"
    (tmp_path / "dead").symlink_to(tmp_path / "gone")
    with ServedRadio(HOME, link=tmp_path / "dead") as radio:
        assert os.stat(radio.port).st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("options", "keys", "cause"),
    [
        ({"security": True}, [KEY], Cause.NOT_BOUND),
        ({"binding_key": KEY}, [bytes(16)], Cause.WRONG_KEY),
        ({"binding_key": KEY}, [KEY], None),
    ],
)
def test_only_the_host_that_it_is_bound_to_gets_in(options, keys, cause):
    with ServedRadio(HOME, **options) as radio, Host(radio.port, keys=keys) as host:
        if cause is None:
            host.start(5)
            assert (host.primary.is_encrypted, host.ezsp_version()) == (True, 13)
        else:
            assert host.start().cause == cause


def test_a_state_folder_keeps_the_binding_and_the_house(tmp_path):
    with ServedRadio(HOME, binding_key=KEY, state=tmp_path) as radio:
        radio.device("desk lamp").set("light", brightness=7)
        with pytest.raises(HubError, match="running from"):
            ServedRadio(state=tmp_path)
    assert (tmp_path / "world.radio.cbor").stat().st_mode & 0o077 == 0
    with ServedRadio(state=tmp_path) as radio, Host(radio.port, keys=[KEY]) as host:
        assert [each.state["light"]["brightness"] for each in radio.devices] == [7]
        assert host.start().info.security


def test_a_state_folder_keeps_the_network_that_a_host_formed(tmp_path):
    with ServedRadio(HOME, image="zigbee", state=tmp_path) as radio:
        assert radio.network is None
        with Hub({"devices": []}, radio=radio.port):
            eventually(lambda: radio.network)
        formed = radio.network
    with ServedRadio(state=tmp_path) as radio:
        assert radio.network == formed
        assert set(formed) == {"channel", "pan", "extended_pan"}


def test_the_first_format_of_its_folder_opens(tmp_path):
    shutil.copy(Path(__file__).with_name("radio-format-1.cbor"), tmp_path / "world.radio.cbor")
    with ServedRadio(state=tmp_path) as radio:
        assert (radio.is_bound, radio.app_version) == (True, "9.8.7")
        assert radio.device("Desk lamp").state["light"]["brightness"] == 7


def test_a_folder_that_is_not_a_radios_is_left_alone(tmp_path):
    Hub(HOME, state=tmp_path / "hub").close()
    with pytest.raises(HubError, match="holds a hub"):
        ServedRadio(state=tmp_path / "hub")
    (tmp_path / "radio").mkdir()
    (tmp_path / "radio/world.radio.cbor").write_bytes(b"\xa1\x66format\x01")
    with pytest.raises(HubError, match="is damaged"):
        ServedRadio(state=tmp_path / "radio")


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"image": "zigby"}, "Did you mean 'zigbee'"),
        ({"protocol": 4}, "5 or 6"),
        ({"ezsp_version": 2}, "ezsp_version is one of"),
        ({"bitrate": 0}, "bitrate is from"),
        ({"rx_capability": 9000}, "rx_capability must be"),
        ({"binding_key": b"short"}, "is 16 bytes"),
        ({"serial": "localhost"}, "tcp://HOST:PORT"),
        ({"serial": "tcp://:0", "link": "x"}, "names a pty"),
    ],
)
def test_a_wrong_option_is_refused(options, why):
    with pytest.raises(HubError, match=why):
        ServedRadio(HOME, **options)


def test_every_fault_of_a_radio_or_device_can_be_staged():
    suited = {"jammed": "Front door", "sensor-error": "Bedroom climate"}
    suited["low-battery"] = "Front door"
    with ServedRadio(seed=1) as radio:
        for name in FAULT_NAMES:
            is_of_device = FAULT_NAMES.index(name) >= FAULT_NAMES.index("packet-loss")
            radio.fault(name, suited.get(name, "Kitchen lamp") if is_of_device else None).end()
        with pytest.raises(HubError, match="fault of a hub"):
            radio.fault("watchdog")
        with Host(radio.port) as host:
            host.start(5)
            assert host.ezsp_version() == 13


@pytest.mark.parametrize(
    ("name", "options", "reject"),
    [("bad-crc", {"direction": "from-hub", "share": 1}, 1), ("radio-busy", {}, 3)],
)
def test_a_rejected_message_arrives_later(name, options, reject):
    with ServedRadio(HOME) as radio, Host(radio.port) as host:
        host.start(5)
        heard = []
        radio.uart.trace = lambda direction, data: heard.extend(Deframer().feed(data, 0))
        with radio.fault(name, count=2, **options):
            assert host.ezsp_version() == 13
        assert heard.count((5, 0x90, bytes([reject]))) == 2


def test_a_host_hears_of_a_watchdog_reset_through_noise():
    with ServedRadio(HOME, seed=1) as radio, Host(radio.port) as host:
        host.start()
        noise = radio.fault("boot-noise")
        radio.fault("radio-reset")
        assert host.next(LinkDown).cause == Cause.RESET
        assert (host.primary.last_reset_cause, noise.hits) == (120, 1)


def test_its_errors_speak_of_a_radio_and_not_of_a_hub():
    with ServedRadio() as radio, pytest.raises(HubError, match="given by its name or ID"):
        radio.device(["Kitchen lamp"])
    with pytest.raises(HubError, match="This radio is closed"):
        radio.reset()
