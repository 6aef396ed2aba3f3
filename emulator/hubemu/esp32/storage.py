"""Key-value storage that survives reboots, in namespaces as NVS has them."""

_MAX_NAME_LENGTH = 15

Flash = dict[str, dict[str, bytes]]


class Storage:
    def __init__(self, flash: Flash, namespace: str) -> None:
        self._values = flash.setdefault(namespace, {})

    def names(self) -> list[str]:
        return list(self._values)

    def get(self, name: str) -> bytes | None:
        return self._values.get(name)

    def put(self, name: str, value: bytes) -> None:
        if len(name) > _MAX_NAME_LENGTH:
            raise ValueError(f"A storage key has at most {_MAX_NAME_LENGTH} characters: {name!r}")
        self._values[name] = bytes(value)

    def delete(self, name: str) -> None:
        self._values.pop(name, None)
