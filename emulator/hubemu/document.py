"""A YAML file, or the same data as Python values, in which each value knows where it stands."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import yaml

from .errors import HomeError
from .spelling import choose, shown

MAX_BYTES = 4 * 1024 * 1024
_MAX_DEPTH = 16
_MAX_MERGED_KEYS = 64
_BOOLEANS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
# A file of keys, given in the place of another, reads as one text.
_MAYBE_A_KEY = re.compile(r"\S{32}")
_NULLS = ("", "~", "null", "Null", "NULL")


class Item:
    """`value` is a list of items, a list of key and value items if `is_mapping`, or a scalar.

    A scalar from YAML stays text until its use is known, so a room can be called `No` or `101`.
    """

    __slots__ = ("from_yaml", "is_mapping", "value", "where")

    def __init__(self, value: Any, where: str, from_yaml: bool, is_mapping: bool = False) -> None:
        self.value = value
        self.where = where
        self.from_yaml = from_yaml
        self.is_mapping = is_mapping

    def error(self, message: str) -> HomeError:
        return HomeError(f"{self.where}: {message}")

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Say that an error raised inside is about this item."""
        try:
            yield
        except HomeError as error:
            raise type(error)(f"{self.where}: {error}") from None

    def entries(self, what: str) -> list[tuple["Item", "Item"]]:
        if self.value is None:
            return []
        if not self.is_mapping:
            raise self.error(f"{what} is a mapping of `key: value`, not {self._shown()}.")
        return list(self.value)

    def fields(self, what: str, keys: Collection[str]) -> dict[str, "Item"]:
        """The entries that have a value, by the known key that each spells."""
        fields = {}
        for key, item in self.entries(what):
            with key.blamed():
                name = choose(f"{what} key", key.value, keys)
            if name in fields:
                raise key.error(f"{name} is given twice.")
            fields[name] = item
        return {name: item for name, item in fields.items() if item.value is not None}

    def items(self, what: str) -> list["Item"]:
        if self.is_mapping or not isinstance(self.value, list):
            raise self.error(f"{what} is a list, each entry after a `- `, not {self._shown()}.")
        return self.value

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.error(f"{what} is text, not {self._shown()}.")
        return self.value

    def choice(self, what: str, choices: Collection[str]) -> str:
        text = self.text(what)
        with self.blamed():
            return choose(what, text, choices)

    def path(self, what: str) -> str:
        """One that a file names is taken from that file's folder."""
        text = os.fspath(self.value) if isinstance(self.value, os.PathLike) else self.text(what)
        if "\0" in text:
            raise self.error("A path holds no NUL.")
        folder = os.path.dirname(self.where.rpartition(":")[0]) if self.from_yaml else ""
        return os.path.join(folder, os.path.expanduser(text))

    def scalar(self, what: str) -> Any:
        """A boolean or a number, if the text spells one."""
        if isinstance(self.value, list):
            raise self.error(f"{what} is a single value, not {self._shown()}.")
        if not self.from_yaml or self.value is None:
            return self.value
        for number in (int, float):
            try:
                return number(self.value)
            except ValueError:
                pass
        return _BOOLEANS.get(self.value.lower(), self.value)

    def _shown(self) -> str:
        if isinstance(self.value, str) and _MAYBE_A_KEY.search(self.value):
            return "(a long text)"
        return shown({} if self.is_mapping else self.value)


def from_python(value: Any, where: str, depth: int = 0) -> Item:
    if depth > _MAX_DEPTH:
        raise HomeError(f"{where}: Nested more than {_MAX_DEPTH} deep.")
    if isinstance(value, Mapping):
        pairs = [
            (Item(key, where, False), from_python(each, f"{where}[{key!r}]", depth + 1))
            for key, each in value.items()
        ]
        return Item(pairs, where, False, is_mapping=True)
    if isinstance(value, list | tuple):
        items = [from_python(each, f"{where}[{i}]", depth + 1) for i, each in enumerate(value)]
        return Item(items, where, False)
    return Item(value, where, False)


def from_yaml(data: bytes, source: str) -> Item:
    if len(data) > MAX_BYTES:
        raise HomeError(f"{source}: The file is larger than {MAX_BYTES // 2**20} MiB.")
    loader = yaml.CSafeLoader if yaml.__with_libyaml__ else yaml.SafeLoader
    try:
        documents = _Composer(yaml.parse(data, loader), source).documents()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        context = f" {error.context}" if error.context else ""
        if error.context_mark and error.context_mark.line + 1 != line:
            context += f" from line {error.context_mark.line + 1}"
        hint = "Use plain spaces, not tabs or no-break ones, and quote text that holds `: ` or `,`."
        if b"```" in data[:16]:
            hint = "Remove the lines of ``` that came with it from Markdown."
        raise HomeError(f"{source}:{line}: Not YAML: {error.problem}{context}. {hint}") from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise HomeError(f"{source}:{line}: Not UTF-8 text: {error.reason}.") from None
    if len(documents) > 1:
        raise documents[1].error("A second document begins here. Remove the `---`.")
    return documents[0] if documents else Item(None, f"{source}:1", True)


class _Composer:
    """Builds items from YAML's events. An alias shares its item.

    Whoever reads the items meets that one again and again, so each use counts towards the size.
    """

    def __init__(self, events: Iterator[Any], source: str) -> None:
        self._events = events
        self._source = source
        self._anchors: dict[str, tuple[Item, int]] = {}  # With its size.
        self._size = 0  # The least that the file so far would have, written without aliases.

    def documents(self) -> list[Item]:
        documents = [
            self._item(next(self._events), 0)
            for event in self._events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
        return [document for document in documents if document.value is not None]

    def _item(self, event: Any, depth: int) -> Item:
        item = Item(None, f"{self._source}:{event.start_mark.line + 1}", True)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise item.error(f"There is no anchor &{event.anchor} before this.")
            shared, size = self._anchors[event.anchor]
            self._size += size
            if self._size > MAX_BYTES:
                raise item.error(
                    f"With its aliases written out, the file is larger than {MAX_BYTES >> 20} MiB."
                )
            return shared
        size_before = self._size
        self._size += 2  # Its brackets, or what parts it from the next.
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value)
            item.value = None if not event.style and event.value in _NULLS else event.value
        elif depth >= _MAX_DEPTH:
            raise item.error(f"Nested more than {_MAX_DEPTH} deep.")
        else:
            item.value = []
            while not isinstance(child := next(self._events), yaml.CollectionEndEvent):
                item.value.append(self._item(child, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                item.value, item.is_mapping = _pairs(item), True
        if event.anchor:
            self._anchors[event.anchor] = item, self._size - size_before
        return item


def _pairs(mapping: Item) -> list[tuple[Item, Item]]:
    """A mapping's own entries, then those that `<<` merges in and that it does not override."""
    written = list(zip(mapping.value[::2], mapping.value[1::2], strict=True))
    pairs = [(key, item) for key, item in written if key.value != "<<"]
    taken = {key.text("A key") for key, _ in pairs}
    for item in (item for key, item in written if key.value == "<<"):
        several = isinstance(item.value, list) and not item.is_mapping
        for source in item.value if several else [item]:
            if len(pairs) + len(source.entries("<<")) > _MAX_MERGED_KEYS:
                raise mapping.error(f"A merge has at most {_MAX_MERGED_KEYS} keys.")
            merged = [pair for pair in source.entries("<<") if pair[0].value not in taken]
            taken.update(key.value for key, _ in merged)
            pairs += merged
    return pairs
