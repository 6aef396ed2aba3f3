import os
import select
import signal
import stat
import threading
import time
from contextlib import suppress
from queue import SimpleQueue

import pytest

from hubemu.binding_keys import save_key
from hubemu.framing import ash
from hubemu.framing.framings import HdlcLite
from hubemu.served_radio import ServedRadio
from hubemu_cpc import Secondary
from tests.tools.cpc.samples import EZSP_13, SECRET, counted, ezsp_frame
from tests.tools.cpc.support import AshHost, Client, ScriptedRadio, bridged, until

EMPTY = {"version": 1, "devices": []}
VERSION = bytes([0, 0, 0, 13])
HCI_RESET, HCI_RESET_DONE = bytes.fromhex("01030c00"), bytes.fromhex("040e0401030c00")
HARDWARE_ERROR = bytes.fromhex("04100100")


@pytest.fixture(autouse=True)
def own_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_BINDING_KEYS", str(tmp_path / "keys"))


def expect(client, data):
    assert client.read_exactly(len(data)) == data


def exchange(client, request, answer):
    client.write(request)
    expect(client, answer)


def spinel(*frames):
    return b"".join(HdlcLite.encode(bytes.fromhex(each)) for each in frames)


@pytest.mark.parametrize("way", ["pty", "socket, encrypted"])
def test_each_endpoint_speaks_its_clients_framing(way, tmp_path):
    key = None if way == "pty" else bytes(range(16))
    with ServedRadio(EMPTY, binding_key=key, ezsp_version=13) as radio:
        if key:
            save_key(radio.port, key)
        with bridged(radio.port, tmp_path, *["--socket"] * bool(key)) as bridge:
            offered = bridge.ready["endpoints"]
            framings = {name: each["framing"] for name, each in offered.items()}
            assert framings == {"zigbee": "ash", "spinel": "hdlc-lite", "hci": "h4"}
            assert bridge.ready["encrypted"] == bool(key)
            if key:
                assert offered["hci"]["host"] == "127.0.0.1"
            else:
                assert stat.S_IMODE(os.stat(tmp_path / "links/hci").st_mode) == 0o600
            for _ in range(2):
                with bridge.client("zigbee") as client:
                    (host := AshHost(client)).reset()
                    assert host.ask(VERSION)[:4] == EZSP_13[:4]
                with bridge.client("spinel") as client:
                    exchange(client, spinel("810201"), spinel("8106010403"))
                with bridge.client("hci") as client:
                    exchange(client, HCI_RESET, HCI_RESET_DONE)
            assert bridge.stop() == 0
    assert not list(tmp_path.glob("links/*"))


@pytest.mark.parametrize(
    ("policy", "boots"), [("auto", [0, 0, 1, 2]), ("radio", [0, 1, 2, 3]), ("endpoint", [0] * 4)]
)
def test_an_ash_reset_reboots_the_radio_only_as_the_policy_says(policy, boots, tmp_path):
    seen = []
    with (
        ScriptedRadio([5, 14]) as radio,
        bridged(radio.port, tmp_path, "--ash-reset", policy) as bridge,
        bridge.client("zigbee") as client,
    ):
        host, at_first = AshHost(client), radio.boots

        def reset_and_send(frame):
            host.reset()
            seen.append(radio.boots - at_first)
            assert host.ask(frame) == frame

        with bridge.client("hci") as other:
            exchange(other, HCI_RESET, HCI_RESET)
            reset_and_send(ezsp_frame(0, "getEui64"))
            reset_and_send(ezsp_frame(0, "networkInit"))
            reset_and_send(VERSION)
            if seen[-1]:
                expect(other, HARDWARE_ERROR)
            else:
                exchange(other, HCI_RESET, HCI_RESET)
        bridge.says("hci: the client left")
        reset_and_send(VERSION)
    assert seen == boots


def test_spinel_batches_are_taken_apart_and_a_reset_stays_here(tmp_path):
    batch = bytes.fromhex("0004 80060072 0004 80067e11 0003 810621")
    with (
        ScriptedRadio([12], lambda *_: [batch]) as radio,
        bridged(radio.port, tmp_path) as bridge,
        bridge.client("spinel") as client,
    ):
        exchange(client, spinel("9001"), spinel("90060072"))
        exchange(client, spinel("820103"), spinel("82060005"))
        exchange(client, spinel("800102", "810221"), spinel("80060072", "80067e11", "810621"))
        assert radio.received == [b"\x81\x02\x21"]


