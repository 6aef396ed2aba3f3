"""The examples in the docs run, their links lead somewhere, and their tables miss nothing."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hubemu import Hub
from hubemu.esp32.loader import stock_image
from hubemu.home.kinds import KINDS
from hubemu.matter.devices import modelled_commands
from hubemu_tools.control.server import serving

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(language):
    return [
        pytest.param(code, id=f"{page.name}-{number}")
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
        pytester.runpytest_subprocess("--asyncio-mode=auto").assert_outcomes(passed=1)
    else:
        exec(code, {})


@pytest.mark.parametrize("code", examples("sh"))
def test_shell_examples(code, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "HUBEMU_STATE": str(tmp_path / "state")}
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_tests_exist(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists()
    for name in re.findall(r"`(test_\w+\.py)`", text):
        assert any((ROOT / "tests").rglob(name))


def test_the_references_follow_the_tables():
    for tool in stock_image().tools():
        for argument in tool["inputSchema"]["properties"]:
            assert f"`{argument}" in row("docs/tools.md", tool["name"])
    for capability in stock_image().paths()["capabilities"]:
        for field in capability["fields"]:
            emphasis = {"set": "**", "press": "*"}.get(field.get("command"), "")
            key = f" {emphasis}`{field['key']}`{emphasis}"
            assert key in row("docs/tools.md", capability["capability"])
    for kind, capabilities in KINDS.items():
        for capability in capabilities:
            assert f"`{capability}`" in row("docs/home-file.md", kind)


def test_the_modelled_matter_commands_are_listed():
    rows = re.findall(
        r"^\| ([\w, ]+) \| ([\w, ]+) \|$", (ROOT / "docs/fidelity.md").read_text("utf-8"), re.M
    )
    listed = {
        cluster: names.split(", ") for clusters, names in rows for cluster in clusters.split(", ")
    }
    assert {cluster: listed.get(cluster) for cluster in modelled_commands()} == modelled_commands()
