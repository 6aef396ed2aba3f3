import json
import os
import shutil
import signal
import stat
import sys
from pathlib import Path

import click
import pytest

from hubemu import HubError, binding_keys
from hubemu.binding_keys import KeySlot, read_key_file, save_key, stored_keys
from hubemu_cpc import Bound
from tests.cpc.helpers import KEY
from tests.tools.cpc.support import ScriptedRadio
from tests.tools.support import HUBCTL, finish, start


@pytest.fixture(autouse=True)
def keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_BINDING_KEYS", str(tmp_path / "keys"))
    return tmp_path / "keys"


@pytest.fixture
def key_file(tmp_path):
    (tmp_path / "binding.key").write_text(KEY.hex())
    return tmp_path / "binding.key"


def board(security="ecdh", **options):
    return ScriptedRadio([90], security=security, **options)


def when_it_commits(radio, act):
    receive = radio.secondary.receive

    def watched(data, now):
        events = receive(data, now)
        if any(isinstance(event, Bound) for event in events):
            act()
        return events

    radio.secondary.receive = watched


@pytest.mark.parametrize("method", ["ecdh", "plaintext"])
def test_binding_stores_the_key_privately_and_shows_it_nowhere(method, hubctl, keys):
    older = save_key("another port", KEY)
    with board(method) as radio:
        first = hubctl("cpc", "bind", radio.port, "--yes", "--json")
        again = hubctl("cpc", "bind", radio.port)
    path, key = Path(first.json()["key_file"]), radio.secondary.binding_key
    assert (first.json()["changed"], stored_keys(radio.port)) == (True, [key, KEY])
    assert set(keys.iterdir()) == {older, path}
    assert [stat.S_IMODE(each.stat().st_mode) for each in (keys, path)] == [0o700, 0o600]
    assert (again.status, "already bound" in again.out) == (0, True)
    assert key.hex() not in first.out + first.err + again.out + again.err


def test_a_plaintext_key_is_stored_before_the_board_has_it(hubctl):
    with board("plaintext") as radio:
        stored_by_then = []
        when_it_commits(radio, lambda: stored_by_then.extend(stored_keys(radio.port)))
        hubctl("cpc", "bind", radio.port, "--yes")
    assert stored_by_then == [radio.secondary.binding_key]


def test_an_ecdh_key_is_stored_before_the_board_hears_from_us_again(hubctl, keys):
    with board() as radio:
        seen, receive = [], radio.secondary.receive

        def watched(data, now):
            if data and radio.secondary.binding_key and data[1] == 1 and data[4] & 0x80:
                seen.append(stored_keys(radio.port))
            return receive(data, now)

        radio.secondary.receive = watched
        when_it_commits(radio, lambda: seen.append(len(list(keys.iterdir()))))
        hubctl("cpc", "bind", radio.port, "--yes")
    assert seen[:2] == [1, [radio.secondary.binding_key]]


def test_a_board_that_resets_as_it_commits_is_reported_honestly(hubctl, keys):
    def lose_the_reply():
        radio.secondary.data_to_send()
        radio._boot()

    with board() as radio:
        when_it_commits(radio, lose_the_reply)
        assert "its key never arrived" in hubctl("cpc", "bind", radio.port, "--yes").complaint()
    assert not list(keys.iterdir())


@pytest.mark.parametrize("method", ["ecdh", "plaintext"])
def test_no_board_is_bound_if_its_key_cannot_be_stored(method, hubctl, monkeypatch):
    def full(path, data):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(binding_keys, "write_private", full)
    with board(method) as radio:
        assert "No space left" in hubctl("cpc", "bind", radio.port, "--yes").complaint()
    assert radio.secondary.binding_key is None


