"""The update service, through real sockets, and with the power cut at each flash operation."""

import json
from base64 import b64encode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import Hub, HubError
from hubemu.esp32 import resets
from hubemu.esp32.flash import partitions
from hubemu.esp32.ota import Updater
from hubemu.firmware_image import Trust, stock_bytes
from hubemu.firmware_image.format import encode
from hubemu.firmware_image.signing import SigningKey
from hubemu.lan.ota_service import CHUNK_BYTES
from hubemu_tools.ota_client import OtaRefused, RolledBack
from tests.emulator.flash.power_cuts import every_cut, sampled
from tests.ota_support import HOME, client_of, image_of, title_on
from tests.support import act, belief, truth

pytestmark = pytest.mark.hub(HOME, clock="frozen")

PLACES = {each.label: each for each in partitions.default_table()}
CRASHES_AT_BOOT = {"app": "def boot(board, retained):\n    raise ValueError('no')"}


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return {title: image_of(tmp_path_factory.mktemp(title), title) for title in "ABC"}


def written(hub, label):
    with hub._core.entered():
        return hub._world.esp32.flash.written(PLACES[label].offset, PLACES[label].size)


def refusal(function, *args, **arguments):
    with pytest.raises(OtaRefused) as caught:
        function(*args, **arguments)
    return caught.value


def install(hub, image, confirm=True):
    with client_of(hub) as client:
        status = client.update(image.data)
        return client.confirm() if confirm else status


def check_home(hub):
    """Each device is still paired, and is read and operated through its link."""
    hub.settle()
    assert hub.call("alyt.enumerate")["total"] == len(hub.devices)
    for name, field in (("Lamp", "light.power"), ("Plug", "switch.power"), ("Door", "lock.locked")):
        device = hub.device(name)
        wanted = not truth(device)[field]
        act(hub, device, field, wanted)
        hub.settle()
        assert belief(hub, device)[field] == truth(device)[field] == wanted


def test_updates_take_turns_in_the_slots_and_last(hub, images):
    for title, slot in zip("ABC", ("ota_0", "ota_1", "ota_0"), strict=True):
        status = install(hub, images[title])
        assert (status["partition"], status["pending"]) == (slot, False)
        hub.advance(61)
        hub.reboot()
        assert title_on(hub) == title
    check_home(hub)


def power_cut(hub):
    hub.fault("power-cut").end()


@pytest.mark.parametrize("mishap", [Hub.reboot, power_cut, lambda hub: hub.advance(60)])
def test_an_unconfirmed_image_gives_way(hub, images, mishap):
    install(hub, images["A"])
    assert install(hub, images["B"], confirm=False)["confirmWithinMs"] == 60_000
    hub.advance(59)
    assert title_on(hub) == "B"
    mishap(hub)
    assert title_on(hub) == "A"
    with client_of(hub) as client:
        assert refusal(client.ask, "confirm", sha256=images["B"].sha256).code == "not_running"
    assert install(hub, images["C"])["partition"] == "ota_1"
    check_home(hub)


def test_a_state_folder_keeps_only_a_confirmed_image(images, tmp_path):
    for title, confirm in (("A", True), ("B", False)):
        with Hub(HOME, state=tmp_path / "state") as hub:
            install(hub, images[title], confirm)
        with Hub(state=tmp_path / "state") as hub:
            assert title_on(hub) == "A"


def test_a_snapshot_of_a_pending_image_opens_on_the_earlier_one(hub, images):
    install(hub, images["A"], confirm=False)
    hub.restore(hub.snapshot())
    assert title_on(hub) == "stock"
    assert not install(hub, images["B"])["pending"]


@pytest.mark.hub(watchdog=0.5)
@pytest.mark.parametrize(
    "flaw",
    [
        CRASHES_AT_BOOT,
        {"tools": "1 / 0"},
        {"tools": "Tool.definition = lambda self: self.nothing"},
        {"app": "App.entities = lambda self: self.nothing"},
        {"app": "def spin(*_):\n    while True:\n        pass\nApp.mcp_request = spin"},
    ],
    ids=["boot", "import", "request", "listing", "hang"],
)
def test_a_crashing_image_gives_way(hub, tmp_path, flaw):
    with hub.expect_crash(), pytest.raises(RolledBack, match="did not stay up"):
        install(hub, image_of(tmp_path, "bad", **flaw))
    assert title_on(hub) == "stock"
    check_home(hub)


