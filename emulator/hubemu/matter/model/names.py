"""Finds things by ID, or by a name in any case and with any spaces or punctuation."""

from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from ...errors import HomeError

T = TypeVar("T")
Key = int | str

_PUNCTUATION = str.maketrans("", "", " -_/.")


def squashed(name: str) -> str:
    return name.lower() if name.isalnum() else name.translate(_PUNCTUATION).lower()


class Directory(Generic[T]):
    """`what` says in errors what was looked for, such as "attribute of OnOff"."""

    def __init__(self, what: str, by_id: Mapping[int, T], named: Iterable[tuple[str, T]]) -> None:
        self._what = what
        self._by_id = by_id
        self._by_name = dict(named)
        self._by_squashed: dict[str, T] = {}

    def find(self, key: object) -> T | None:
        if not isinstance(key, str):
            return self._by_id.get(key) if type(key) is int else None
        if key in self._by_name:
            return self._by_name[key]
        if not self._by_squashed:
            self._by_squashed = {squashed(name): each for name, each in self._by_name.items()}
        return self._by_squashed.get(squashed(key))

    def choose(self, key: object) -> T:
        found = self.find(key)
        if found is not None:
            return found
        if type(key) is int:
            raise HomeError(f"No {self._what} has the ID {key:#x}.")
        from ...spelling import choose

        return self._by_name[choose(self._what, key, self._by_name)]
