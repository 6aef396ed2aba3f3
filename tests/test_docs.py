"""The examples in the docs run. test_guides.py has those that build on each other."""

import os
import re
import subprocess

import pytest

from hubemu import Hub
from hubemu.home.kinds import KINDS
from hubemu_tools.control.server import serving
from tests.references import PAGES, ROOT
from tests.warm_python import python, search_path


def examples(language):
    return [
        pytest.param(code, id=f"{page.relative_to(ROOT)}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        )
    ]


def row(page, name):
    return re.search(rf"^\| `{re.escape(name)}` \|.*", (ROOT / page).read_text("utf-8"), re.M)[0]


@pytest.mark.parametrize("code", examples("python"))
def test_python_examples(code, pytester):
    if "def test_" in code:
        pytester.makepyfile(code)
        options = ["--asyncio-mode=auto", f"--basetemp={pytester.path / 'temp'}"]
        pytester.run(python(), "-m", "pytest", *options).assert_outcomes(passed=1)
    else:
        exec(code, {})


@pytest.mark.parametrize("code", examples("sh"))
def test_shell_examples(code, tmp_path):
    environment = os.environ | {"PATH": search_path(), "HUBEMU_STATE": str(tmp_path / "state")}
    with Hub(state=tmp_path / "state") as hub, serving(hub, tmp_path / "state"):
        assert hub.serial_port.name  # As `hubctl run` does, this opens it.
        command = ["bash", "-e", "-o", "pipefail", "-c", code]
        run = subprocess.run(
            command, env=environment, cwd=tmp_path, input="", capture_output=True, text=True
        )
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("code", examples("yaml"))
def test_home_examples(code, tmp_path, hub_factory):
    (tmp_path / "home.yaml").write_text(code, "utf-8")
    assert len(hub_factory(tmp_path / "home.yaml").devices) == code.count("name:")


def test_the_kinds_are_listed_with_their_capabilities():
    for kind, capabilities in KINDS.items():
        for capability in capabilities:
            assert f"`{capability}`" in row("docs/home-file.md", kind)
