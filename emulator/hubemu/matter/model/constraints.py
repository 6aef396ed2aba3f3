"""Constraints, which bound a number, or the length of a string or list.

Alternatives are parted by commas: `4`, `min 1`, `max Speed - 1`, `1 to 254`. `in Name` asks for a
member of a list, and `{32}` after a length limits code points. The table has already moved what
stands in square brackets to the list's entries, and dropped what is given only in prose.
"""

from functools import cache
from typing import Any

from .expressions import UNKNOWN, Context, Expression, Parser

_INFINITY = float("inf")


class Constraint:
    def __init__(self, text: str) -> None:
        self.text = text
        self.max_code_points: int | None = None
        self._among: Expression | None = None
        self._ranges: list[tuple[Expression | None, Expression | None]] = []
        parser = Parser(text)
        if parser.accept("in"):
            self._among = parser.number()
        else:
            self._ranges.append(_range(parser))
            while parser.accept(","):
                self._ranges.append(_range(parser))
        if parser.accept("{"):
            self.max_code_points = int(parser.take())
            parser.expect("}")
        parser.expect("")
        self.names = parser.names

    def ranges(self, context: Context) -> list[tuple[Any, Any]]:
        """A bound that is null or unknown does not bind."""
        return [
            (_bound(low, context, -_INFINITY), _bound(high, context, _INFINITY))
            for low, high in self._ranges
        ] or [(-_INFINITY, _INFINITY)]

    def members(self, context: Context) -> list[Any] | None:
        """The only values allowed, if the constraint names a list."""
        members: list[Any] | None = _bound(self._among, context, None)
        return members

    def allows(self, value: Any, context: Context) -> bool:
        if self._among:
            members = self.members(context)
            return members is None or value in members
        limit = self.max_code_points
        if limit is not None and len(value) > limit:
            return False
        size = size_of(value)
        return any(low <= size <= high for low, high in self.ranges(context))


def size_of(value: Any) -> Any:
    """What a range bounds. A string's length is in bytes."""
    if isinstance(value, str):
        return len(value.encode())
    return len(value) if isinstance(value, bytes | list) else value


def _range(parser: Parser) -> tuple[Expression | None, Expression | None]:
    if parser.accept("min"):
        return parser.number(), None
    if parser.accept("max"):
        return None, parser.number()
    low = parser.number()
    return low, parser.number() if parser.accept("to") else low


def _bound(expression: Expression | None, context: Context, otherwise: Any) -> Any:
    value = expression(context) if expression else None
    return otherwise if value is None or value is UNKNOWN else value


@cache
def constraint(text: str) -> Constraint:
    return Constraint(text)
