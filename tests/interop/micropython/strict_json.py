"""A board's JSON for MicroPython, whose own is lax and writes other bytes. A span is a view."""

from io import BytesIO
from math import isfinite

from hubemu_firmware.board import SPAN, TEXT_OR_INTEGER

_QUOTE, _BACKSLASH, _COMMA, _COLON = b'"\\,:'
_OPEN_OBJECT, _CLOSE_OBJECT, _OPEN_ARRAY, _CLOSE_ARRAY = b"{}[]"
_SPACE = tuple(b" \t\r\n")
_DIGITS = tuple(b"0123456789")
_WORDS = {ord("t"): (b"true", True), ord("f"): (b"false", False), ord("n"): (b"null", None)}
_UNESCAPED = {ord(letter): '"\\/\b\f\n\r\t'[i] for i, letter in enumerate('"\\/bfnrt')}
_ESCAPED = {char: "\\" + chr(letter) for letter, char in _UNESCAPED.items() if char != "/"}
_LEAST_CODE_POINT = (0, 0x80, 0x800, 0x10000)  # By the number of continuation bytes.
_ANY_DEPTH = 64


class StrictJson:
    def __init__(self):
        # One lasting buffer, since growing a new one for each text fragments the heap.
        self._out = BytesIO()

    def picker(self, shape, max_depth):
        def pick(data):
            reader = _Reader(data, build=False)
            try:
                span = reader.span(max_depth)
            except IndexError:
                raise ValueError("truncated") from None
            _expect(reader.peek() is None)
            return self._pick(span, shape)

        return pick

    def verbatim(self, text):
        return memoryview(text)

    def _pick(self, span, shape):
        if shape == SPAN:
            return span
        if type(shape) is str:
            digits = shape == TEXT_OR_INTEGER and all(byte in b"-0123456789" for byte in span)
            return self.loads(span) if digits or span[0] == _QUOTE else None
        if span[0] != _OPEN_OBJECT:
            return None
        reader, picked = _Reader(span, build=False), {}
        for _ in reader.items(_CLOSE_OBJECT):
            name = reader.name(build=True)
            member = reader.span(_ANY_DEPTH)
            if name in shape:
                picked[name] = self._pick(member, shape[name])
                if picked[name] is None:
                    return None
        return picked

    def loads(self, span):
        return _Reader(span, build=True).value(_ANY_DEPTH)

    def dumps(self, value):
        self._out.seek(0)
        _write(value, self._out.write)
        size = self._out.tell()
        self._out.seek(0)
        return self._out.read(size)


