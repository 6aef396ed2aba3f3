"""What a tool is, and the table of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

from ..adapter.catalogue import portable_name
from ..adapter.jsonrpc import Json
from .permissions import TOKENS, Caller, Needs

# Raises `Denied`, or else records the call as allowed.
Admit = Callable[[Needs], None]


class Tool(ABC):
    waits_for_hub = False

    def __init__(self, name: str, token: str) -> None:
        if token not in TOKENS:
            raise ValueError(f"The tool {name} needs one of the tokens {', '.join(TOKENS)}.")
        self.name = name
        self.token = token

    @abstractmethod
    def definition(self) -> Json | None:
        """As `tools/list` gives it, or None for a tool that this hub lacks."""

    @abstractmethod
    def needs(self, caller: Caller, arguments: Any) -> Needs:
        """What the call would take now. This neither runs it nor asks the hub."""

    @abstractmethod
    def run(self, caller: Caller, arguments: Any, admit: Admit) -> Json:
        """Gives the MCP result. It calls `admit` for exactly what it is about to do."""


class Registry:
    """A tool is found by its own name and by the portable one that it is listed with."""

    def __init__(self) -> None:
        self._tools: list[Tool] = []
        self._by_name: dict[str, Tool] = {}

    def add(self, tool: Tool) -> None:
        names = {tool.name, portable_name(tool.name)}
        if names & self._by_name.keys():
            raise ValueError(f"There is already a tool {tool.name}.")
        self._tools.append(tool)
        self._by_name |= dict.fromkeys(names, tool)

    def find(self, name: object) -> Tool | None:
        return self._by_name.get(name) if isinstance(name, str) else None

    def __iter__(self) -> Iterator[Tool]:
        return iter(self._tools)
