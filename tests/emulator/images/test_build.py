import hashlib
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import BadImage, BuildError, HubError
from hubemu.firmware_image import Trust, build, format, parse, stock_bytes, verify
from hubemu.firmware_image.micropython_check import check
from hubemu.firmware_image.signing import SigningKey, key_text
from hubemu.firmware_image.sources import STOCK_FOLDER, stock_sources
from hubemu_firmware import NAME, VERSION
from tests.edited_firmware import edited_firmware
from tests.emulator.images.snippets import ACCEPTED, REFUSED
from tests.emulator.images.support import image

STRANGER = SigningKey(bytes(range(32)))
SMALL = format.encode({"app": b"pass\n", "board": b""}, "p", "1", 1, STRANGER)


def resealed(data):
    """With the checksum and the hash made right again."""
    return format._sealed(data[32 : 32 + int.from_bytes(SMALL[28:32], "little")])


def test_an_image_holds_the_sources_and_tells_of_itself():
    built = verify(build(STOCK_FOLDER.parent))
    assert (built.project, built.version, built.modules) == (NAME, VERSION, stock_sources())
    assert built.signer == Trust().signing_key().public
    assert build(STOCK_FOLDER, signed=False) == stock_bytes()


def test_the_same_bytes_wherever_and_however_the_sources_were_saved(tmp_path):
    folder = edited_firmware(tmp_path)
    for path in folder.glob("*.py"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (folder / ".#tools.py").symlink_to("nowhere")
    (folder / "tools copy.py").write_text("?")
    assert build(folder) == build(STOCK_FOLDER)


@pytest.mark.parametrize(("word", "source"), REFUSED)
def test_what_micropython_cannot_run_is_found(word, source):
    problems = check({"module": source.encode()})
    assert {each.line for each in problems} == {2}
    assert len(problems) == 1 and word in problems[0].text


@pytest.mark.parametrize("source", ACCEPTED)
def test_what_micropython_can_run_is_let_through(source):
    assert check({"module": source.encode()}) == []


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [
        (("extra", "", "\ndef f(:\n"), r"extra\.py:2: invalid syntax"),
        (("extra", "", "\nreturn\n"), r"extra\.py:2: 'return' outside"),
        (("extra", "", "\nprint(missing)\n"), r"extra\.py:2: missing is not defined"),
        (("extra", "", "from .gone import a\n"), r"extra\.py:1: the firmware has no module gone"),
        (("extra", "", "from .board import Plain\n"), r"extra\.py:1: board\.py has no Plain"),
        (("extra", "", "import hubemu_firmware.tlv\n"), "with a dot"),
        (("extra", "", "\0"), r"extra\.py:1: "),
        (("app", "def boot(", "def start("), r"app\.py:1: there is no boot"),
        (("__init__", f'"{VERSION}"', repr("9" * 32)), r"__init__\.py:\d+: VERSION must be"),
    ],
)
def test_a_build_error_has_file_and_line(tmp_path, config, edit, complaint):
    with pytest.raises(BuildError, match=complaint):
        build(edited_firmware(tmp_path, edit))
    assert not config.exists()


def test_a_folder_without_firmware_is_refused(tmp_path):
    with pytest.raises(BuildError, match="holds no firmware"):
        build(tmp_path)


@given(st.integers(0, len(SMALL) - 1), st.integers(1, 255))
def test_no_changed_byte_gets_past_the_checks(position, change):
    data = bytearray(SMALL)
    data[position] ^= change
    with pytest.raises(BadImage):
        parse(data)
    with pytest.raises(BadImage):
        parse(SMALL[:position])
    with suppress(BadImage):
        assert parse(resealed(bytes(data))).size == len(SMALL)


def test_an_edit_with_a_mended_hash_fails_on_the_signature():
    Trust().add(key_text(STRANGER.public))
    assert verify(SMALL + b"\xff" * 100).size == len(SMALL)
    for old, new in ((b"pass", b"exit"), (b"p\0\0", b"q\0\0")):
        with pytest.raises(BadImage, match="signature is wrong"):
            verify(resealed(SMALL.replace(old, new, 1)))


def test_machine_code_and_other_chips_are_named():
    with pytest.raises(BadImage, match="no hubemu firmware"):
        parse(format.bootloader_bytes())
    other = SMALL[:12] + b"\0" + SMALL[13:-32]
    with pytest.raises(BadImage, match="not for an ESP32-S3"):
        parse(other + hashlib.sha256(other).digest())


def test_only_the_stock_image_needs_no_signature(tmp_path, config):
    assert verify(stock_bytes()).signer is None
    with pytest.raises(BadImage, match="not signed"):
        verify(build(edited_firmware(tmp_path, ("app", "", "\n")), signed=False))
    assert not config.exists()


def test_trust_comes_and_goes():
    theirs, key = image(key=STRANGER), key_text(STRANGER.public)
    with pytest.raises(BadImage, match=f"hubctl trust add {key}"):
        verify(theirs)
    Trust().add(key, "Ada")
    assert verify(theirs).version == "2.0"
    assert Trust().remove("Ada") == [key]
    with pytest.raises(BadImage, match="do not trust"):
        verify(theirs)


def test_one_private_key_is_made_however_many_ask_at_once(config):
    with ThreadPoolExecutor(4) as pool:
        keys = set(pool.map(lambda _: Trust().signing_key().public, range(4)))
    assert len(keys) == 1
    assert stat.S_IMODE((config / "signing-key").stat().st_mode) == 0o600
    assert stat.S_IMODE(config.stat().st_mode) == 0o700


def test_a_damaged_key_is_not_replaced(config):
    Trust().signing_key()
    (config / "signing-key").write_text("oops")
    with pytest.raises(HubError, match="signing-key is damaged"):
        build(STOCK_FOLDER)
    assert (config / "signing-key").read_text() == "oops"
