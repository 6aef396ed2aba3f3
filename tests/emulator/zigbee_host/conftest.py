import pytest


@pytest.fixture(autouse=True)
def _own_binding_keys(tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_BINDING_KEYS", str(tmp_path / "binding-keys"))