class _Reader:
    def __init__(self, data, build):
        self._data = memoryview(data)
        self._build = build
        self._at = 0

    def peek(self):
        """The next byte that is not white space."""
        while self._here() in _SPACE:
            self._at += 1
        return self._here()

    def span(self, depth):
        self.peek()
        start = self._at
        self.value(depth)
        return self._data[start : self._at]

    def value(self, depth):
        first = self.peek()
        if first == _QUOTE:
            return self._string(self._build)
        if first in (_OPEN_OBJECT, _OPEN_ARRAY):
            _expect(depth > 0)
            return self._object(depth - 1) if first == _OPEN_OBJECT else self._array(depth - 1)
        if first in _WORDS:
            word, value = _WORDS[first]
            for byte in word:
                _expect(self._take() == byte)
            return value
        return self._number()

    def items(self, closer):
        """Stops before each item of an array or object, for the caller to read it."""
        self._at += 1
        more = self.peek() != closer
        while more:
            yield
            self.peek()
            more = self._skip(_COMMA)
        _expect(self._take() == closer)

    def name(self, build):
        _expect(self.peek() == _QUOTE)
        name = self._string(build)
        self.peek()
        _expect(self._take() == _COLON)
        return name

    def _object(self, depth):
        members = {}
        for _ in self.items(_CLOSE_OBJECT):
            name = self.name(self._build)
            value = self.value(depth)
            if self._build:
                members[name] = value
        return members

    def _array(self, depth):
        values = []
        for _ in self.items(_CLOSE_ARRAY):
            value = self.value(depth)
            if self._build:
                values.append(value)
        return values

    def _number(self):
        start = self._at
        self._skip(ord("-"))
        if not self._skip(ord("0")):
            self._digits()
        integer_end = self._at
        if self._skip(ord(".")):
            self._digits()
        if self._skip(*b"eE"):
            self._skip(*b"+-")
            self._digits()
        if not self._build:
            return None
        text = bytes(self._data[start : self._at]).decode()
        if self._at == integer_end:
            return int(text)
        _expect(isfinite(float(text)))
        return float(text)

    def _digits(self):
        _expect(self._here() in _DIGITS)
        while self._here() in _DIGITS:
            self._at += 1

    def _string(self, build):
        self._at += 1
        text = bytearray()
        while (byte := self._take()) != _QUOTE:
            _expect(byte >= 0x20)
            code = self._escape() if byte == _BACKSLASH else self._code_point(byte)
            _expect(code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF)
            if build:
                text.extend(chr(code).encode())
        return text.decode()

    def _code_point(self, first):
        if first < 0x80:
            return first
        _expect(0xC0 <= first < 0xF8)
        following = 1 + (first >= 0xE0) + (first >= 0xF0)
        code = first & 0x3F >> following
        for _ in range(following):
            byte = self._take()
            _expect(byte >> 6 == 0b10)
            code = code << 6 | byte & 0x3F
        _expect(code >= _LEAST_CODE_POINT[following])
        return code

    def _escape(self):
        letter = self._take()
        if letter in _UNESCAPED:
            return ord(_UNESCAPED[letter])
        _expect(letter == ord("u"))
        code = self._hex()
        if 0xD800 <= code < 0xDC00:
            _expect(self._take() == _BACKSLASH and self._take() == ord("u"))
            low = self._hex() - 0xDC00
            _expect(0 <= low < 0x400)
            return 0x10000 + (code - 0xD800 << 10 | low)
        return code

    def _hex(self):
        code = 0
        for _ in range(4):
            code = code << 4 | "0123456789abcdef".index(chr(self._take()).lower())
        return code

    def _here(self):
        return self._data[self._at] if self._at < len(self._data) else None

    def _take(self):
        self._at += 1
        return self._data[self._at - 1]

    def _skip(self, *wanted):
        found = self._here() in wanted
        self._at += found
        return found


def _expect(condition):
    if not condition:
        raise ValueError("not JSON")


def _write(value, put):
    if value is None or type(value) is bool:
        put(b"null" if value is None else b"true" if value else b"false")
    elif type(value) is int:
        put(str(value))
    elif type(value) is memoryview:
        put(value)
    elif type(value) is float:
        put(_float_text(value))
    elif type(value) is str:
        put(b'"')
        for char in value:
            put(_ESCAPED.get(char) or (char if char >= " " else f"\\u{ord(char):04x}"))
        put(b'"')
    elif type(value) is dict:
        put(b"{")
        for index, name in enumerate(value):
            put(b"," if index else b"")
            _write(str(name), put)
            put(b":")
            _write(value[name], put)
        put(b"}")
    elif type(value) in (list, tuple):
        put(b"[")
        for index, item in enumerate(value):
            put(b"," if index else b"")
            _write(item, put)
        put(b"]")
    else:
        raise TypeError(type(value))


def _float_text(value):
    """The fewest digits that read back the same. MicroPython's `repr` has 9.390000000000001."""
    if not isfinite(value):
        return "null"
    for decimals in range(17):
        text = f"{value:.{decimals}e}"
        if float(text) == value:
            break
    digits, exponent = text.split("e")
    if -5 <= int(exponent) < 16:
        return f"{value:.{max(1, decimals - int(exponent))}f}"
    return f"{digits}e{int(exponent)}"
