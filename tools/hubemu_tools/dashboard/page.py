"""The page's files, and what a browser may do with them."""

from functools import cache
from pathlib import Path

from ..loopback.asgi import Response

PATH = "/dashboard/"
STATIC = Path(__file__).with_name("static")

# Not snapshots, which hold keys, nor what pairs or shares real devices.
OPERATION_PATHS = ("/hub/", "/world/", "/fault/", "/clock/", "/trace/")

_POLICY = (
    "default-src 'none'",
    *(f"{sort}-src 'self'" for sort in ("script", "style", "img", "connect")),
    *(f"{use} 'none'" for use in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",  # With no policy allowed, no text can become markup.
)
HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Not `mimetypes`: on Windows it asks the registry, which may call a script plain text.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def file_at(path: str) -> Response | None:
    if path in ("/", PATH.rstrip("/")):
        return Response(status=307, headers={"Location": PATH})
    file = _files().get(path)
    if file is None:
        return None
    return Response(file.read_bytes(), media_type=_TYPES[file.suffix])


@cache
def _files() -> dict[str, Path]:
    """A request's path is only ever looked up here, so it can name no other file."""
    files = (each for each in STATIC.rglob("*") if each.suffix in _TYPES)
    by_path = {PATH + each.relative_to(STATIC).as_posix(): each for each in files}
    return by_path | {PATH: STATIC / "index.html"}
