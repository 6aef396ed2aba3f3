"""Where a gateway's files are, and how the YAML ones are opened."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from hubemu.document import MAX_BYTES, Item, from_yaml
from hubemu.errors import HubError
from hubemu.spelling import shown

from ..scenarios.reading import Fields, fields_of

FORMAT_VERSION = 1
DEFAULT_AUTH = Path("config/auth.yaml")


class Files(NamedTuple):
    auth: Path
    settings: Path
    rules: Path
    data: Path

    @classmethod
    def beside(cls, auth: Path) -> "Files":
        return cls(
            auth, *(auth.parent / name for name in ("settings.yaml", "rules", "gateway-data"))
        )

    def rule_files(self) -> list[Path]:
        found = sorted(self.rules.iterdir()) if self.rules.is_dir() else []
        return [
            path
            for path in found
            if path.suffix.lower() in (".yaml", ".yml", ".json") and not path.name.startswith(".")
        ]


def read_document(path: Path) -> Item:
    try:
        with path.open("rb") as file:
            return from_yaml(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise HubError(f"Cannot read {path}: {error.strerror}.") from None


def versioned_fields(item: Item, what: str, keys: Collection[str]) -> Fields:
    """A key with no value is refused, since leaving out a condition would widen a rule."""
    fields = fields_of(item, what, ("version", *keys))
    if "version" in fields and (version := fields["version"].scalar("version")) != FORMAT_VERSION:
        raise fields["version"].error(
            f"This hubemu reads version {FORMAT_VERSION}, not {shown(version)}."
        )
    return fields


def required(fields: Fields, name: str, item: Item) -> Item:
    if name not in fields:
        raise item.error(f"{name} is missing.")
    return fields[name]
