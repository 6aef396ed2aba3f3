"""Finds what MicroPython could not run, as far as the source tells without running it.

Annotations and what stands under `if TYPE_CHECKING:` are compiled but never run, so only their
syntax counts. A value's type is known from a literal, a constructor or an annotation.
"""

import ast
import builtins
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from .micropython_names import BUILTINS, METHODS, MISSING_METHODS, MODULES
from .micropython_syntax import missing_syntax
from .sources import ENTRY, PACKAGE, Sources

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_ALWAYS_BOUND = frozenset({"__file__", "__debug__", "__qualname__", "__module__"})
# No built-in type has these there, so they are wrong on any value unless the firmware defines them.
_NOWHERE = frozenset().union(*MISSING_METHODS.values(), {"hexdigest", "fullmatch", "move_to_end"})
_NOWHERE = _NOWHERE.difference(*METHODS.values(), {"real", "imag", "itemsize"})
_MISSING_KEYWORDS = {
    "zip": {"strict"},
    "from_bytes": {"signed"},
    "json.dumps": {"ensure_ascii", "sort_keys", "indent", "default", "allow_nan"},
}
_DISPLAYS = {
    ast.JoinedStr: "str",
    ast.List: "list",
    ast.ListComp: "list",
    ast.Tuple: "tuple",
    ast.Dict: "dict",
    ast.DictComp: "dict",
    ast.Set: "set",
    ast.SetComp: "set",
}
_FALLBACKS = {"ImportError", "NameError", "AttributeError"}
_COUNTED_REPEAT = re.compile(r"(?<!\\)\{\d+(,\d*)?\}")


class Problem(NamedTuple):
    module: str
    line: int
    text: str


def check(sources: Sources) -> list[Problem]:
    modules = {name: _examined(source) for name, source in sources.items()}
    defined = frozenset().union(*(module.attributes for module in modules.values()))
    found = []
    for name, module in modules.items():
        problems = module.problems + [
            (line, f"MicroPython has no {method}()")
            for line, method in module.doubtful_methods
            if method not in defined
        ]
        for line, target, member in module.imports:
            if target not in modules:
                problems.append((line, f"the firmware has no module {target}"))
            elif not (modules[target].offers(member) or (target == PACKAGE and member in modules)):
                problems.append((line, f"{target}.py has no {member} to import"))
        if name == ENTRY and not module.offers("boot"):
            problems.append((1, "there is no boot() for the chip to call"))
        found += [Problem(name, *each) for each in sorted(set(problems))]
    return found


@lru_cache(maxsize=256)
def _examined(source: bytes) -> "_Module":
    return _Module(source)


class _Module:
    """What one module has and needs, and what is wrong with it by itself."""

    def __init__(self, source: bytes) -> None:
        self.problems: list[tuple[int, str]] = []
        self.imports: list[tuple[int, str, str]] = []
        self.doubtful_methods: list[tuple[int, str]] = []
        self.attributes: set[str] = set()
        # In any scope. Telling scopes apart would find more, and risk false alarms.
        self._bound: set[str] = set()
        try:
            text = source.decode()
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(text)
                compile(text, "", "exec", dont_inherit=True)
        except UnicodeDecodeError as error:
            self._give_up(source.count(b"\n", 0, error.start) + 1, "this is not UTF-8")
        except SyntaxError as error:
            self._give_up(error.lineno or 1, error.msg)
        except (ValueError, RecursionError, MemoryError):
            self._give_up(1, "this cannot be read as Python")
        else:
            _Examination(self, self._bound, source.split(b"\n")).run(tree)

    def offers(self, name: str) -> bool:
        return name == "*" or name in self._bound or "*" in self._bound

    def _give_up(self, line: int, text: str) -> None:
        self.problems.append((line, text))
        self._bound.add("*")


