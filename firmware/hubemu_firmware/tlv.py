"""Matter's tag-length-value encoding.

    null, boolean, text, octets     None, bool, str, bytes
    unsigned and signed integer     int and Signed
    double and single float         float and Single
    structure, array, list          dict, list and Members

A context tag is an int. A profile tag is a pair: the profile (vendor in the upper half, 0 for the
common one, None for the implicit one) and the number. An anonymous tag is None.
"""

from struct import pack, unpack_from

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Tag = int | tuple[int | None, int] | None

MAX_DEPTH = 32

_UNSIGNED = 0x04
_FALSE = 0x08
_TRUE = 0x09
_SINGLE = 0x0A
_DOUBLE = 0x0B
_TEXT = 0x0C
_OCTETS = 0x10
_NULL = 0x14
_STRUCTURE = 0x15
_ARRAY = 0x16
_LIST = 0x17
_END = 0x18
_CONTEXT_TAG = 0x20
_COMMON_TAG = 0x40
_IMPLICIT_TAG = 0x80
_QUALIFIED_TAG = 0xC0

# By element type. Those of text and octets give the length.
_NUMBERS = ("<b", "<h", "<i", "<q", "<B", "<H", "<I", "<Q", "", "", "<f", "<d")
_WIDTHS = (1, 2, 4, 8, 1, 2, 4, 8, 0, 0, 4, 8)


class TlvError(ValueError):
    """Its text never quotes the data, which may hold a PIN."""


class _Marked:
    """A value whose Python type does not say how it is encoded."""

    __slots__ = ("value",)

    def __init__(self, value: "Any") -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.value == self.value

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.value!r})"


class Signed(_Marked):
    """A negative int needs no marking to be encoded, but is decoded as this too."""

    __slots__ = ()


class Single(_Marked):
    __slots__ = ()


class Raw(_Marked):
    """An element that is already encoded, with an anonymous tag. It is not checked."""

    __slots__ = ()


class Members(_Marked):
    """A TLV list: pairs of tag and value, in an order that matters. Tags may repeat."""

    __slots__ = ()

    @property
    def pairs(self) -> "list[tuple[Tag, Any]]":
        pairs: list[tuple[Tag, Any]] = self.value
        return pairs


def decode(data: bytes) -> "Any":
    """The one anonymous element that `data` holds."""
    holder: list[Any] = []
    # The end marker lets the element be read as the only member of an array.
    padded = data + b"\x18"
    try:
        end = _read_members(padded, 0, _ARRAY, holder, MAX_DEPTH)
    except TlvError:
        raise
    except UnicodeError:
        raise TlvError("a text is not UTF-8") from None
    except IndexError:
        raise TlvError("it ends too early") from None
    if end != len(padded) or len(holder) != 1:
        raise TlvError("it is not exactly one element")
    return holder[0]


def _read_members(data: bytes, at: int, container: int, members: "Any", depth: int) -> int:
    """Fill `members` up to the container's end, and return the offset after that."""
    tag: Tag
    value: Any
    size = len(data)
    while True:
        control = data[at]
        kind = control & 0x1F
        if control < _CONTEXT_TAG:
            if kind == _END:
                return at + 1
            tag = None
            at += 1
        elif control < _COMMON_TAG:
            tag = data[at + 1]
            at += 2
        else:
            tag, at = _read_profile_tag(data, at)

        if kind == _UNSIGNED:
            value = data[at]
            at += 1
        elif kind >= _STRUCTURE:
            if kind > _LIST:
                raise TlvError(f"{control:#04x} starts no element")
            if not depth:
                raise TlvError(f"it nests deeper than {MAX_DEPTH}")
            value = {} if kind == _STRUCTURE else []
            at = _read_members(data, at, kind, value, depth - 1)
            if kind == _LIST:
                value = Members(value)
        elif kind == _NULL:
            value = None
        elif kind in (_FALSE, _TRUE):
            value = kind == _TRUE
        else:
            number = kind if kind < _TEXT else _UNSIGNED + (kind & 3)
            end = at + _WIDTHS[number]
            if end >= size:
                raise IndexError
            value = unpack_from(_NUMBERS[number], data, at)[0]
            at = end
            if kind >= _TEXT:
                end += value
                if end >= size:
                    raise IndexError
                value = data[at:end] if kind >= _OCTETS else str(data[at:end], "utf-8")
                at = end
            elif kind < _UNSIGNED:
                value = Signed(value)
            elif kind == _SINGLE:
                value = Single(value)

        if container == _STRUCTURE:
            if tag is None or tag in members:
                raise TlvError("a structure's members need tags, each its own")
            members[tag] = value
        elif container == _LIST:
            members.append((tag, value))
        elif tag is None:
            members.append(value)
        else:
            raise TlvError("the outermost element and an array's members take no tag")