def test_an_image_that_talks_nonsense_is_rolled_back(hub, tmp_path):
    image = image_of(tmp_path, "bad", app="App.mcp_request = lambda *_: b'what?'")
    with pytest.raises(RolledBack, match="wrong answer"):
        install(hub, image)
    assert title_on(hub) == "stock"


def test_a_bad_image_changes_nothing(hub, images):
    good = images["A"]
    named = (good.modules, good.project, good.version)
    flipped = bytearray(good.data)
    flipped[5000] ^= 1
    epoch = hub.call("alyt.memory")["epoch"]
    with client_of(hub) as client:
        for data, cause in (
            (bytes(flipped), "checksum"),
            (good.data[:-1] + bytes([good.data[-1] ^ 1]), "SHA-256"),
            (good.data[:-100], "cut short"),
            (b"x", "no app image"),
            (encode(*named, good.board_version, None), "not signed"),
            (encode(*named, good.board_version, SigningKey(bytes(32))), "do not trust"),
            (encode(*named, good.board_version + 1, Trust().signing_key()), "Board version"),
        ):
            refused = refusal(client.update, data)
            assert (refused.code, cause in str(refused)) == ("bad_image", True)
            assert not written(hub, "otadata") and not written(hub, "ota_0")
    assert hub.call("alyt.memory")["epoch"] == epoch


def test_one_upload_at_a_time_in_order_and_within_bounds(hub):
    def chunk(size):
        return b64encode(bytes(size)).decode()

    with client_of(hub) as first, client_of(hub) as second:
        assert refusal(first.ask, "begin", size=PLACES["ota_0"].size + 1).code == "too_large"
        first.ask("begin", size=CHUNK_BYTES + 10)
        assert refusal(second.ask, "begin", size=1).code == "busy"
        assert refusal(second.ask, "abort").code == "no_upload"
        assert refusal(second.ask, "write", offset=0, data=chunk(1)).code == "no_upload"
        for offset, data in ((1, chunk(1)), (0, chunk(CHUNK_BYTES + 1)), (0, ""), (0, "é")):
            assert refusal(first.ask, "write", offset=offset, data=data).code == "invalid_argument"
        first.ask("write", offset=0, data=chunk(CHUNK_BYTES))
        assert "room for 10" in str(refusal(first.ask, "write", offset=CHUNK_BYTES, data=chunk(11)))
        assert refusal(first.ask, "finish").code == "invalid_argument"
        assert written(hub, "ota_0")
        first.__exit__()
        assert not written(hub, "ota_0")
        second.ask("begin", size=1)
        assert not second.ask("abort")["uploading"]


def test_a_silent_client_loses_its_upload(hub):
    now = 0
    updater = Updater(hub._world.esp32, lambda: now)
    ask(updater, "begin", size=10)
    now = 30
    assert ask(updater, "begin", connection=2, size=10)["error"] == "busy"
    now = 31
    assert "error" not in ask(updater, "begin", connection=2, size=10)
    assert ask(updater, "write", offset=0, data="AA==")["error"] == "no_upload"


def test_a_pending_image_starts_no_update_and_can_be_rolled_back(hub, images):
    with client_of(hub) as client:
        assert refusal(client.roll_back).code == "no_fallback"
        assert refusal(client.confirm).code == "not_pending"
        client.update(images["A"].data)
        assert refusal(client.update, images["B"].data).code == "pending"
        assert client.roll_back()["partition"] == "factory"


def test_confirmed_images_roll_back_one_by_one(hub, images):
    install(hub, images["A"])
    install(hub, images["B"])
    with client_of(hub) as client:
        for title in ("A", "stock"):
            client.roll_back()
            assert title_on(hub) == title


def test_it_works_without_mcp(hub_factory, images):
    status = install(hub_factory(mcp="none"), images["A"])
    assert (status["sha256"], status["pending"]) == (images["A"].sha256, False)


def test_it_revives_a_hub_with_nothing_to_boot(hub):
    with hub._core.entered():
        hub._world.esp32.flash.erase(PLACES["factory"].offset, PLACES["factory"].size)
    hub.reboot()
    with client_of(hub) as client:
        assert client.status()["sha256"] is None
        client.update(stock_bytes())
        client.confirm()
    check_home(hub)


