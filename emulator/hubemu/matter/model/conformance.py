"""Conformance rules, which say whether something must, may or may not be present.

A rule is a list of clauses, and the first that applies decides. `M` is mandatory, `O` optional, `X`
forbidden and `D` deprecated. A condition is mandatory when true, and one in brackets optional.
`.a` after a clause joins a choice of exactly one: `.a2+` is two or more, `.a-` one at most.
What is provisional, `P`, is held to the clauses that follow.
"""

from collections.abc import Iterable, Iterator
from functools import cache

from .expressions import UNKNOWN, Context, Expression, Parser

FORBIDDEN, OPTIONAL, MANDATORY = range(3)

_FLAGS = {
    "M": MANDATORY,
    "O": OPTIONAL,
    "P": OPTIONAL,
    "desc": OPTIONAL,  # The standard gives the rule only in prose.
    "X": FORBIDDEN,
    "D": FORBIDDEN,
}


class Choice:
    def __init__(self, text: str) -> None:
        self.group = text[0]
        self._count = int(text[1:].rstrip("+-") or 1)
        self._bound = {"+": "at least", "-": "at most"}.get(text[-1], "exactly")

    def lacks(self, present: int) -> bool:
        return present < self._count and self._bound != "at most"

    def allows(self, present: int) -> bool:
        return not self.lacks(present) and (present <= self._count or self._bound == "at least")

    def __str__(self) -> str:
        return f"{self._bound} {self._count}"


class Conformance:
    def __init__(self, text: str) -> None:
        self.text = text
        self.names: list[str] = []
        self.choice: Choice | None = None
        self._clauses: list[tuple[Expression | None, int, Choice | None]] = []
        for clause in text.removeprefix("P, ").split(", "):
            self._add(clause)

    def _add(self, clause: str) -> None:
        body, _, suffix = clause.rpartition(".")
        choice = None
        if body and suffix.rstrip("+-0123456789").islower():
            clause = body
            choice = self.choice = Choice(suffix)
        condition = None
        if clause in _FLAGS:
            need = _FLAGS[clause]
        else:
            need = OPTIONAL if clause[0] == "[" else MANDATORY
            parser = Parser(clause[1:-1] if need == OPTIONAL else clause)
            condition = parser.condition()
            parser.expect("")
            self.names += parser.names
        self._clauses.append((condition, need, choice))

    def _deciding(self, context: Context) -> tuple[int, Choice | None]:
        for condition, need, choice in self._clauses:
            applies = True if condition is None else condition(context)
            if applies is UNKNOWN:
                return OPTIONAL, None
            if applies:
                return need, choice
        return FORBIDDEN, None

    def need(self, context: Context) -> int:
        return self._deciding(context)[0]

    def open_choice(self, context: Context) -> Choice | None:
        """The choice that this is a candidate for, if its clause is the one that decides."""
        return self._deciding(context)[1]


@cache
def conformance(text: str) -> Conformance:
    return Conformance(text)


def unmet_choices(
    members: Iterable[tuple[str, Conformance, bool]], context: Context
) -> Iterator[tuple[Choice, int, list[str]]]:
    """Takes name, rule and presence. Gives each choice, how many are present, and candidates."""
    counts: dict[str, int] = {}
    candidates: dict[str, tuple[Choice, list[str]]] = {}
    for name, rule, present in members:
        if rule.choice:
            group = rule.choice.group
            counts[group] = counts.get(group, 0) + present
            if choice := rule.open_choice(context):
                candidates.setdefault(group, (choice, []))[1].append(name)
    for group, (choice, names) in candidates.items():
        if not choice.allows(counts[group]):
            yield choice, counts[group], names