def test_it_outlasts_a_reset_and_an_unplugged_port(tmp_path):
    with (
        ServedRadio(EMPTY, link=tmp_path / "radio") as radio,
        bridged(radio.port, tmp_path) as bridge,
        bridge.client("zigbee") as zigbee,
        bridge.client("spinel") as thread,
        bridge.client("hci") as hci,
    ):
        host = AshHost(zigbee)

        def use():
            host.reset()
            assert host.ask(VERSION)[1] == 0x80
            exchange(thread, spinel("810201"), spinel("8106010403"))
            exchange(hci, HCI_RESET, HCI_RESET_DONE)

        def expect_word_of_it(times):
            assert host.next_frame().control == ash.ERROR
            expect(thread, spinel("80060072"))
            expect(hci, HARDWARE_ERROR)
            bridge.says("The radio is back", times)
            use()

        use()
        radio.fault("radio-reset")
        bridge.says("restarted (watchdog). Its image hung")
        expect_word_of_it(1)
        radio.unplug()
        bridge.says("It was unplugged")
        hci.write(HCI_RESET)
        bridge.says("hci: dropped, because the client sent while the radio was away")
        radio.plug_in()
        expect_word_of_it(2)


def test_an_encrypted_link_does_not_come_back_in_the_clear(tmp_path):
    with ScriptedRadio([90], security="ecdh", binding_key=SECRET) as radio:
        save_key(radio.port, SECRET)
        with bridged(radio.port, tmp_path) as bridge, bridge.client("90") as client:
            exchange(client, counted(b"sealed"), counted(b"sealed"))
            radio.secondary = Secondary()
            radio.do("boot")
            bridge.says("built without security")
            client.write(counted(b"in the clear"))
            bridge.says("the client sent while the radio was away")
    assert radio.received == [b"sealed"]


def test_each_side_holds_the_other_back_and_nothing_is_lost(tmp_path):
    messages = [number.to_bytes(2) * 1000 for number in range(300)]
    stream = b"".join(map(counted, messages))
    with (
        ScriptedRadio([90, 91], rx_capability=2000) as radio,
        bridged(radio.port, tmp_path) as bridge,
        bridge.client("90") as client,
        bridge.client("91") as other,
    ):
        radio.do("pause", 90)
        writer = threading.Thread(target=client.write, args=[stream])
        writer.start()
        bridge.says("for lack of memory")
        assert writer.is_alive()
        radio.do("resume", 90)
        writer.join()
        until(lambda: len(radio.received) == len(messages))
        exchange(other, counted(b"still served"), counted(b"still served"))
        assert radio.secondary.queued(90) > 200  # The client has read nothing yet.
        expect(client, stream)


def test_clients_come_and_go_and_so_do_endpoints(tmp_path):
    with ScriptedRadio([90]) as radio, bridged(radio.port, tmp_path) as bridge:
        with bridge.client("90") as client:
            client.write(counted(b"never read") + counted(bytes(257)) + b"\x09\0half")
            bridge.says("only messages of 1 to 256 bytes")
        bridge.says("90: the client left")
        with bridge.client("90") as client:
            exchange(client, counted(b"mine"), counted(b"mine"))
            radio.do("terminate", 90)
            radio.do("listen", 90)
            bridge.says("90: the endpoint closed (terminated)")
            until(lambda: radio.secondary.is_connected(90))
            exchange(client, counted(b"again"), counted(b"again"))
        radio.do("listen", 13)
        bridge.says("cli: new, at")
        with Client(str(tmp_path / "links/cli")) as client:
            exchange(client, counted(b"help"), counted(b"help"))


def test_a_socket_takes_one_client_and_no_browser(tmp_path):
    with ScriptedRadio([90, 91]) as radio, bridged(radio.port, tmp_path, "-e", "90=0") as bridge:
        [address] = (each["serial"] for each in bridge.ready["endpoints"].values())
        with bridge.client("90") as first, Client(address) as second:
            assert second.read() == b""
            first.write(b"POST / HTTP/1.1\r\n\r\n" + bytes(20_300))
            assert first.read() == b""
        bridge.says("a second client was turned away")
    assert radio.received == []


