"""Lists and structures, and the making of any type from its row in the table."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from .conformance import MANDATORY, Conformance, conformance, unmet_choices
from .expressions import Context, FieldContext
from .names import Directory
from .table import Properties
from .values import (
    BadValue,
    Bitmap,
    Boolean,
    DataType,
    Enum,
    Float,
    Integer,
    Octets,
    Text,
    WrongType,
)

FABRIC_INDEX = 254

Definitions = dict[str, Properties]  # A cluster's named enums, bitmaps and structures.

_SCALARS: dict[str, type[DataType]] = {
    "any": DataType,
    "bool": Boolean,
    "uint": Integer,
    "int": Integer,
    "enum": Enum,
    "map": Bitmap,
    "single": Float,
    "double": Float,
    "string": Text,
    "octstr": Octets,
}


def data_type(properties: Properties, definitions: Definitions) -> DataType:
    name = properties.get("type", "any")
    if name in definitions:
        definition = definitions[name]
        name, properties = definition["type"], {**properties, **definition, "name": name}
    if name == "struct":
        return Struct(properties, definitions)
    if name == "list":
        return List(properties, definitions)
    return _SCALARS[name.rstrip("0123456789")](properties)


class List(DataType):
    kind = "list"
    zero = ()

    def __init__(self, properties: Properties, definitions: Definitions) -> None:
        super().__init__(properties)
        self.entry = data_type(properties.get("entry", {}), definitions)

    def _each(self, convert: Callable[[Any], Any], entries: Any) -> list[Any]:
        if type(entries) is not list:
            raise self._wrong("a list")
        converted: list[Any] = []
        try:
            for entry in entries:
                converted.append(convert(entry))
        except BadValue as error:
            raise error.under(f"[{len(converted)}]") from None
        return converted

    def _from_tlv(self, decoded: Any) -> Any:
        return self._each(self.entry.from_tlv, decoded)

    def _to_tlv(self, value: Any) -> Any:
        return self._each(self.entry.to_tlv, value)

    def _from_user(self, value: Any) -> Any:
        return self._each(self.entry.from_user, list(value) if type(value) is tuple else value)

    def _check(self, value: Any, context: Context) -> None:
        self._each(lambda entry: self.entry.check(entry, context), value)

    def _fit(self, value: Any, context: Context) -> Any:
        size = self._nearest(len(value), context)
        padded = [*value[:size], *[None] * (size - len(value))]
        return [self.entry.fit(entry, context) for entry in padded]


class Field:
    def __init__(self, tag: int, name: str, row: Properties, definitions: Definitions) -> None:
        self.id = tag
        self.name = name
        self.type = data_type(row, definitions)
        self.default: Any = row.get("default")
        self.fabric_sensitive = "S" in row.get("access", "")
        # The server fills the fabric index in, whatever a client sent.
        self.conformance: Conformance = conformance(
            "O" if tag == FABRIC_INDEX else row.get("conformance", "M")
        )

    def __repr__(self) -> str:
        return f"<field {self.name}>"


class Struct(DataType):
    """Also the fields of a command or an event."""

    kind = "struct"
    zero = ()

    def __init__(self, properties: Properties, definitions: Definitions) -> None:
        super().__init__(properties)
        self._definitions = definitions

    @cached_property
    def fields(self) -> dict[int, Field]:
        """By tag."""
        rows = self._properties.get("fields", ())
        return {tag: Field(tag, name, row, self._definitions) for tag, name, row in rows}

    @cached_property
    def by_name(self) -> dict[str, Field]:
        return {field.name: field for field in self.fields.values()}

    @property
    def fabric_scoped(self) -> bool:
        return FABRIC_INDEX in self.fields

    def _from_tlv(self, decoded: Any) -> Any:
        if type(decoded) is not dict:
            raise self._wrong("a structure")
        value = {}
        try:
            for tag, field in self.fields.items():
                if tag in decoded:
                    value[field.name] = field.type.from_tlv(decoded[tag])
                # Another fabric's entries come without their sensitive fields.
                elif field.conformance.text == "M" and not field.fabric_sensitive:
                    raise WrongType("is missing")
        except BadValue as error:
            raise error.under(field.name) from None
        return value

    def _pairs(self, value: Any, find: Callable[[Any], Field | None]) -> list[tuple[Field, Any]]:
        if type(value) is not dict:
            raise self._wrong("a mapping of fields")
        pairs = []
        for name, member in value.items():
            field = find(name)
            if field is None:
                known = ", ".join(self.by_name) or "none"
                raise WrongType(f"has no field {str(name)[:60]!r}. Its fields: {known}")
            pairs.append((field, member))
        return pairs

    def _to_tlv(self, value: Any) -> Any:
        pairs = self._pairs(value, self.by_name.get)
        encodable = {}
        try:
            for field, member in pairs:
                encodable[field.id] = field.type.to_tlv(member)
        except BadValue as error:
            raise error.under(field.name) from None
        return encodable

    def _from_user(self, value: Any) -> Any:
        pairs = self._pairs(value, Directory("field", self.fields, self.by_name.items()).find)
        plain = {}
        try:
            for field, member in pairs:
                if field.name in plain:
                    raise WrongType("is given twice")
                plain[field.name] = field.type.from_user(member)
        except BadValue as error:
            raise error.under(field.name) from None
        return plain

    def _check(self, value: Any, context: Context) -> None:
        pairs = self._pairs(value, self.by_name.get)
        inside = FieldContext(self.by_name, value, context)
        try:
            # Shapes come first, as the rules compare fields with each other.
            for field, member in pairs:
                if not isinstance(field.type, List | Struct):
                    field.type.to_tlv(member)
            for field in self.fields.values():
                if field.name not in value and field.conformance.need(inside) == MANDATORY:
                    raise WrongType("is missing")
            for field, member in pairs:
                inside.subject = field.name
                field.type.check(member, inside)
        except BadValue as error:
            raise error.under(field.name) from None
        for choice, _, names in unmet_choices(self._presence(value), inside):
            raise WrongType(f"needs {choice} of: {', '.join(names)}")

    def _presence(self, value: Any) -> Iterable[tuple[str, Conformance, bool]]:
        return ((name, field.conformance, name in value) for name, field in self.by_name.items())

    def _fit(self, value: Any, context: Context) -> Any:
        fitted = dict(value)
        inside = FieldContext(self.by_name, fitted, context)
        # A field may depend on a later one, so go round until nothing moves.
        for _ in range(len(self.fields) + 1):
            before = dict(fitted)
            for name, field in self.by_name.items():
                inside.subject = name
                if name in fitted or field.conformance.need(inside) == MANDATORY:
                    fitted[name] = field.type.fit(fitted.get(name, field.default), inside)
            for choice, present, names in unmet_choices(self._presence(fitted), inside):
                if choice.lacks(present):
                    field = next(self.by_name[name] for name in names if name not in fitted)
                    fitted[field.name] = field.type.fit(field.default, inside)
            if fitted == before:
                break
        return fitted
