"""The types of single values: how they travel as TLV, and which values they allow."""

from functools import cached_property
from typing import Any

from hubemu_firmware.tlv import Signed, Single

from ..errors import MatterError
from .conformance import FORBIDDEN, conformance
from .constraints import Constraint, constraint, size_of
from .expressions import NO_CONTEXT, Context
from .names import Directory
from .table import Properties

_MAX_SINGLE = 3.4028234663852886e38
_MAX_STRING = 65534


class BadValue(MatterError):
    """Its text says where and why, and never quotes the value, which may be a PIN."""

    def __init__(self, reason: str, path: str = "") -> None:
        super().__init__(reason, path)
        self.reason = reason
        self.path = path

    def under(self, step: str) -> "BadValue":
        """The same error, seen from the structure or list that holds the value."""
        joint = "." if self.path and self.path[0] != "[" else ""
        return type(self)(self.reason, step + joint + self.path)

    def __str__(self) -> str:
        return f"{self.path or 'The value'} {self.reason}"


class WrongType(BadValue):
    """Another type of element, a null where none may be, or a missing field."""


class OutOfRange(BadValue):
    """The right type, but too wide, against a constraint, or not a member."""


class DataType:
    """On its own, the type of a deprecated element whose type the standard no longer gives.

    `kind` is one of any, bool, uint, int, enum, bitmap, float, string, bytes, list and struct.
    """

    kind = "any"
    zero: Any = None

    def __init__(self, properties: Properties) -> None:
        self.name: str = properties.get("name") or properties.get("type", "any")
        self.nullable = "X" in properties.get("quality", "")
        self._properties = properties

    @cached_property
    def constraint(self) -> Constraint | None:
        text = self._properties.get("constraint")
        return constraint(text) if text else None

    def from_tlv(self, decoded: Any) -> Any:
        """The plain value of what `tlv.decode` gave. Checks shape, signedness, width and null."""
        return None if decoded is None and self.nullable else self._from_tlv(decoded)

    def to_tlv(self, value: Any) -> Any:
        """What `tlv.encode` takes. Checks as `from_tlv` does, but lets fields be left out."""
        return None if value is None and self.nullable else self._to_tlv(value)

    def from_user(self, value: Any) -> Any:
        """The plain value of one that may spell fields loosely, and members and bits by name."""
        return None if value is None and self.nullable else self._from_user(value)

    def check(self, value: Any, context: Context = NO_CONTEXT) -> None:
        """Check everything. Without a context, rules that name features or siblings are met."""
        if value is None and self.nullable:
            return
        self._check(value, context)
        if self.constraint and not self.constraint.allows(value, context):
            raise OutOfRange(f"breaks the constraint '{self.constraint.text}'")

    def fit(self, value: Any, context: Context = NO_CONTEXT) -> Any:
        """The allowed value that is nearest to a well-typed one. None gives null, or the least."""
        if value is None and self.nullable:
            return None
        members = self.constraint and self.constraint.members(context)
        if members:
            return value if value in members else members[0]
        return self._fit(self.zero if value is None else value, context)

    def _valid(self, value: Any) -> Any:
        return value

    def _from_tlv(self, decoded: Any) -> Any:
        return self._valid(decoded)

    def _to_tlv(self, value: Any) -> Any:
        return self._valid(value)

    def _from_user(self, value: Any) -> Any:
        return self._valid(value)

    def _check(self, value: Any, context: Context) -> None:
        self._valid(value)

    def _fit(self, value: Any, context: Context) -> Any:
        return value

    def _nearest(self, size: Any, context: Context) -> Any:
        if not self.constraint:
            return size
        options = [max(low, min(size, high)) for low, high in self.constraint.ranges(context)]
        return min(options, key=lambda option: abs(option - size))

    def _wrong(self, wanted: str) -> WrongType:
        return WrongType(f"must be {wanted}{' or null' if self.nullable else ''}")

    def __repr__(self) -> str:
        return f"<{self.kind} {self.name}>"


class Boolean(DataType):
    kind = "bool"
    zero = False

    def _valid(self, value: Any) -> Any:
        if type(value) is not bool:
            raise self._wrong("true or false")
        return value


class Integer(DataType):
    zero = 0

    def __init__(self, properties: Properties) -> None:
        super().__init__(properties)
        primitive = properties["type"]
        self.bits = int(primitive.lstrip("uintemap"))
        self.signed = primitive.startswith("int")
        if type(self) is Integer:
            self.kind = "int" if self.signed else "uint"
        # Null takes the place of the least signed value, or of the greatest unsigned one.
        if self.signed:
            self.maximum = (1 << self.bits - 1) - 1
            self.minimum = -self.maximum - (not self.nullable)
        else:
            self.minimum = 0
            self.maximum = properties.get("maximum", (1 << self.bits) - 1 - self.nullable)

    def _valid(self, value: Any) -> Any:
        if type(value) is not int:
            raise self._wrong("an integer" if self.signed else "an unsigned integer")
        if not self.minimum <= value <= self.maximum:
            raise OutOfRange(f"must be from {self.minimum} to {self.maximum}")
        return value

    def _from_tlv(self, decoded: Any) -> Any:
        if not self.signed:
            return self._valid(decoded)
        if type(decoded) is not Signed:
            raise self._wrong("a signed integer")
        return self._valid(decoded.value)

    def _to_tlv(self, value: Any) -> Any:
        return Signed(self._valid(value)) if self.signed else self._valid(value)

    def _fit(self, value: Any, context: Context) -> Any:
        return max(self.minimum, min(self._nearest(value, context), self.maximum))


