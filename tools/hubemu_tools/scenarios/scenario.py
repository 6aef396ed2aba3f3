"""A scenario file, found and checked."""

from pathlib import Path
from typing import Any, NamedTuple

from hubemu import HomeError, Hub
from hubemu.document import MAX_BYTES, Item, from_yaml
from hubemu.esp32.settings import Settings
from hubemu.home.description import as_document, load_home
from hubemu.snapshot import Snapshot
from hubemu.spelling import folded

from .. import reading
from .agent_port import ADAPTERS
from .stage import Step
from .steps import StepReader

FORMAT_VERSION = 1
PACKS = Path(__file__).with_name("packs")

_KEYS = ("version", "name", "description", "home", "snapshot", "hub", "needs_adapter", "steps")


class Scenario(NamedTuple):
    """`source` is what names it on a command line, and `hub` the arguments of its `Hub`."""

    source: str
    name: str
    description: str
    hub: dict[str, Any]
    needs_adapter: str | None
    first_agent_step: str | None
    steps: list[Step]


def built_in() -> dict[str, Path]:
    """By `pack/scenario`."""
    paths = sorted(path for path in PACKS.glob("*/*.yaml"))
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def find(given: str) -> dict[str, Path]:
    """A file, or else the built-in scenarios that have this name or are in this pack."""
    if not Path(given).is_file():
        wanted = folded(given).rstrip("/")
        found = {
            name: path for name, path in built_in().items() if wanted in (name, path.parent.name)
        }
        if found:
            return found
    return {given: Path(given)}


def load(source: str, path: Path) -> Scenario:
    """Raises a `HomeError` with file, line and cause for any mistake that shows without a run."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HomeError(f"{source}: {error.strerror}. --list shows the built-in ones.") from None
    document = from_yaml(data, source)
    _check_version(document)
    fields = reading.fields_of(document, "scenario", _KEYS)
    if "steps" not in fields:
        raise document.error("A scenario needs `steps:`.")
    name, description = (
        " ".join(fields[key].text(key).split()) if key in fields else ""
        for key in ("name", "description")
    )
    adapter = None
    if "needs_adapter" in fields:
        adapter = fields["needs_adapter"].choice("adapter", ADAPTERS)
    arguments = _house(fields, path.parent) | _hub_options(fields)
    with reading.blamed(
        fields.get("hub") or fields.get("snapshot") or fields.get("home", document)
    ):
        rehearsal = Hub(clock="frozen", **arguments)
    with rehearsal:
        reader = StepReader(rehearsal)
        steps = reader.read(fields["steps"], "steps")
    return Scenario(
        source, name or path.stem, description, arguments, adapter, reader.first_agent_step, steps
    )


def _check_version(document: Item) -> None:
    """First, since a later version may have keys that this one lacks."""
    for key, given in document.entries("A scenario"):
        if folded(key.value) == "version" and given.scalar("version") != FORMAT_VERSION:
            raise given.error(f"This release reads version {FORMAT_VERSION} only.")


def _house(fields: reading.Fields, folder: Path) -> dict[str, Any]:
    if "snapshot" in fields:
        if "home" in fields:
            raise fields["snapshot"].error("A snapshot holds its home. Remove `home:`.")
        path = _path(fields["snapshot"], "snapshot", folder)
        with reading.blamed(fields["snapshot"]):
            return {"snapshot": Snapshot.load(path)}
    home = fields.get("home")
    if home is None or folded(str(home.value)) == "demo":
        return {}
    if home.is_mapping:
        return {"home": as_document(load_home(home))}
    path = _path(home, "home", folder)
    with home.blamed():
        return {"home": as_document(load_home(path))}


def _path(item: Item, what: str, folder: Path) -> Path:
    text = item.text(what)
    if "\0" in text:
        raise item.error("A path holds no NUL.")
    return folder / text


def _hub_options(fields: reading.Fields) -> dict[str, Any]:
    if "hub" not in fields:
        return {}
    options: dict[str, Any] = {}
    for key, given in reading.fields_of(fields["hub"], "hub", ("seed", *Settings._fields)).items():
        options[key] = folded(given.text(key)) if key == "mcp" else reading.whole_number(given, key)
        if key != "seed":
            with reading.blamed(given):
                Settings(**{key: options[key]}).check()
    return options
