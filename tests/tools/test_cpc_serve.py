"""`hubctl cpc serve`, and the commands on its standard input."""

import json
import signal

import pytest

from hubemu import ServedRadio
from hubemu_cpc import Cause, LinkDown
from hubemu_tools.cpc.radio_console import Console
from tests.emulator.served_radio.support import HOME, Host
from tests.tools.support import ask, finish, start


def test_it_serves_until_it_is_stopped_and_keeps_its_state(tmp_path):
    (tmp_path / "key").write_text("07" * 16 + "\n")
    options = ["--serial", "tcp://:0", "--image", "zigbee", "--key-file", tmp_path / "key"]
    options += ["--state", tmp_path / "radio", "--fault", "ack-lost share=1 --count 1"]
    with start("cpc", "serve", "--json", *options) as process:
        ready = json.loads(process.stdout.readline())
        assert ready["serial"] == f"socket://127.0.0.1:{ready['port']}"
        assert [each["name"] for each in ask(process, b"fault")] == ["ack-lost"]
        with Host(ready["serial"], keys=[b"\7" * 16]) as host:
            host.start(5)
            assert ask(process, b"reset")["bound"] is True
            assert host.next(LinkDown).cause == Cause.RESET
        ask(process, b'set "kitchen lamp" light.brightness=7\r')
        process.send_signal(signal.SIGTERM)
        assert finish(process) == (0, "", "")
    with start("cpc", "serve", "--exit-with-stdin", "--state", tmp_path / "radio") as process:
        status, out, err = finish(process, b"show 'Kitchen lamp'\n\xff\nstatus")
    assert (status, out.startswith("ready: "), err.count("Unknown command")) == (0, True, 1)
    assert "light.brightness=7" in out
    assert "bound true" in out


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (["--fault", "power-cut"], "fault of a hub"),
        (["--fault", ""], "Unknown fault"),
        (["--security", "unbound", "--key-file", "k"], "not both"),
        (["missing.yaml"], "missing.yaml"),
    ],
)
def test_a_wrong_start_is_one_line(options, why):
    with start("cpc", "serve", *options) as process:
        assert why in finish(process).complaint()


@pytest.fixture
def obey(capsys):
    with ServedRadio(HOME) as radio:

        def answer(line):
            Console(radio, as_json=True).obey(line)
            return json.loads(capsys.readouterr().out)

        yield answer


def test_faults_are_staged_and_ended(obey):
    assert obey("fault slow 'desk lamp' delay=3 --seconds 5m")["options"]["delay"] == 3
    obey("fault radio-hang")
    assert obey("status")["running"] is None
    assert [each["name"] for each in obey("end 2") + obey("end Slow")] == ["radio-hang", "slow"]
    assert obey("fault") == obey("end") == []
    assert (obey("unplug")["running"], obey("plug")["running"]) == (None, "application")
    assert "offline DEVICE" in obey("help")["faults"]


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("sow", "Did you mean 'show'"),
        ("set desk lamp light.power=on", "Quote a name"),
        ("set 'desk lamp' light.brightness=900", "brightness"),
        ("fault offline", "needs a device"),
        ("fault bad-crc --often", "No such option"),
        ("show 'desk", "No closing quotation"),
        ("x" * 5000, "at most 4096"),
    ],
)
def test_a_wrong_command_is_answered(obey, line, why):
    assert why in obey(line)["error"]