class _Named(Integer):
    """An integer whose values or bits have names. With none in the table, any value will do."""

    @cached_property
    def members(self) -> dict[str, int]:
        """An enum's values or a bitmap's masks, whatever the features."""
        return {name: number for number, name, *_ in self._properties.get("members", ())}

    def allowed(self, context: Context) -> list[int]:
        return [
            number
            for number, _, *rule in self._properties.get("members", ())
            if not rule or conformance(rule[0]).need(context) != FORBIDDEN
        ]

    def _member(self, name: Any) -> int:
        number = Directory("member", {}, self.members.items()).find(name)
        if number is None:
            raise OutOfRange(f"must be a number or name one of: {', '.join(self.members)}")
        return number


class Enum(_Named):
    kind = "enum"

    def _from_user(self, value: Any) -> Any:
        return self._valid(self._member(value) if self.members and type(value) is str else value)

    def _check(self, value: Any, context: Context) -> None:
        self._valid(value)
        low, high = self._properties.get("open", (1, 0))
        if self.members and not low <= value <= high and value not in self.allowed(context):
            allowed = self.allowed(context)
            choices = [f"{name} ({n})" for name, n in self.members.items() if n in allowed]
            raise OutOfRange(f"must be one of: {', '.join(choices)}")

    def _fit(self, value: Any, context: Context) -> Any:
        rule = self.constraint
        options = [n for n in self.allowed(context) if not rule or rule.allows(n, context)]
        if options:
            return value if value in options else options[0]
        return super()._fit(value, context)


class Bitmap(_Named):
    kind = "bitmap"

    def _from_user(self, value: Any) -> Any:
        if self.members and type(value) in (str, list):
            names, value = [value] if type(value) is str else value, 0
            for name in names:
                value |= self._member(name)
        return self._valid(value)

    def _mask(self, context: Context) -> int:
        mask = 0 if self.members else -1
        for bits in self.allowed(context):
            mask |= bits
        return mask

    def _check(self, value: Any, context: Context) -> None:
        if self._valid(value) & ~self._mask(context):
            raise OutOfRange(f"may only have the bits {self._mask(context):#x}")

    def _fit(self, value: Any, context: Context) -> Any:
        return super()._fit(value & self._mask(context), context)


class Float(DataType):
    kind = "float"
    zero = 0.0

    def __init__(self, properties: Properties) -> None:
        super().__init__(properties)
        self.single = properties["type"] == "single"

    def _valid(self, value: Any) -> Any:
        if type(value) not in (int, float):
            raise self._wrong("a number")
        if (self.single or type(value) is int) and _MAX_SINGLE < abs(value) != float("inf"):
            raise OutOfRange("is too large")
        return float(value)

    def _from_tlv(self, decoded: Any) -> Any:
        if type(decoded) is Single:
            return decoded.value
        if self.single or type(decoded) is not float:
            raise self._wrong("a single-precision float" if self.single else "a float")
        return decoded

    def _to_tlv(self, value: Any) -> Any:
        return Single(self._valid(value)) if self.single else self._valid(value)

    def _fit(self, value: Any, context: Context) -> Any:
        return float(self._nearest(value, context))


class Octets(DataType):
    kind = "bytes"
    zero = b""

    def _valid(self, value: Any) -> Any:
        if type(value) is not bytes:
            raise self._wrong("bytes")
        if len(value) > _MAX_STRING:
            raise OutOfRange("is too long")
        return value

    def _from_user(self, value: Any) -> Any:
        """Text is taken as its UTF-8 bytes, or as hexadecimal after `hex:`."""
        if type(value) is str:
            try:
                value = bytes.fromhex(value[4:]) if value[:4] == "hex:" else value.encode()
            except ValueError:
                raise self._wrong("bytes, text, or pairs of digits after 'hex:'") from None
        return self._valid(bytes(value) if type(value) is bytearray else value)

    def _fit(self, value: Any, context: Context) -> Any:
        size = self._nearest(len(value), context)
        return value[:size].ljust(size, b"\0")


class Text(DataType):
    kind = "string"
    zero = ""

    def _valid(self, value: Any) -> Any:
        if type(value) is not str:
            raise self._wrong("text")
        try:
            size = size_of(value)
        except UnicodeError:
            raise self._wrong("text that UTF-8 can hold") from None
        if size > _MAX_STRING:
            raise OutOfRange("is too long")
        return value

    def _fit(self, value: Any, context: Context) -> Any:
        data = value[: self.constraint and self.constraint.max_code_points].encode()
        size = self._nearest(len(data), context)
        cut = data[:size].decode(errors="ignore")
        return cut if len(data) > size else cut + "0" * (size - len(data))
