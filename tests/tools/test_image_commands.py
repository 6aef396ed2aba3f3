import pytest

from hubemu.firmware_image import stock_bytes
from tests.edited_firmware import edited_firmware
from tests.emulator.images.support import tool_that


@pytest.fixture(autouse=True)
def become(tmp_path, monkeypatch):
    def become(user):
        monkeypatch.setenv("HUBEMU_CONFIG", str(tmp_path / user))

    monkeypatch.chdir(tmp_path)
    become("me")
    return become


def test_a_copy_of_the_stock_firmware_builds(hubctl, tmp_path):
    assert "--init" in hubctl("build").complaint()
    assert hubctl("build", "--init").status == 0
    assert "already there" in hubctl("build", "--init").complaint()
    built = hubctl("build", "--json").json()
    assert built["size"] == (tmp_path / "firmware.bin").stat().st_size
    assert built["sourceSha256"] == hubctl("contract", "--json").json()["sourceSha256"]
    assert built["signer"] == hubctl("trust").out.strip()
    assert "Boots here:      yes" in hubctl("image-info", "firmware.bin").out
    assert "Cannot write" in hubctl("build", "-o", "nowhere/app.bin").complaint()


def test_build_lists_every_problem_and_writes_nothing(hubctl, tmp_path):
    edited_firmware(tmp_path, ("extra", "", "import enum\n\nA = {**{}}\n"))
    outcome = hubctl("build", "edited", "-o", "app.bin")
    places = [line.split(": ")[1] for line in outcome.err.splitlines()]
    assert (outcome.status, places) == (1, ["edited/extra.py:1", "edited/extra.py:3"])
    assert not (tmp_path / "app.bin").exists()


def test_image_info_fails_on_a_damaged_or_missing_file(hubctl, tmp_path):
    assert "app.bin: No such file" in hubctl("image-info", "app.bin").complaint()
    for data, cause in ((b"", "no app image"), (stock_bytes()[:-1], "cut short")):
        (tmp_path / "app.bin").write_bytes(data)
        assert cause in hubctl("image-info", "app.bin").complaint()


def test_a_colleague_s_image_boots_while_their_key_is_trusted(hubctl, become, tmp_path):
    become("ada")
    key = hubctl("build", edited_firmware(tmp_path), "--json").json()["signer"]
    become("me")

    def boots():
        return hubctl("image-info", "firmware.bin", "--json").json()["boots"]

    assert not boots()
    secret = (tmp_path / "ada/signing-key").read_text().strip()
    assert secret not in hubctl("trust", "add", secret).complaint()
    assert hubctl("trust", "add", key, "Ada").status == 0
    assert hubctl("trust", "list", "--json").json()["colleagues"] == [{"key": key, "name": "Ada"}]
    assert boots()
    assert hubctl("trust", "remove", "Ada").status == 0
    assert not boots()
    assert "No colleague" in hubctl("trust", "remove", "Ada").complaint()


def test_the_client_commands_work_with_edited_firmware(hubctl, stored_hub, tmp_path):
    hub = stored_hub(firmware=edited_firmware(tmp_path, tool_that()))
    assert hubctl("call", "test.run", "--json").json()["done"] is True
    assert "Kitchen lamp" in hubctl("devices").out
    assert hubctl("act", "kitchen lamp", "light.power=on").status == 0
    hub.settle()
    assert hub.device("Kitchen lamp").state["light"]["power"] is True
