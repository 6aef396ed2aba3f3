"""The size bounds of MCP on the hub, and the paging that keeps replies inside them."""

MAX_REQUEST_BYTES = 3072
MAX_RESPONSE_BYTES = 8192
MAX_ID_BYTES = 128
MAX_DEPTH = 32

# The rest is for the envelope with its longest id, and for a result's members beside its list.
_PAGE_BYTES = MAX_RESPONSE_BYTES - MAX_ID_BYTES - 640

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .board import Json, Plain


def fill_page(json: "Json", items: "Iterable[Plain]", twice: bool) -> "tuple[list[Plain], bool]":
    """Take as many items as fit in a reply, and say whether any remain.

    A tool's result travels `twice`: as JSON, and as that JSON inside a string.
    """
    # Escaping at most doubles a text, so a short list needs no counting item by item.
    if type(items) is list and 3 * len(json.dumps(items)) <= _PAGE_BYTES:
        return items, False
    page: list[Plain] = []
    room = _PAGE_BYTES
    for item in items:
        encoded = json.dumps(item)
        room -= len(encoded) + 1
        if twice:
            room -= len(encoded) + 1 + encoded.count(b'"') + encoded.count(b"\\")
        if room < 0 and page:
            return page, True
        page.append(item)
    return page, False
