"""Where replicas come from: a diagnostics file, a clone file, the catalogue, or a stored home."""

import json
import os
from collections import Counter
from functools import lru_cache
from hashlib import sha256
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol, cast

from ..errors import HomeError
from ..spelling import folded, shown
from .replica import Document, Found, Replica

if TYPE_CHECKING:
    from ..catalogue import Model

FORMAT = 1
MAX_BYTES = 64 * 2**20
MAX_DEPTH = 32

# Each is a package here, which is a `Cloner`.
PROTOCOLS = ("zigbee", "matter")

_PROTOCOLS_BY_LINK: dict[str | None, Any] = {
    "zigbee": "zigbee",
    "wifi": "matter",
    "thread": "matter",
}
_MARK = "hubemu_clone"
_FILES_KEPT = 16
_files: dict[bytes, list[Found]] = {}


class Cloner(Protocol):
    """Each raises a `HomeError` for what it cannot use."""

    def find(self, data: Any) -> list[Found] | None:
        """The devices in a download's `data`, or None if that is not this protocol's."""

    def describe_model(self, model: "Model") -> Document: ...

    def build(self, document: Document, text: str) -> Replica: ...


def read_file(path: str | os.PathLike[str]) -> list[Found]:
    """Its devices, each under a name of its own. It is parsed again only once it has changed."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        digest = sha256(data).digest()
        found = _files.get(digest)
        if found is None:
            found = _named_apart(_devices_in(_parsed(data)))
            if len(_files) >= _FILES_KEPT:
                _files.clear()
            _files[digest] = found
    except OSError as error:
        raise HomeError(f"{path}: {error.strerror}.") from None
    except HomeError as error:
        raise HomeError(f"{path}: {error}") from None
    return found


def shareable(devices: list[Found]) -> str:
    """A clone file, which `read_file` takes as it would the download."""
    content = {_MARK: FORMAT, "devices": [each.document for each in devices]}
    return json.dumps(content, ensure_ascii=False, indent=1) + "\n"


def replica_of(document: Document) -> Replica:
    return stored_replica(json.dumps({"format": FORMAT} | document, separators=(",", ":")))


def replica_of_model(name: str, via: str | None) -> Replica:
    from ..catalogue import catalogue

    wanted = _PROTOCOLS_BY_LINK.get(via)
    model = catalogue().find(name, wanted)
    return replica_of(_cloner(wanted or model.protocols[0]).describe_model(model))


@lru_cache(maxsize=4096)
def stored_replica(text: str) -> Replica:
    """Of a replica's `text`."""
    try:
        document = _parsed(text.encode())
        _check_format(document["format"])
        if not isinstance(document["name"], str):
            raise TypeError
        return _cloner(document["protocol"]).build(document, text)
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if isinstance(error, HomeError):
            raise
        raise HomeError("This description is not as `hubctl clone` wrote it.") from None


def _cloner(protocol: object) -> Cloner:
    if protocol not in PROTOCOLS:
        raise HomeError(f"This release cannot clone a device of the protocol {shown(protocol)}.")
    return cast(Cloner, import_module(f".{protocol}", __package__))


def _parsed(data: bytes) -> Any:
    if len(data) > MAX_BYTES:
        raise HomeError(f"The file is larger than {MAX_BYTES // 2**20} MiB.")
    too_deep = HomeError(f"Nested more than {MAX_DEPTH} deep.")
    try:
        content = json.loads(data)
    except UnicodeError:
        raise HomeError("Not UTF-8 text. Save it as UTF-8, or download it again.") from None
    except json.JSONDecodeError as error:
        raise HomeError(
            f"Not JSON, at line {error.lineno}, column {error.colno}: {error.msg}. Use the file as"
            " Home Assistant's Download diagnostics saved it."
        ) from None
    except RecursionError:
        raise too_deep from None
    except ValueError:
        raise HomeError("A number in it has thousands of digits.") from None
    level = [content]
    for _ in range(MAX_DEPTH + 1):
        level = [
            inner
            for each in level
            if type(each) in (dict, list)
            for inner in (each.values() if type(each) is dict else each)
        ]
    if level:
        raise too_deep
    return content


def _devices_in(content: Any) -> list[Found]:
    if isinstance(content, dict) and _MARK in content:
        _check_format(content[_MARK])
        documents = content.get("devices")
        if not isinstance(documents, list) or {type(each) for each in documents} != {dict}:
            raise HomeError("This clone file has no list of devices.")
        return [Found(each | {"name": str(each.get("name", ""))}, []) for each in documents]
    data = content.get("data", content) if isinstance(content, dict) else content
    for protocol in PROTOCOLS:
        found = _cloner(protocol).find(data)
        if found == []:
            raise HomeError("There is no device in this download.")
        if found:
            return found
    manifest = content.get("integration_manifest") if isinstance(content, dict) else None
    domain = manifest.get("domain") if isinstance(manifest, dict) else None
    raise HomeError(
        "There is no Matter or ZHA device in this file"
        + (f", which is from the integration {shown(domain)}" if domain else "")
        + ". In Home Assistant, open the device and choose Download diagnostics."
    )


def _check_format(number: object) -> None:
    if number != FORMAT:
        raise HomeError(f"This clone has format {shown(number)}, and this release reads {FORMAT}.")


def _named_apart(devices: list[Found]) -> list[Found]:
    taken: set[str] = set()
    repeats: Counter[str] = Counter()
    named = []
    for document, dropped in devices:
        stem = " ".join("".join(c if c.isprintable() else " " for c in document["name"]).split())
        stem = stem[:64] or "Device"
        name = stem
        while folded(name) in taken:
            repeats[folded(stem)] += 1
            name = f"{stem} ({repeats[folded(stem)] + 1})"
        taken.add(folded(name))
        named.append(Found(document | {"name": name}, dropped))
    return named
