"""The expressions that conformance rules and constraints share, parsed into functions.

A name may stand for something that the context cannot tell, such as an attribute's value while an
endpoint is being composed. What depends on it is then UNKNOWN, and a rule does not insist on it.
"""

import operator
from collections.abc import Callable, Container, Mapping
from typing import Any

UNKNOWN: Any = object()


class Context:
    """What the names in a rule mean. The base class knows only what is present."""

    __slots__ = ("_present",)

    def __init__(self, present: Mapping[str, bool]) -> None:
        self._present = present

    def has(self, name: str) -> Any:
        """Whether a feature, condition, element or field is there, or UNKNOWN."""
        return self._present.get(name, UNKNOWN)

    def value(self, name: str) -> Any:
        return UNKNOWN


NO_CONTEXT = Context({})


class FieldContext(Context):
    """Inside a structure, whose fields hide the names outside it.

    A constraint that has its own field's name, `subject`, means the attribute of that name.
    """

    __slots__ = ("_declared", "_outer", "_values", "subject")

    def __init__(self, declared: Container[str], values: Mapping[str, Any], outer: Context) -> None:
        self._declared = declared
        self._values = values
        self._outer = outer
        self.subject = ""

    def has(self, name: str) -> Any:
        return name in self._values if name in self._declared else self._outer.has(name)

    def value(self, name: str) -> Any:
        if name in self._declared and name != self.subject:
            return self._values.get(name, UNKNOWN)
        return self._outer.value(name)


Expression = Callable[[Context], Any]

_SPACED = str.maketrans({sign: f" {sign} " for sign in "()[]{},&|^*/+-!"})
_LITERALS = {"null": None, "true": True, "false": False}
_EQUALITIES = {"==": operator.eq, "!=": operator.ne}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_FUNCTIONS = {"minOf": min, "maxOf": max}
_ARITHMETIC: tuple[dict[str, Callable[[Any, Any], Any]], ...] = (
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": operator.floordiv},
)


class Parser:
    """A rule that it cannot read is a mistake in the table, and raises ValueError."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens = ["", *reversed(text.translate(_SPACED).replace("! =", "!=").split())]
        self.names: list[str] = []

    @property
    def next(self) -> str:
        return self._tokens[-1]

    def take(self) -> str:
        if not self.next:
            raise ValueError(f"the rule {self._text!r} ends too early")
        return self._tokens.pop()

    def accept(self, token: str) -> bool:
        return self.next == token and bool(self.take())

    def expect(self, token: str) -> None:
        """The empty token is the end."""
        if self._tokens.pop() != token:
            raise ValueError(f"cannot read the rule {self._text!r}")

    def condition(self) -> Expression:
        """Gives True, False or UNKNOWN."""
        terms = [self._conjunction()]
        while self.accept("|"):
            terms.append(self._conjunction())
        return _decided_by(True, terms)

    def _conjunction(self) -> Expression:
        terms = [self._test()]
        while self.accept("&"):
            terms.append(self._test())
        return _decided_by(False, terms)

    def _test(self) -> Expression:
        if self.accept("!"):
            return _applied(operator.not_, [self._test()])
        if self.accept("("):
            inner = self.condition()
            self.expect(")")
            return inner
        name = self.take()
        if self.next in _EQUALITIES:
            return _applied(_EQUALITIES[self.take()], [self._named(name), self.number()], True)
        if self.next in _COMPARISONS:
            return _applied(_COMPARISONS[self.take()], [self._named(name), self.number()])
        self.names.append(name)
        return lambda context: context.has(name)

    def number(self, level: int = 0) -> Expression:
        if level == len(_ARITHMETIC):
            return self._power()
        left = self.number(level + 1)
        while self.next in _ARITHMETIC[level]:
            left = _applied(_ARITHMETIC[level][self.take()], [left, self.number(level + 1)])
        return left

    def _power(self) -> Expression:
        if self.accept("-"):
            return _applied(operator.neg, [self._power()])
        base = self._operand()
        return _applied(operator.pow, [base, self._operand()]) if self.accept("^") else base

    def _operand(self) -> Expression:
        token = self.take()
        if token == "(":
            inner = self.number()
            self.expect(")")
            return inner
        if token in _FUNCTIONS:
            self.expect("(")
            arguments = [self.number()]
            while self.accept(","):
                arguments.append(self.number())
            self.expect(")")
            return _applied(_FUNCTIONS[token], arguments)
        digits = token.removeprefix("v")  # A revision is written v3.
        if digits.isdigit() or token in _LITERALS:
            constant = int(digits) if digits.isdigit() else _LITERALS[token]
            return lambda context: constant
        return self._named(token)

    def _named(self, path: str) -> Expression:
        if not path[0].isalpha():
            raise ValueError(f"cannot read the rule {self._text!r}")
        name, *fields = path.split(".")
        self.names.append(name)

        def read(context: Context) -> Any:
            value = context.value(name)
            for field in fields:
                value = value.get(field, UNKNOWN) if isinstance(value, dict) else UNKNOWN
            return value

        return read


def _applied(
    function: Callable[..., Any], operands: list[Expression], takes_null: bool = False
) -> Expression:
    def apply(context: Context) -> Any:
        values = [operand(context) for operand in operands]
        if UNKNOWN in values or (None in values and not takes_null):
            return UNKNOWN
        return function(*values)

    return apply


def _decided_by(decisive: bool, terms: list[Expression]) -> Expression:
    """`or` is decided by a true term and `and` by a false one, whatever else is unknown."""

    def decide(context: Context) -> Any:
        outcome = not decisive
        for term in terms:
            value = term(context)
            if value is decisive:
                return decisive
            if value is UNKNOWN:
                outcome = UNKNOWN
        return outcome

    return terms[0] if len(terms) == 1 else decide
