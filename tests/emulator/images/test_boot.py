import pytest

from hubemu import BadImage, Hub, HubError, Snapshot
from hubemu.esp32.flash import otadata
from hubemu.esp32.resets import RESET_PIN
from hubemu.firmware_image import Trust, build, stock_bytes
from hubemu.firmware_image.signing import SigningKey, key_text
from tests.edited_firmware import edited_firmware
from tests.emulator.images.support import LAMP, booted, burn, image, tool_that
from tests.support import act

pytestmark = pytest.mark.hub(LAMP, clock="frozen")

STRANGER = SigningKey(bytes(32))


def has_tool(hub):
    try:
        return hub.call("test.run")["done"]
    except HubError as error:
        assert "tool" in str(error).lower()
        return False


def test_a_fresh_hub_has_its_boot_log(hub):
    assert hub.console.lines[1] == "rst:0x1 (POWERON),boot:0x8 (SPI_FAST_FLASH_BOOT)"
    assert "boot: Loaded app from partition factory at offset 0x10000" in hub.console
    assert "zigbee: Network up" in hub.console


@pytest.mark.parametrize(
    ("reset", "code", "reason"),
    [
        (lambda hub: hub.reboot(), "0xc", "software (3)"),
        (lambda hub: hub.fault("watchdog"), "0xc", "task watchdog (6)"),
        (lambda hub: hub.fault("power-cut").end(), "0x1", "power-on (1)"),
    ],
)
def test_the_console_tells_why_the_hub_started(hub, reset, code, reason):
    hub.console.clear()
    reset(hub)
    assert hub.console.lines[1].startswith(f"rst:{code} ")
    assert hub.console.lines[2] == f"I (0) boot: Reset reason: {reason}"
    assert hub.crashes == []


def test_the_console_is_bounded_and_cannot_steer_a_terminal(hub_factory, tmp_path):
    code = "for n in range(1100): app.board.log(2, 'noisy', '\\x1b[2J' + 'x' * 5000)"
    hub = hub_factory(firmware=edited_firmware(tmp_path, tool_that(code)))
    hub.call("test.run")
    lines = hub.console.lines
    assert len(lines) == 1000 and len(lines[-1]) < 1100 and "noisy: \\x1b[2J" in lines[-1]


def test_print_goes_to_the_console_of_its_own_hub(hub_factory, tmp_path, capsys):
    folder = edited_firmware(tmp_path, tool_that("print('at', 1)"))
    one, other = hub_factory(firmware=folder), hub_factory(firmware=folder)
    one.call("test.run")
    assert (one.console.lines[-1], capsys.readouterr().out) == ("at 1", "")
    assert "at 1" not in other.console.lines


def test_hubs_in_one_process_run_a_folder_a_file_and_the_stock_image(hub_factory, tmp_path, config):
    folder = edited_firmware(tmp_path, tool_that())
    from_folder, stock = hub_factory(firmware=folder), hub_factory()
    assert not config.exists()
    (tmp_path / "app.bin").write_bytes(build(folder))
    hubs = [from_folder, hub_factory(firmware=tmp_path / "app.bin"), stock]
    assert [has_tool(hub) for hub in hubs] == [True, True, False]
    assert [booted(hub) and has_tool(hub) for hub in hubs] == [True, True, False]
    assert hub_factory(snapshot=from_folder.snapshot(), home=None, firmware=folder).call("test.run")


def test_what_a_firmware_keeps_in_its_modules_is_lost_at_a_reset(hub_factory, tmp_path):
    edits = ("tools", "", "SEEN = []\n"), tool_that("SEEN.append(1)", "return {'n': len(SEEN)}")
    folder = edited_firmware(tmp_path, *edits)
    one, other = hub_factory(firmware=folder), hub_factory(firmware=folder)
    assert [hub.call("test.run")["n"] for hub in (one, one, other)] == [1, 2, 1]
    one.reboot()
    assert one.call("test.run")["n"] == 1


