"""What the controller keeps in flash: its fabric, and where each node was last reached."""

import re
from typing import Annotated, Any, TypedDict

import msgspec

from ...clock import SECOND
from ...esp32.storage import Storage
from ..errors import MatterError

FORMAT = 1

_FABRIC = "fabric"
_LAST_NODE = "last node"
_NODE = "node "
_NODE_KEY = re.compile(_NODE + "[1-9a-f][0-9a-f]*")
_FIRST_NODE = 0x1000

_Microseconds = Annotated[int, msgspec.Meta(gt=0, le=3600 * SECOND)]


class _LastNode(TypedDict):
    number: Annotated[int, msgspec.Meta(ge=_FIRST_NODE, lt=1 << 32)]


class _Node(TypedDict):
    address: str
    timing: Annotated[list[_Microseconds], msgspec.Meta(min_length=3, max_length=3)]


class _Membership(TypedDict):
    index: Annotated[int, msgspec.Meta(ge=1, le=254)]
    rcac: bytes
    icac: bytes | None
    noc: bytes
    key: bytes
    epoch_key: bytes


class _Fabric(TypedDict):
    root_key: bytes
    fabric: _Membership


class Records:
    """Node IDs are counted up, which keeps them short enough for a key. None is used twice."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def nodes(self) -> list[str]:
        keys = filter(_NODE_KEY.fullmatch, self._storage.names())
        return [key.removeprefix(_NODE).zfill(16) for key in keys]

    def new_node(self) -> str:
        last = self._get(_LAST_NODE, _LastNode)
        number = _FIRST_NODE if last is None else last["number"] + 1
        while self._storage.get(_key(f"{number:x}")):  # The count was lost.
            number += 1
        self._put(_LAST_NODE, {"number": number})
        return f"{number:016x}"

    def fabric(self) -> dict[str, Any] | None:
        stored = self._get(_FABRIC, _Fabric)
        if stored is None:
            return None
        from .authority import Authority

        return stored if Authority.from_plain(stored).is_sound() else None

    def has_fabric(self) -> bool:
        return bool(self._storage.get(_FABRIC))

    def put_fabric(self, fabric: dict[str, Any]) -> None:
        self._put(_FABRIC, fabric)

    def node(self, node: str) -> dict[str, Any] | None:
        return self._get(_key(node), _Node)

    def put_node(self, node: str, record: dict[str, Any]) -> None:
        self._put(_key(node), record)

    def delete_node(self, node: str) -> None:
        self._storage.delete(_key(node))

    def _get(self, key: str, shape: type) -> dict[str, Any] | None:
        """What has another shape was written by something else, and counts as missing."""
        stored = self._storage.get(key)
        if not stored:
            return None
        import cbor2

        if stored[0] != FORMAT:
            raise MatterError(f"The hub's Matter records have format {stored[0]}, not {FORMAT}.")
        try:
            decoded = cbor2.loads(stored[1:], value_sharing=False)
            record: dict[str, Any] = msgspec.convert(decoded, shape, builtin_types=[bytes])
        except (cbor2.CBORError, msgspec.ValidationError):
            return None
        return record

    def _put(self, key: str, record: dict[str, Any]) -> None:
        import cbor2

        if not self._storage.put(key, bytes((FORMAT,)) + cbor2.dumps(record)):
            raise MatterError("The hub's storage is full.")


def _key(node: str) -> str:
    return _NODE + node.lstrip("0")
