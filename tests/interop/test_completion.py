import pytest

from hubemu import Hub
from hubemu_tools.control.server import serving
from tests.interop.peers import ROOT, require
from tests.tools.test_completion import HOME, TYPED_AND_MEANT, terminal

pytestmark = pytest.mark.interop


@pytest.mark.parametrize(
    ("shell", "options", "setup"),
    [
        ("zsh", "-fi", 'autoload -U compinit; compinit -uD; eval "$(hubctl completion zsh)"'),
        ("fish", "-Ni", "hubctl completion fish | source"),
    ],
    ids=["zsh", "fish"],
)
def test_tab(shell, options, setup, tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_STATE", str(state := tmp_path / "state"))
    command = [require(ROOT / ".peers/newest/bin" / shell), options]
    with (
        Hub(HOME, state=state) as hub,
        serving(hub, state),
        terminal(command, setup, tmp_path) as words_after,
    ):
        for keys, meant in TYPED_AND_MEANT:
            assert words_after(keys) == meant
    assert not (tmp_path / "hit").exists()
