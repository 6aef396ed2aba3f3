"""MCP resources: one per tool and one per capability, since a read cannot be paged."""

from .capabilities import CAPABILITIES
from .tools import TOOLS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Plain
    from .capability_model import Capability
    from .tools import Tool

MIME_TYPE = "application/json"


def _subjects() -> "list[tuple[str, Tool | Capability]]":
    subjects: list[tuple[str, Tool | Capability]] = []
    subjects.extend(("alyt://tools/" + tool.name, tool) for tool in TOOLS)
    subjects.extend(("alyt://capabilities/" + each.name, each) for each in CAPABILITIES)
    return subjects


def listing() -> "list[Plain]":
    return [
        {"uri": uri, "name": subject.name, "title": subject.title, "mimeType": MIME_TYPE}
        for uri, subject in _subjects()
    ]


def read(wanted: str) -> "Plain | None":
    for uri, subject in _subjects():
        if uri == wanted:
            return subject.definition()
    return None