def test_a_folder_s_image_boots_nowhere_else(hub_factory, tmp_path):
    folder = edited_firmware(tmp_path, tool_that())
    with Hub(LAMP, firmware=folder, state=tmp_path / "state") as own:
        snapshot, unsigned = own.snapshot(), own._world.esp32.flash.read(0x10000, 2**19)
    assert not has_tool(hub_factory(state=tmp_path / "state"))
    other = hub_factory(home=None, snapshot=Snapshot(bytes(snapshot)))
    assert not has_tool(other)
    burn(other, unsigned)
    assert booted(other) is None and "not signed" in other.console


def test_nothing_of_an_untrusted_image_runs_however_it_comes(hub_factory, tmp_path):
    mark = tmp_path / "ran"
    theirs = image(f"open({str(mark)!r}, 'w').close()\n", STRANGER)
    (tmp_path / "app.bin").write_bytes(theirs)
    Trust().add(key_text(STRANGER.public), "Ada")
    with Hub(LAMP, firmware=tmp_path / "app.bin", state=tmp_path / "state") as trusting:
        snapshot = bytes(trusting.snapshot())
    assert Snapshot(snapshot).resumes
    mark.unlink()
    Trust().remove("Ada")

    with pytest.raises(BadImage, match=r"app\.bin: .* do not trust"):
        hub_factory(firmware=tmp_path / "app.bin")
    flashed = hub_factory()
    burn(flashed, theirs)
    flashed.reboot()
    stored = hub_factory(state=tmp_path / "state")
    for hub in (flashed, stored, hub_factory(home=None, snapshot=Snapshot(snapshot))):
        with pytest.raises(HubError, match=r"No bootable app.* do not trust"):
            hub.call("alyt.memory")
        assert "hubctl trust add" in hub.console
    assert not mark.exists()

    Trust().add(key_text(STRANGER.public))
    assert booted(stored) == "factory" and mark.exists()


def test_an_image_for_another_board_is_refused(hub, hub_factory, tmp_path):
    burn(hub, image(board_version=99))
    assert booted(hub) is None and "built for Board version 99" in hub.console
    with pytest.raises(BadImage, match="Board version 77"):
        hub_factory(firmware=edited_firmware(tmp_path, ("board", "", "BOARD_VERSION = 77\n")))


def test_otadata_chooses_and_a_damaged_image_falls_back(hub):
    burn(hub, image(), "ota_0", otadata.VALID)
    burn(hub, image(), "ota_1", otadata.VALID)
    assert booted(hub) == "ota_1"
    for damaged, next_best in (("ota_1", "ota_0"), ("ota_0", "factory"), ("factory", None)):
        burn(hub, image()[:-1] + b"?", damaged)
        assert booted(hub) == next_best
        assert f"esp_image: {damaged}: The image is damaged" in hub.console
    burn(hub, stock_bytes())
    assert booted(hub) == "factory"
    act(hub, hub.device("Lamp"), "light.power", True)
    hub.settle()
    assert hub.device("Lamp").state["light"]["power"] is True


def test_an_unconfirmed_image_gets_one_boot(hub):
    burn(hub, image(), "ota_0", otadata.NEW)
    assert [booted(hub) for _ in range(3)] == ["ota_0", "factory", "factory"]
    burn(hub, b"")
    assert booted(hub) is None


def test_a_new_image_that_crashes_is_rolled_back(hub):
    burn(hub, image("1 / 0\n"), "ota_0", otadata.NEW)
    with hub.expect_crash() as crashes:
        assert booted(hub) == "factory"
    assert len(crashes) == 1


def test_a_hub_with_an_erased_flash_says_so_and_lets_time_pass(hub):
    with hub._core.gate:
        flash = hub._world.esp32.flash
        flash.erase(0, flash.size)
    assert booted(hub) is None
    hub.device("Lamp").set("light", power=True)
    hub.advance(3600)
    with pytest.raises(HubError, match=r"No bootable app\. There is no partition table"):
        hub.new_effect()
    assert "No bootable app" in hub.console.lines[-1]
    assert hub.trace.entries(last=1)


def test_download_mode_lasts_until_a_reset(hub):
    with hub._core.gate:
        hub._world.esp32.enter_download_mode()
    assert hub.console.lines[-1] == "waiting for download"
    with pytest.raises(HubError, match="download mode"):
        hub.call("alyt.memory")
    hub._core.reset(RESET_PIN)
    assert hub.call("alyt.enumerate")["total"] == 1
