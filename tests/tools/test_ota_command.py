"""`hubctl ota`."""

import json

import pytest

from hubemu.firmware_image import build
from hubemu.identity import KEY_VARIABLE
from hubemu.lan.ota_service import OTA_SERVICE
from tests.emulator.lan.support import KEY_TEXT, Rig
from tests.ota_support import HOME, edited, title_on


@pytest.fixture
def hub(stored_hub):
    return stored_hub(HOME, clock="frozen")


@pytest.fixture
def folder(tmp_path):
    return edited(tmp_path, "new")


def test_the_firmware_in_the_current_folder_is_sent_and_confirmed(hub, hubctl, folder, monkeypatch):
    monkeypatch.chdir(folder)
    result = hubctl("ota", "--json").json()
    assert (result["partition"], result["pending"]) == ("ota_0", False)
    hub.reboot()
    assert title_on(hub) == "new"
    assert hubctl("ota", "--status", "--json").json() == result
    assert "from factory" in hubctl("ota", "--rollback").out
    assert title_on(hub) == "stock"


def test_an_image_is_left_pending_and_confirmed_later(hub, hubctl, folder, tmp_path):
    (tmp_path / "new.bin").write_bytes(build(folder))
    outcome = hubctl("ota", tmp_path / "new.bin", "--no-confirm", "--confirm-within", 600)
    assert "`hubctl ota --confirm` within 600 s" in outcome.out
    hub.advance(599)
    assert not hubctl("ota", "--confirm", "--json").json()["pending"]
    hub.advance(2)
    assert title_on(hub) == "new"
    assert "No image is pending" in hubctl("ota", "--confirm").complaint()


def test_a_rollback_is_a_failure(hub, hubctl, tmp_path):
    with hub.expect_crash():
        outcome = hubctl("ota", edited(tmp_path, "bad", tools="1 / 0"))
    assert "was rolled back" in outcome.complaint()


def test_mistakes_are_one_line(hub, hubctl, folder, tmp_path):
    assert "Give one of" in hubctl("ota", folder, "--rollback").complaint()
    assert "absent.bin" in hubctl("ota", tmp_path / "absent.bin").complaint()
    assert "no app image" in hubctl("ota", folder / "app.py").complaint()


@pytest.mark.parametrize("services", [["alyt_mcp"], ["alyt_mcp", OTA_SERVICE]])
def test_a_hub_that_is_no_emulator_is_sent_nothing(hubctl, folder, monkeypatch, services):
    monkeypatch.setenv(KEY_VARIABLE, KEY_TEXT)
    with Rig() as rig:
        rig.backend.service_names = services
        for what in (folder, "--confirm", "--rollback"):
            assert "not an emulator" in hubctl("ota", what, "--port", rig.port).complaint()
        assert rig.backend.calls == []


@pytest.mark.parametrize(("options", "slot"), [([], "ota_0"), (["--no-confirm"], "factory")])
def test_what_was_confirmed_outlasts_a_killed_hub(hubctl, spawn, folder, tmp_path, options, slot):
    (tmp_path / "home.yaml").write_text(json.dumps(HOME))
    hub = spawn("run", tmp_path / "home.yaml", "--port", 0, "--json")
    assert hub.stdout.readline()
    assert hubctl("ota", folder, *options).status == 0
    hub.kill()
    hub.wait()
    assert spawn("run", "--port", 0, "--json").stdout.readline()
    assert hubctl("ota", "--status", "--json").json()["partition"] == slot
    assert hubctl("call", "alyt.enumerate", "--json").json()["total"] == len(HOME["devices"])
