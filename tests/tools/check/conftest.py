import shutil
from pathlib import Path

import pytest

import hubemu_firmware
from hubemu.esp32.loader import load_folder
from hubemu.lan import connection, messages
from hubemu.lan.calls import decode_call
from hubemu_tools.check import session
from tests.tools.check.support import HOME, Doctor


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(session, "PAUSE_SECONDS", 0)


@pytest.fixture
def doctor(monkeypatch):
    """Stands between every LAN connection and the firmware."""
    doctor = Doctor()
    monkeypatch.setitem(
        connection._HANDLERS,
        messages.CALL.id,
        lambda link, body: doctor.handle(link, decode_call(body)),
    )
    return doctor


@pytest.fixture
def make_hub(hub_factory, monkeypatch, tmp_path):
    """A hub whose firmware has these edits, each (module, old text, new text)."""

    def make(*edits, home=HOME, **options):
        with monkeypatch.context() as patch:
            if edits:
                folder = shutil.copytree(Path(hubemu_firmware.__file__).parent, tmp_path / "edited")
                for module, old, new in edits:
                    source = (folder / f"{module}.py").read_text("utf-8")
                    assert old in source
                    (folder / f"{module}.py").write_text(source.replace(old, new), "utf-8")
                patch.setattr("hubemu.keeper.stock_image", lambda: load_folder(folder))
            hub = hub_factory(home, **{"boot_ms": 100_000} | options)
        monkeypatch.setenv("ALYT_LAN_NOISE_KEY", hub.key)
        return hub

    return make
