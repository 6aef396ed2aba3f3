import pytest


@pytest.fixture(autouse=True)
def config(tmp_path, monkeypatch):
    """Each test is a new user, with no key."""
    monkeypatch.setenv("HUBEMU_CONFIG", str(tmp_path / "config"))
    return tmp_path / "config"