def _read_profile_tag(data: bytes, at: int) -> "tuple[Tag, int]":
    form = data[at] & 0xC0
    start = at + (5 if form == _QUALIFIED_TAG else 1)
    end = start + (4 if data[at] & 0x20 else 2)
    if end >= len(data):
        raise IndexError
    number = int.from_bytes(data[start:end], "little")
    if form == _QUALIFIED_TAG:
        vendor, profile = unpack_from("<HH", data, at + 1)
        return (vendor << 16 | profile, number), end
    return (0 if form == _COMMON_TAG else None, number), end


def encode(value: "Any") -> bytes:
    """One anonymous element, with the narrowest widths and each structure in tag order."""
    out = bytearray()
    try:
        _write(out, None, value, MAX_DEPTH)
    except UnicodeError:
        raise TlvError("a text is not Unicode") from None
    except OverflowError:
        raise TlvError("a number is too large for its float") from None
    return bytes(out)


def _write(out: bytearray, tag: "Tag", value: "Any", depth: int) -> None:
    control = len(out)
    if tag is None:
        out.append(0)
    elif type(tag) is int and 0 <= tag <= 0xFF:
        out.append(_CONTEXT_TAG)
        out.append(tag)
    else:
        out += _profile_tag(tag)

    sort = type(value)
    if sort is int and value >= 0:
        if value <= 0xFF:
            kind = _UNSIGNED
            out.append(value)
        else:
            kind = _UNSIGNED + _write_unsigned(out, value)
    elif sort is dict or sort is list or sort is Members:
        if not depth:
            raise TlvError(f"it nests deeper than {MAX_DEPTH}")
        depth -= 1
        if sort is dict:
            kind = _STRUCTURE
            for each in _in_tag_order(value):
                _write(out, each, value[each], depth)
        elif sort is list:
            kind = _ARRAY
            for member in value:
                _write(out, None, member, depth)
        else:
            kind = _LIST
            for each, member in value.value:
                _write(out, each, member, depth)
        out.append(_END)
    elif sort is Raw:
        kind = value.value[0]
        out += value.value[1:]
    elif sort is bool:
        kind = _TRUE if value else _FALSE
    elif value is None:
        kind = _NULL
    elif sort is bytes or sort is str:
        data = value if sort is bytes else value.encode()
        kind = (_OCTETS if sort is bytes else _TEXT) + _write_unsigned(out, len(data))
        out += data
    elif sort is int or sort is Signed:
        kind = _write_signed(out, value if sort is int else value.value)
    elif sort is float or sort is Single:
        kind = _DOUBLE if sort is float else _SINGLE
        out += pack(_NUMBERS[kind], value if sort is float else value.value)
    else:
        raise TlvError(f"no element holds a {sort.__name__}")
    out[control] |= kind


def _write_unsigned(out: bytearray, number: int) -> int:
    """Returns the code of the width."""
    for code in range(4):
        if not number >> (8 << code):
            out += pack(_NUMBERS[_UNSIGNED + code], number)
            return code
    raise TlvError("an integer has more than 64 bits")


def _write_signed(out: bytearray, number: int) -> int:
    for kind in range(4):
        if number >> ((8 << kind) - 1) in (0, -1):
            out += pack(_NUMBERS[kind], number)
            return kind
    raise TlvError("an integer has more than 64 bits")


def _profile_tag(tag: "Any") -> bytes:
    if type(tag) is not tuple or not 0 <= tag[1] | (tag[0] or 0) <= 0xFFFFFFFF:
        raise TlvError("a tag is from 0 to 255, or a pair of 32-bit profile and number")
    profile, number = tag
    wide, ending = (0x20, pack("<I", number)) if number > 0xFFFF else (0, pack("<H", number))
    if profile:
        return pack("<BHH", _QUALIFIED_TAG | wide, profile >> 16, profile & 0xFFFF) + ending
    return bytes([(_IMPLICIT_TAG if profile is None else _COMMON_TAG) | wide]) + ending


def _in_tag_order(structure: "dict[Any, Any]") -> "list[Any]":
    if None in structure:
        raise TlvError("a structure's members need tags")
    try:
        return sorted(structure)
    except TypeError:
        return sorted(structure, key=_rank)


def _rank(tag: "Any") -> "tuple[int, int]":
    if type(tag) is not tuple:
        return (-2, tag)
    return (-1 if tag[0] is None else tag[0], tag[1])
