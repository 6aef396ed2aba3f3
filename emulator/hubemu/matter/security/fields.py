"""A TLV structure from a peer, read with the type and size that each field must have."""

from typing import Any, TypeVar

from hubemu_firmware import tlv

from ..errors import MatterError

T = TypeVar("T")


class Malformed(MatterError):
    pass


class Fields:
    """Tags that nobody asks for are ignored. Errors name `what` is being read."""

    __slots__ = ("_values", "_what")

    def __init__(self, values: object, what: str) -> None:
        if not isinstance(values, dict):
            raise Malformed(f"{what} is not a structure")
        self._values: dict[Any, Any] = values
        self._what = what

    @staticmethod
    def decode(data: bytes, what: str) -> "Fields":
        try:
            return Fields(tlv.decode(data), what)
        except tlv.TlvError as error:
            raise Malformed(f"{what} is not TLV: {error}") from None

    def __contains__(self, tag: int) -> bool:
        return tag in self._values

    def get(self, tag: int, sort: type[T]) -> T:
        value = self._values.get(tag)
        if type(value) is not sort:
            raise self._fault(tag)
        return value

    def number(self, tag: int, lowest: int, highest: int) -> int:
        value = self.get(tag, int)
        if not lowest <= value <= highest:
            raise self._fault(tag)
        return value

    def octets(self, tag: int, size: int, longest: int | None = None) -> bytes:
        value = self.get(tag, bytes)
        if not size <= len(value) <= (longest or size):
            raise self._fault(tag)
        return value

    def inner(self, tag: int) -> "Fields":
        return Fields(self.get(tag, dict), self._what)

    def _fault(self, tag: int) -> Malformed:
        return Malformed(f"field {tag} of {self._what} is missing or invalid")
