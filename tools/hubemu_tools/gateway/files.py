"""Where a gateway's files are, and how those that users write are opened."""

import json
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from hubemu.document import MAX_BYTES, Item, from_python, from_yaml
from hubemu.errors import HomeError, HubError
from hubemu.spelling import shown

from ..adapter.jsonrpc import NOT_JSON, Json, encode
from ..reading import Fields, fields_of

FORMAT_VERSION = 1
DEFAULT_AUTH = Path("config/auth.yaml")

_LONGEST_KEY = 64
_MAX_JSON_BYTES = 128 * 1024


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
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise HubError(f"Cannot read {path}: {error.strerror}.") from None
    if path.suffix.lower() != ".json":
        return from_yaml(data, str(path))
    # YAML would do, but for the pairs of escapes in which JSON writes an emoji.
    if len(data) > _MAX_JSON_BYTES:
        raise HubError(f"{path}: The file is larger than {_MAX_JSON_BYTES // 1024} KiB.")
    try:
        return json_document(json.loads(data, object_pairs_hook=_without_repeats), str(path))
    except NOT_JSON as error:
        raise HubError(f"{path}: Not JSON: {error}.") from None


def json_document(document: Any, where: str) -> Item:
    # Each value's place is spelled out with the keys above it, so long keys would cost much.
    unseen = [document]
    while unseen:
        value = unseen.pop()
        if isinstance(value, dict) and any(len(key) > _LONGEST_KEY for key in value):
            raise HomeError(f"{where}: No key has more than {_LONGEST_KEY} characters.")
        if isinstance(value, dict | list):
            unseen += value.values() if isinstance(value, dict) else value
    return from_python(document, where)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError(
            f"{shown(Counter(key for key, _ in pairs).most_common(1)[0][0])} is given twice"
        )
    encode(members)  # It refuses half a pair of escapes, which could not be stored.
    return members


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
