"""The project as users install it: in a clean environment, away from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.interop.peers import ROOT, require

pytestmark = [pytest.mark.interop, pytest.mark.timeout(600)]

NEWEST = ROOT / ".peers/newest/bin/python"
WHEELS = ROOT / ".peers/wheels"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PACKAGES = PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
IMPORT_ALL = """
import importlib, pkgutil, sys
for name in sys.argv[1:]:
    package = importlib.import_module(name)
    assert package.__file__.startswith(sys.prefix)
    for module in pkgutil.walk_packages(package.__path__, f"{name}."):
        try:
            importlib.import_module(module.name)
            print(module.name)
        except ModuleNotFoundError as error:
            if not module.name.startswith("hubemu_tools.gateway.") or "hubemu" in error.name:
                raise
"""


def output_of(*command, cwd):
    environment = {name: text for name, text in os.environ.items() if "PYTHON" not in name}
    environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(require(WHEELS))}
    ran = subprocess.run(
        command, cwd=cwd, env=environment, input="", text=True, capture_output=True
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a commit of the checkout would hold."""
    copy = tmp_path_factory.mktemp("repository")
    listed = output_of("git", "ls-files", "-zco", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        output_of(*git, *step, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_the_packages_and_nothing_else(repository, wheel):
    ours = {
        path.relative_to((repository / package).parent).as_posix()
        for package in PACKAGES
        for path in (repository / package).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        held = archive.namelist()
    assert {name for name in held if ".dist-info/" not in name} == ours
    assert {"hubemu/home/demo.yaml", *(f"{Path(each).name}/py.typed" for each in PACKAGES)} <= ours
    assert any(name.endswith("/LICENSE") for name in held)


@pytest.mark.parametrize(("python", "source"), [("ours", "git"), ("newest", "wheel")])
def test_a_new_user_gets_going(python, source, repository, wheel, tmp_path):
    interpreter = require(NEWEST) if python == "newest" else sys.executable
    output_of(interpreter, "-m", "venv", "env", cwd=tmp_path)
    programs = tmp_path / "env/bin"
    project = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    output_of(programs / "pip", "install", "--no-compile", project, "pytest", cwd=tmp_path)

    run = [programs / "hubctl", "run", "--temp", "--port", "0", "--exit-with-stdin"]
    assert output_of(*run, cwd=tmp_path).startswith("ready")
    found = output_of(programs / "hubctl", "catalogue", "search", "E1757", "--json", cwd=tmp_path)
    assert "E1757" in json.dumps(json.loads(found))

    readme = (ROOT / "README.md").read_text("utf-8")
    first_test = re.search(r"^```python\n(.*?)^```", readme, re.M | re.S)[1]
    (tmp_path / "test_first.py").write_text(first_test, "utf-8")
    tested = output_of(programs / "pytest", "-W", "error", "test_first.py", cwd=tmp_path)
    assert "1 passed" in tested
    assert re.search(r"^plugins: hubemu-[\d.]+$", tested, re.M), "another would slow every run"
    assert not list(tmp_path.glob("env/lib/*/site-packages/hubemu/__pycache__/hub.*pytest*"))

    names = [Path(each).name for each in PACKAGES]
    imported = output_of(programs / "python", "-W", "error", "-c", IMPORT_ALL, *names, cwd=tmp_path)
    assert {"hubemu.hub", "hubemu_tools.commands.cpc.probe"} <= set(imported.split())