def test_a_full_disk_undoes_the_step_that_it_could_not_store(hub, images):
    def full():
        raise HubError("No space left on device.")

    flash = hub._world.esp32.flash
    with client_of(hub) as client:
        flash.sync, sync = full, flash.sync
        assert refusal(client.update, images["A"].data).code == "not_stored"
        flash.sync = sync
        client.update(images["B"].data)
        flash.sync = full
        assert refusal(client.confirm).code == "not_stored"
    hub.reboot()
    assert title_on(hub) == "stock"


def ask(updater, operation, connection=1, **arguments):
    request = json.dumps({"operation": operation, **arguments}).encode()
    return json.loads(updater.handle(connection, request))


def whole_update(esp32, image):
    """On this thread, where a power cut can be caught."""
    updater = Updater(esp32)
    ask(updater, "begin", size=image.size)
    for offset in range(0, image.size, CHUNK_BYTES):
        data = b64encode(image.data[offset : offset + CHUNK_BYTES]).decode()
        ask(updater, "write", offset=offset, data=data)
    ask(updater, "finish")
    updater.restart()
    updater.stopped()
    updater.booted()
    assert not ask(updater, "confirm", sha256=image.sha256)["pending"]


@sampled(23)
@pytest.mark.parametrize("earlier", ["", "AB"])
def test_a_power_cut_at_any_flash_operation_of_an_update(hub, images, earlier, stride):
    for title in earlier:
        install(hub, images[title])
    snapshot, old = hub.snapshot(), title_on(hub)
    for cut in every_cut(images["C"].size // CHUNK_BYTES + 8, stride):
        with Hub(snapshot=snapshot, clock="frozen") as copy:
            esp32 = copy._world.esp32
            with copy._core.entered(), cut.on(esp32.flash):
                whole_update(esp32, images["C"])
            copy._core.reset(resets.POWER_ON)
            assert title_on(copy) in ((old, "C") if cut.happened else ("C",)), cut
            copy.reboot()
            assert title_on(copy) == (old if cut.happened else "C"), cut
            check_home(copy)
            install(copy, images["A"])


def test_a_power_cut_at_any_flash_operation_of_a_rollback(hub, images):
    install(hub, images["A"])
    snapshot = hub.snapshot()
    for cut in every_cut(at_least=2):
        with Hub(snapshot=snapshot, clock="frozen") as copy:
            install(copy, images["B"], confirm=False)
            with copy._core.entered(), cut.on(copy._world.esp32.flash):
                copy._world.esp32.reboot()
            copy._core.reset(resets.POWER_ON)
            assert title_on(copy) == "A", cut
            check_home(copy)


VALUES = st.integers(-1, 2**33) | st.integers(0, 4) | st.sampled_from(["AAAA", "", None, 1.5, []])
NAMES = st.sampled_from(["size", "offset", "data", "sha256", "confirmSeconds"])
OPERATIONS = st.sampled_from(["status", "begin", "write", "finish", "abort", "confirm", "rollback"])
REQUESTS = st.binary(max_size=20) | st.builds(
    lambda operation, given: json.dumps({"operation": operation, **given}).encode(),
    OPERATIONS | VALUES,
    st.dictionaries(NAMES, VALUES, max_size=2),
)


def test_any_requests_are_answered_and_boot_nothing(hub):
    updater = Updater(hub._world.esp32)

    @given(st.lists(st.tuples(st.integers(1, 2), REQUESTS), max_size=8))
    def check(requests):
        for connection, request in requests:
            assert isinstance(json.loads(updater.handle(connection, request)), dict)
        assert not updater.restart_due and not written(hub, "otadata")

    check()


def test_a_confirmed_image_in_a_boot_loop_can_be_rolled_back(hub, tmp_path):
    flaw = (
        "_boot = boot\n"
        "def boot(board, retained):\n"
        "    assert board.storage.get('booted') is None\n"
        "    board.storage.put('booted', b'1')\n"
        "    return _boot(board, retained)"
    )
    install(hub, image_of(tmp_path, "bad", app=flaw))
    with hub.expect_crash():
        hub.reboot()
    with client_of(hub) as client:
        assert client.status()["sha256"] is None
        assert client.roll_back()["partition"] == "factory"
    check_home(hub)