def test_zigbee_and_thread_on_different_channels(tmp_path):
    def answer(endpoint, message):
        if endpoint == 12:
            return [b"\x81\x06\x21\x0f"]
        network = ezsp_frame(0x80, "getNetworkParameters", channel=20)
        return [EZSP_13 if message == VERSION else network]

    with (
        ScriptedRadio([5, 12], answer) as radio,
        bridged(radio.port, tmp_path) as bridge,
        bridge.client("zigbee") as zigbee,
        bridge.client("spinel") as thread,
    ):
        (host := AshHost(zigbee)).reset()
        host.ask(VERSION)
        host.ask(ezsp_frame(0, "getNetworkParameters"))
        thread.write(spinel("8103210f"))
        bridge.says("Zigbee is on channel 20 and Thread on channel 15")


@pytest.mark.parametrize("where", ["pipe", "terminal"])
def test_it_shows_frames_and_counters(where, spawn, tmp_path, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    ours, theirs = os.pipe() if where == "pipe" else os.openpty()
    screen, shown = Client(ours), bytearray()

    def wait_for(text):
        while text not in shown:
            shown.extend(screen.read())

    def redirect():
        os.dup2(theirs, 1)
        os.dup2(theirs, 2)

    with ScriptedRadio([12]) as radio, screen:
        process = spawn("cpc", "bridge", radio.port, "--links", tmp_path, preexec_fn=redirect)
        os.close(theirs)
        wait_for(f"hdlc-lite       {tmp_path}/spinel".encode())
        with Client(str(tmp_path / "spinel")) as client:
            client.write(spinel("810346" + SECRET.hex()))
            wait_for(b"from-radio Spinel set 0x46  810346 (16 bytes masked)")
            if where == "pipe":
                process.send_signal(signal.SIGINT)
            wait_for(b"spinel        in use              1           1        0")
            if where == "terminal":
                process.terminate()
            assert process.wait() == 0
    assert shown.startswith(b"ready: ") and (b"\x1b" in shown) == (where == "terminal")


def test_a_reader_that_stalls_holds_up_no_frame(spawn, tmp_path):
    with ScriptedRadio([90]) as radio:
        process = spawn("cpc", "bridge", radio.port, "--links", tmp_path, "--exit-with-stdin")
        assert process.stdout.readline().startswith(b"ready")
        with Client(str(tmp_path / "90")) as client:
            for _ in range(2):
                exchange(client, counted(b"x") * 600, counted(b"x") * 600)
                time.sleep(0.2)  # The display fills its pipe.
        process.stdin.close()
        assert process.wait() == 0


def test_what_it_refuses_it_leaves_as_it_was(hubctl, tmp_path, monkeypatch):
    monkeypatch.setattr("hubemu_tools.cpc.bridge.LISTEN_SECONDS", 0)
    monkeypatch.setattr("hubemu_tools.commands.cpc.bridge.listen_for_stop", lambda _: SimpleQueue())
    (tmp_path / "zigbee").write_text("mine")
    with ScriptedRadio([5]) as radio, ScriptedRadio([5]) as second:
        for args, words in [
            (["-e", "thread"], "is not zigbee, spinel, hci or a number"),
            (["-e", "1"], "from 2 to 255"),
            (["-e", "zigbee=http"], "not a TCP port"),
            (["--capture", tmp_path / "zigbee"], "exists and is no capture"),
            (["--capture", tmp_path], "not a file"),
        ]:
            assert words in hubctl("cpc", "bridge", radio.port, *args).complaint()

        def complaint(port, *args):
            return hubctl("cpc", "bridge", port, *args).complaint()

        assert "Cannot make the link" in complaint(radio.port, "--links", tmp_path)
        assert "has no endpoint 14 (hci). It offers: 5 (zigbee)." in complaint(
            radio.port, "-e", "hci", "--socket"
        )
        with bridged(radio.port, tmp_path):
            assert "Another bridge keeps" in complaint(second.port, "--links", tmp_path / "links")
            assert "using" in hubctl("cpc", "probe", radio.port).complaint()
    assert (tmp_path / "zigbee").read_text() == "mine"


def test_a_client_that_floods_and_leaves_unread_answers_blocks_no_other(tmp_path):
    with ScriptedRadio([12]) as radio, bridged(radio.port, tmp_path) as bridge:
        with bridge.client("spinel") as client:
            os.set_blocking(client.fd, False)
            while select.select([], [client.fd], [], 0.5)[1]:
                with suppress(BlockingIOError):
                    os.write(client.fd, spinel("8001") * 500)
        bridge.says("spinel: the client left")
        with bridge.client("spinel") as client:
            exchange(client, spinel("810221"), spinel("810221"))