class _Examination:
    def __init__(self, module: _Module, bound: set[str], lines: list[bytes]) -> None:
        self._module = module
        self._bound = bound
        self._lines = lines
        self._assigned: set[str] = set()
        self._excused: set[int] = set()  # Lines with a fallback for what may be missing.
        self._outside: dict[str, str] = {}  # What was imported, by its name here.
        # By scope and name, all that is assigned. None is a value of unknown type.
        self._types: dict[tuple[ast.AST, str], set[str | None]] = {}
        self._typed_targets: dict[ast.AST, str | None] = {}

    def run(self, tree: ast.Module) -> None:
        running = list(self._walk(tree))
        syntax_problems = self._module.problems.copy()
        for node, scope in running:
            self._note_names(node, scope)
        self._tree = tree
        for name in self._assigned:
            self._outside.pop(name, None)
        for node, scope in running:
            self._check_use(node, scope)
        module = self._module
        module.problems = [each for each in module.problems if each[0] not in self._excused]
        module.problems += syntax_problems
        told = self._excused.union(line for line, _ in module.problems)
        module.doubtful_methods = [each for each in module.doubtful_methods if each[0] not in told]

    def _walk(self, tree: ast.Module) -> Iterator[tuple[ast.AST, ast.AST]]:
        """Checks the syntax of all nodes. Gives those that may run, each with its scope."""
        stack: list[tuple[ast.AST, ast.AST, bool]] = [(tree, tree, True)]
        while stack:
            node, scope, runs = stack.pop()
            if runs:
                yield node, scope
            if type(node) is ast.Name or type(node) is ast.Constant:
                continue
            if missing := missing_syntax(node, self._lines):
                self._lacks(*missing)
            if isinstance(node, _Function | ast.ClassDef):
                scope = node
            for field, value in ast.iter_fields(node):
                if field != "ctx":
                    child_runs = runs and not _is_never_run(node, field)
                    for child in value if type(value) is list else (value,):
                        if isinstance(child, ast.AST):
                            stack.append((child, scope, child_runs))

    def _note_names(self, node: ast.AST, scope: ast.AST) -> None:
        match node:
            case ast.Name():
                if not isinstance(node.ctx, ast.Load):
                    self._bind(scope, node.id, self._typed_targets.get(node))
                    if isinstance(scope, ast.ClassDef):
                        self._module.attributes.add(node.id)
            case ast.Attribute(ctx=ast.Store()):
                self._module.attributes.add(node.attr)
            case ast.Assign(targets=[target]):
                self._typed_targets[target] = _evident_type(node.value)
            case ast.AnnAssign():
                self._typed_targets[node.target] = _annotated_type(node.annotation)
            case ast.AugAssign():
                self._typed_targets[node.target] = "unchanged"
            case ast.arg():
                is_packed = isinstance(scope, _Function) and node in (
                    scope.args.vararg,
                    scope.args.kwarg,
                )
                self._bind(scope, node.arg, None if is_packed else _annotated_type(node.annotation))
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._bind(scope, node.name, None)
                self._module.attributes.add(node.name)
            case ast.Try() if any(map(_is_fallback, node.handlers)):
                self._excused.update(range(node.lineno, node.handlers[0].lineno))
            case ast.ExceptHandler(name=str(name)):
                self._bind(scope, name, None)
            case ast.Import():
                for alias in node.names:
                    self._import_outside(node, alias.name, None, alias.asname)
            case ast.ImportFrom():
                for alias in node.names:
                    self._import_from(node, alias)

    def _bind(self, scope: ast.AST, name: str, sort: str | None) -> None:
        self._bound.add(name)
        self._assigned.add(name)
        if sort != "unchanged":
            self._types.setdefault((scope, name), set()).add(sort)

    def _import_from(self, node: ast.ImportFrom, alias: ast.alias) -> None:
        if not node.level:
            self._import_outside(node, node.module or "", alias.name, alias.asname)
            return
        self._bound.add(alias.asname or alias.name)
        if node.level > 1 or "." in (node.module or ""):
            self._report(node, "the firmware is one flat folder of modules")
        else:
            self._module.imports.append((alias.lineno, node.module or PACKAGE, alias.name))

    def _import_outside(
        self, node: ast.AST, module: str, member: str | None, alias: str | None
    ) -> None:
        name = alias or member or module.partition(".")[0]
        self._bound.add(name)
        if module.startswith("hubemu_firmware"):
            self._report(node, "import the firmware's own modules with a dot: from . import tools")
        elif module not in MODULES:
            self._report(node, f"{module} is not a module that both MicroPython and CPython have")
        else:
            self._outside[name] = f"{module}.{member}" if member else module
            if member not in (None, "*"):
                self._check_member(node, module, str(member))

    def _check_use(self, node: ast.AST, scope: ast.AST) -> None:
        match node:
            case ast.Name(id=name):
                if not (name in BUILTINS or name in _ALWAYS_BOUND or self._module.offers(name)):
                    if hasattr(builtins, name):
                        self._lacks(node, name)
                    else:
                        self._report(node, f"{name} is not defined when the firmware runs")
            case ast.Attribute(ctx=ast.Load()):
                self._check_attribute(node, scope)
            case ast.Call():
                self._check_call(node)
            case ast.Subscript():
                self._check_subscript(node, scope)
            case ast.BinOp(op=ast.BitOr()) if self._is_type(node.left) or self._is_type(node.right):
                self._lacks(node, "| between types at run time; use a tuple, or quote it")

    def _check_attribute(self, node: ast.Attribute, scope: ast.AST) -> None:
        owner = node.value
        sort = self._name_of(owner) if self._is_type(owner) else self._type_of(owner, scope)
        if (module := self._name_of(owner)) in MODULES and module in self._outside.values():
            self._check_member(node, module, node.attr)
        elif node.attr in MISSING_METHODS.get(sort or "", ()):
            self._lacks(node, f"{sort}.{node.attr}", node.end_lineno)

    def _check_member(self, node: ast.AST, module: str, member: str) -> None:
        if member not in MODULES[module] and member != "__name__":
            self._report(node, f"{module}.{member} is not in both MicroPython and CPython")

    def _check_call(self, node: ast.Call) -> None:
        name = self._name_of(node.func)
        if isinstance(node.func, ast.Attribute) and node.func.attr in _NOWHERE:
            self._module.doubtful_methods.append((node.func.end_lineno or 1, node.func.attr))
        for keyword in node.keywords:
            if keyword.arg in _MISSING_KEYWORDS.get(name.removeprefix("int."), ()):
                self._lacks(keyword, f"{name}({keyword.arg}=)")
        if name == "collections.deque" and len(node.args) < 2:
            self._report(node, "MicroPython's deque needs an iterable and a length, by position")
        match node.args:
            case [ast.Constant(value=str(text)), *_]:
                if name.startswith("re.") and _COUNTED_REPEAT.search(text):
                    self._lacks(node, "{n} in a regular expression")
                elif name.startswith("struct.") and "?" in text:
                    self._lacks(node, "? in a struct format")

    def _check_subscript(self, node: ast.Subscript, scope: ast.AST) -> None:
        if self._is_type(node.value):
            self._lacks(node, f"{self._name_of(node.value)}[...] at run time; quote it")
        elif isinstance(node.slice, ast.Slice):
            sort, step = self._type_of(node.value, scope), node.slice.step
            if isinstance(node.ctx, ast.Del) and sort == "bytearray":
                self._lacks(node, 'del of a bytearray\'s slice; assign b"" to it')
            elif (
                step and ast.unparse(step) != "1" and sort in ("str", "bytes", "bytearray", "tuple")
            ):
                self._lacks(node, f"step in a slice of {sort}")

    def _name_of(self, node: ast.AST) -> str:
        """The full name of a builtin or of something imported, or else nothing."""
        match node:
            case ast.Name(id=name):
                return self._outside.get(name, "" if name in self._bound else name)
            case ast.Attribute(value=ast.Name() as owner) if name := self._name_of(owner):
                return f"{name}.{node.attr}"
        return ""

    def _is_type(self, node: ast.AST) -> bool:
        return isinstance(node, ast.Name) and node.id in METHODS and node.id not in self._bound

    def _type_of(self, node: ast.AST, scope: ast.AST) -> str | None:
        if not isinstance(node, ast.Name):
            return _evident_type(node)
        sorts = self._types.get((scope, node.id))
        if sorts is None and node.id.isupper():
            sorts = self._types.get((self._tree, node.id))
        return next(iter(sorts)) if sorts and len(sorts) == 1 else None

    def _lacks(self, node: ast.AST, what: str, line: int | None = None) -> None:
        self._report(node, f"MicroPython has no {what}", line)

    def _report(self, node: ast.AST, text: str, line: int | None = None) -> None:
        self._module.problems.append((line or getattr(node, "lineno", 1), text))


def _is_fallback(handler: ast.ExceptHandler) -> bool:
    return isinstance(handler.type, ast.Name) and handler.type.id in _FALLBACKS


def _is_never_run(node: ast.AST, field: str) -> bool:
    if field == "body" and isinstance(node, ast.If):
        return isinstance(node.test, ast.Name) and node.test.id == "TYPE_CHECKING"
    return field in ("annotation", "returns")


def _evident_type(node: ast.AST) -> str | None:
    match node:
        case ast.Constant():
            return type(node.value).__name__
        case ast.Call(func=ast.Name(id=name)) if name in METHODS:
            return name
    return _DISPLAYS.get(type(node))


def _annotated_type(node: ast.AST | None) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Constant(value=str(name)) if name in METHODS:
            return name
    return None