def test_a_key_is_rescued_if_its_folder_vanishes(hubctl, keys, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with board() as radio:
        when_it_commits(radio, lambda: shutil.rmtree(keys))
        complaint = hubctl("cpc", "bind", radio.port, "--yes").complaint()
    [rescue] = tmp_path.glob("hubemu-binding-*")
    assert str(rescue) in complaint
    assert read_key_file(rescue) == radio.secondary.binding_key


def test_a_key_that_no_disk_takes_is_held_until_one_does(hubctl, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    failures, fill = [OSError(28, "No space left on device")] * 2, KeySlot.fill

    def fill_in_the_end(slot, key):
        if failures:
            raise failures.pop()
        fill(slot, key)

    monkeypatch.setattr(KeySlot, "fill", fill_in_the_end)
    with board() as radio:
        outcome = hubctl("cpc", "bind", radio.port, "--yes")
    assert stored_keys(radio.port) == [radio.secondary.binding_key]
    assert outcome.err.count("No space left on device. Make room") == 1
    assert radio.secondary.binding_key.hex() not in outcome.out + outcome.err


def test_no_key_press_or_closed_terminal_loses_a_key():
    with board() as radio, start("cpc", "bind", radio.port, "--yes", program=HUBCTL) as process:
        signals = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGTSTP)
        when_it_commits(radio, lambda: list(map(process.send_signal, signals)))
        assert finish(process).status == 0
    assert stored_keys(radio.port) == [radio.secondary.binding_key]


@pytest.mark.parametrize("answer", [None, False, True])
def test_nothing_is_bound_without_confirmation(answer, hubctl, monkeypatch):
    monkeypatch.setattr(sys.stdin, "isatty", lambda: answer is not None)
    monkeypatch.setattr(click, "confirm", lambda *args, **options: answer)
    with board() as radio:
        outcome = hubctl("cpc", "bind", radio.port)
    assert (outcome.status == 0) == bool(radio.secondary.binding_key) == bool(answer)


@pytest.mark.parametrize("options", [{"binding_key": KEY}, {"security": "plaintext"}])
def test_a_key_from_another_host_is_taken(options, hubctl, key_file):
    with board(**options) as radio:
        assert hubctl("cpc", "bind", radio.port, "--yes", "--key-file", key_file).status == 0
    assert stored_keys(radio.port) == [KEY] == [radio.secondary.binding_key]


@pytest.mark.parametrize(
    ("options", "args", "words"),
    [
        ({"security": None}, [], "has no security"),
        ({"binding_key": bytes(16)}, [], "--key-file"),
        ({"binding_key": bytes(16)}, ["--key-file"], "not with the key in"),
        ({}, ["--key-file"], "binds by ECDH"),
        ({"binding_key": bytes(16)}, ["--unbind"], "does not allow"),
    ],
)
def test_refusals_name_their_cause(options, args, words, hubctl, key_file):
    args = [*args, key_file] if "--key-file" in args else args
    with board(**options) as radio:
        assert words in hubctl("cpc", "bind", radio.port, "--yes", *args).complaint()
    assert radio.secondary.binding_key == options.get("binding_key")


@pytest.mark.parametrize("has_key", [True, False])
def test_unbinding_keeps_the_stored_key(has_key, hubctl):
    kept = KEY if has_key else bytes(16)
    save_key("port", kept)
    with board(binding_key=KEY, allow_unbind=True) as radio:
        result = hubctl("cpc", "bind", radio.port, "--unbind", "--yes", "--json").json()
    assert (result["bound"], radio.secondary.binding_key) == (False, None)
    assert stored_keys(radio.port) == [kept]


def test_the_likeliest_key_comes_first_and_none_is_lost():
    keys = [os.urandom(16) for _ in range(3)]
    paths = [save_key(port, key) for port, key in zip("aab", keys, strict=True)]
    KeySlot("a")  # as a bind that was killed leaves it
    assert save_key("b", keys[0]) == paths[0]
    assert stored_keys("a") == [keys[1], keys[0], keys[2]]


def test_format_1_opens(keys):
    keys.mkdir()
    (keys / "old.json").write_text(f'{{"format": 1, "key": "{KEY.hex()}", "port": "COM3"}}\n')
    assert stored_keys("COM3") == [KEY] == [read_key_file(keys / "old.json")]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{", "damaged"),
        ('{"format": 1, "key": 5}', "damaged"),
        (json.dumps({"format": 2}), "newer"),
    ],
)
def test_a_bad_stored_file_is_named(content, words, keys):
    keys.mkdir()
    (keys / "bad.json").write_text(content)
    with pytest.raises(HubError, match=f"bad.json is.* {words}"):
        stored_keys("port")


@pytest.mark.parametrize("form", ["{}", "{}\n", "\ufeff{}\r\n", "  0x{} \n\n"])
def test_key_files_as_people_save_them(form, key_file):
    key_file.write_text(form.format(KEY.hex().upper()), "utf-8")
    assert read_key_file(key_file) == KEY


@pytest.mark.parametrize("content", [b"", KEY.hex()[1:].encode(), KEY.hex().encode("utf-16"), KEY])
def test_what_is_no_key_file_is_refused_unquoted(content, key_file):
    key_file.write_bytes(content)
    with pytest.raises(HubError, match="32 hexadecimal digits") as refusal:
        read_key_file(key_file)
    assert KEY.hex()[4:12] not in str(refusal.value)
