import pytest


@pytest.fixture(autouse=True)
def _own_binding_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_BINDING_KEYS", str(tmp_path / "binding-keys"))


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    """These two pass in real time, and no test here rests on their length."""
    monkeypatch.setattr("hubemu.real_radio.link._BETWEEN_LOOKS", 10_000)
    monkeypatch.setattr("hubemu.real_radio.port._SETTLING_TIME", 100_000)
