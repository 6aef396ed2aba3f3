"""The attribute values that outlast a power cycle.

They are a stored format: `memory["values"][endpoint][cluster][attribute]` is TLV with an anonymous
tag. Only what differs from the default is there, and no level is left empty.
"""

from typing import Any

_NOTHING: dict[int, Any] = {}


class StoredValues:
    __slots__ = ("_memory",)

    def __init__(self, memory: dict[str, Any]) -> None:
        self._memory = memory

    def of_endpoint(self, endpoint: int) -> dict[int, dict[int, bytes]]:
        endpoints: dict[int, dict[int, dict[int, bytes]]] = self._memory.get("values", _NOTHING)
        return endpoints.get(endpoint, _NOTHING)

    def get(self, endpoint: int, cluster: int, attribute: int) -> bytes | None:
        return self.of_endpoint(endpoint).get(cluster, _NOTHING).get(attribute)

    def put(self, endpoint: int, cluster: int, attribute: int, tlv: bytes) -> None:
        clusters = self._memory.setdefault("values", {}).setdefault(endpoint, {})
        clusters.setdefault(cluster, {})[attribute] = tlv

    def discard(self, *keys: int) -> None:
        """An endpoint's values, a cluster's, or one."""
        _prune(self._memory, ("values", *keys))


def _prune(tree: dict[Any, Any], keys: tuple[Any, ...]) -> None:
    key = keys[0]
    if key in tree:
        if len(keys) > 1:
            _prune(tree[key], keys[1:])
        if len(keys) == 1 or not tree[key]:
            del tree[key]
