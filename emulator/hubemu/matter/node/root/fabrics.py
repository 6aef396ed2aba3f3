"""The fabrics that a node is on, with all that its root endpoint keeps for each."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ...im.status import UNSUPPORTED_ACCESS, StatusError
from ...root_ids import (
    ACCESS_CONTROL,
    BASIC_INFORMATION,
    GROUP_KEY_MANAGEMENT,
    OPERATIONAL_CREDENTIALS,
)
from ...security import Fabric
from .serving import Fields

if TYPE_CHECKING:
    from ..node import Node

MAX_FABRICS = 5
IPK_SET = 0

_MAX_INDEX = 254


class Fabrics:
    """Each has a record in the node's memory:

    fabric           certificates and keys: a `Fabric` as plain data
    vendor, label    its administrator's
    statement, vvsc  the proof of that vendor, or empty
    outside          whether it was added from a real network
    acl, group_keys  its entries in the attributes Acl and GroupKeyMap
    key_sets         each with an `id`, and the `keys` and `starts` of its epochs
    """

    def __init__(self, node: "Node") -> None:
        self._node = node
        self._records: dict[int, Fields] = node.memory.setdefault("fabrics", {})
        self._fabrics = {
            index: Fabric.from_plain(record["fabric"]) for index, record in self._records.items()
        }

    def __iter__(self) -> Iterator[Fabric]:
        return iter(self._fabrics.values())

    def __len__(self) -> int:
        return len(self._fabrics)

    def get(self, index: int) -> Fabric | None:
        return self._fabrics.get(index)

    def record(self, index: int) -> Fields:
        if index not in self._records:
            raise StatusError(UNSUPPORTED_ACCESS)
        return self._records[index]

    def entries(self, name: str) -> list[Any]:
        """One of the records' lists, of all fabrics together."""
        return [entry for record in self._records.values() for entry in record[name]]

    def has_outsider(self) -> bool:
        return any(record["outside"] for record in self._records.values())

    def under_each_ipk(self) -> Iterator[Fabric]:
        """An administrator may replace the identity protection key, with up to three at a time."""
        for index, fabric in self._fabrics.items():
            [key_set] = (each for each in self._records[index]["key_sets"] if each["id"] == IPK_SET)
            for key in key_set["keys"]:
                is_first = key == fabric.epoch_key
                yield (
                    fabric
                    if is_first
                    else Fabric.from_plain(fabric.to_plain() | {"epoch_key": key})
                )

    def next_index(self) -> int:
        """They go round, so that one that was just given up does not come to mean another."""
        index: int = self._node.memory.get("last_fabric", 0)
        while (index := index % _MAX_INDEX + 1) in self._records:
            pass
        return index

    def add(self, fabric: Fabric, vendor: int, outside: bool) -> None:
        self._node.memory["last_fabric"] = fabric.index
        self._fabrics[fabric.index] = fabric
        self._records[fabric.index] = {
            "fabric": fabric.to_plain(),
            "vendor": vendor,
            "label": "",
            "statement": b"",
            "vvsc": b"",
            "outside": outside,
            "acl": [],
            "group_keys": [],
            "key_sets": [{"id": IPK_SET, "keys": [fabric.epoch_key], "starts": [0]}],
        }
        self._announce()

    def replace(self, parts: Fields) -> None:
        """Parts of a record, with other certificates. Sessions made with the old ones end."""
        index = parts["fabric"]["index"]
        self._records[index].update(parts)
        self._fabrics[index] = Fabric.from_plain(parts["fabric"])
        self._end_sessions(index)
        self._announce()

    def remove(self, index: int) -> None:
        node = self._node
        node.data.cluster(0, BASIC_INFORMATION).emit("Leave", {"FabricIndex": index})
        del self._records[index], self._fabrics[index]
        node.fail_safe.fabric_removed(index)
        node.window.fabric_removed(index)
        self._end_sessions(index)
        node.data.remove_fabric(index)
        node.changed(ACCESS_CONTROL, "Acl")
        node.changed(GROUP_KEY_MANAGEMENT, "GroupKeyMap")
        if not self._records:
            node.fail_safe.expire()
            node.factory_reset()
        self._announce()

    def _end_sessions(self, index: int) -> None:
        self._node.end_sessions(lambda session: session.fabric_index == index)

    def _announce(self) -> None:
        attributes = "Nocs", "Fabrics", "CommissionedFabrics", "TrustedRootCertificates"
        self._node.changed(OPERATIONAL_CREDENTIALS, *attributes)
        self._node.advertise()
