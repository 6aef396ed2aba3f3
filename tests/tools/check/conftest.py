import pytest

from hubemu.lan import connection, messages
from hubemu.lan.calls import decode_call
from hubemu_tools.check import session
from tests.edited_firmware import edited_firmware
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
        if edits:
            options["firmware"] = edited_firmware(tmp_path, *edits)
        hub = hub_factory(home, **{"boot_ms": 100_000} | options)
        monkeypatch.setenv("ALYT_LAN_NOISE_KEY", hub.key)
        return hub

    return make
