"""Syntax that CPython takes and MicroPython does not."""

import ast
import io
import re
import tokenize
from contextlib import suppress
from itertools import accumulate

_NEW_NODES = {
    "Match": "match statement",
    "TryStar": "except*",
    "TypeAlias": "type statement",
    "TypeVar": "type parameters",
    "ParamSpec": "type parameters",
    "TypeVarTuple": "type parameters",
    "TemplateStr": "template strings",
}
_PLAIN_STRING_WITH_BRACES = re.compile(r"""[rRuU]?['"].*[{}]""", re.DOTALL)


def missing_syntax(node: ast.AST, lines: list[bytes]) -> tuple[ast.AST, str] | None:
    """The node to blame, and what it uses."""
    match node:
        case ast.List(ctx=ast.Load()) | ast.Tuple(ctx=ast.Load()) | ast.Set():
            for item in node.elts:
                if isinstance(item, ast.Starred):
                    return item, "* in a list, tuple or set; use +"
        case ast.Dict() if None in node.keys:
            return node.values[node.keys.index(None)], "** in a dict; use |"
        case ast.arguments(posonlyargs=[first, *_]):
            return first, "positional-only parameters"
        case ast.comprehension() if node.is_async:
            return node.target, "async comprehensions"
        case ast.With() | ast.AsyncWith() if _has_parentheses(node, lines):
            return node, "parentheses around the items of a with"
        case ast.JoinedStr() if _joins_plain_braces(node, lines):
            return node, "f-string next to a plain string with braces; use +"
        case _ if type(node).__name__ in _NEW_NODES:
            return node, _NEW_NODES[type(node).__name__]
    return None


def _has_parentheses(node: ast.With | ast.AsyncWith, lines: list[bytes]) -> bool:
    """`with (a, b):` compiles there, but as a tuple."""
    last = node.items[-1]
    if len(node.items) == 1 and last.optional_vars is None:
        return False
    tokens = _tokens(node, last.optional_vars or last.context_expr, lines)
    tokens = tokens[tokens.index("with") + 1 :]
    return all(accumulate((token == "(") - (token == ")") for token in tokens))


def _joins_plain_braces(node: ast.JoinedStr, lines: list[bytes]) -> bool:
    texts = [str(part.value) for part in node.values if isinstance(part, ast.Constant)]
    if not any("{" in text or "}" in text for text in texts):
        return False
    return any(map(_PLAIN_STRING_WITH_BRACES.match, _tokens(node, node, lines)))


def _tokens(first: ast.expr | ast.stmt, last: ast.expr, lines: list[bytes]) -> list[str]:
    """From the start of one node to the end of another."""
    lines = lines[first.lineno - 1 : last.end_lineno]
    lines[-1] = lines[-1][: last.end_col_offset]
    lines[0] = lines[0][first.col_offset :]
    # The bracket makes indentation meaningless.
    reader = io.StringIO("[" + b"\n".join(lines).decode(errors="replace"))
    tokens = []
    with suppress(tokenize.TokenError):
        for token in tokenize.generate_tokens(reader.readline):
            tokens.append(token.string)
    return tokens
