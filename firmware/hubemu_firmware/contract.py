"""The vendor's contract document and the device paths, exported from the live tables."""

from . import VERSION
from .capabilities import CAPABILITIES
from .dispatcher import LEGACY_METHODS, LEGACY_VERSIONS, MODERN_METHODS, MODERN_VERSION
from .limits import MAX_REQUEST_BYTES, MAX_RESPONSE_BYTES
from .tools import TOOLS
from .zigbee_paths import ways_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .board import Json, Plain

SERVICE_NAME = "alyt_mcp"


def tools() -> "list[Plain]":
    return [tool.definition() for tool in TOOLS]


def paths() -> "Plain":
    rows = [capability.definition() for capability in CAPABILITIES]
    for capability, row in zip(CAPABILITIES, rows):
        by_key = {each["key"]: each["zigbee"] for each in row["fields"]}
        for field in capability.fields:
            others = [way for way in ways_of(field.zigbee) if way.name]
            if others:
                by_key[field.key]["alternatives"] = [
                    way.path.definition() | {"name": way.name} for way in others
                ]
    return {"capabilities": rows}


def contract(json: "Json", source_sha256: str, legacy: bool) -> "Plain":
    methods = set(LEGACY_METHODS) | {"notifications/initialized"}
    versions = list(LEGACY_VERSIONS)
    if not legacy:
        methods |= set(MODERN_METHODS)
        versions.append(MODERN_VERSION)
    # The vendor's SDK rejects a method outside its closed list.
    methods.remove("resources/templates/list")
    names: set[str] = set()
    for tool in TOOLS:
        _collect_argument_names(tool.schema, names)
    return {
        "version": VERSION,
        "sourceSha256": source_sha256,
        "discovery": "mDNS _esphomelib._tcp, then the service list of the encrypted LAN API",
        "transport": "encrypted-lan-api-with-stdio-adapter",
        "serviceName": SERVICE_NAME,
        "auth": "owner-encrypted-LAN-key-and-current-bound-home",
        "protocolVersions": sorted(versions),
        "methods": sorted(methods),
        "argumentFields": sorted(names),
        "tools": [
            {
                "name": tool.name,
                "description": tool.description,
                "inputSchemaJson": json.dumps(tool.schema).decode(),
                "annotations": tool.annotations(),
            }
            for tool in TOOLS
        ],
        "maxRequestBytes": MAX_REQUEST_BYTES,
        "maxResponseBytes": MAX_RESPONSE_BYTES,
        "newTasks": 0,
        "newListeners": 0,
        "adapter": {
            "packageName": "alyt-sdk",
            "extra": "local-mcp",
            "module": "alyt_sdk.local_mcp",
            "minimumPython": "3.11",
            "credentialEnvironment": "ALYT_LAN_NOISE_KEY",
            "port": 6053,
        },
    }


def _collect_argument_names(schema: "Plain", names: "set[str]") -> None:
    properties = schema.get("properties", {})
    names.update(properties)
    children = list(properties.values()) + schema.get("anyOf", [])
    if "items" in schema:
        children.append(schema["items"])
    for child in children:
        _collect_argument_names(child, names)
