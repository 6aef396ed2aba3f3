"""The OpenAPI description of the table of operations."""

from typing import Any

import msgspec

from hubemu import __version__

from .errors import FAILURES
from .operations import OPERATIONS, Operation, result_of, summary_of

PATH = "/openapi.json"

Json = dict[str, Any]

_FAILURE = {
    "type": "object",
    "properties": {
        "error": {
            "enum": list(FAILURES),
            "description": "\n".join(
                f"- `{code}` ({each.status}): {each.meaning}." for code, each in FAILURES.items()
            ),
        },
        "message": {"type": "string", "description": "One line, for people."},
        "details": {"type": "object"},
    },
    "required": ["error", "message"],
    "additionalProperties": False,
}
_FAILED = {"$ref": "#/components/responses/Failed"}


def description(port: int | None = None) -> Json:
    """With no `port`, that of any hub."""
    shapes = [shape for each in OPERATIONS.values() for shape in (each, result_of(each))]
    references, schemas = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    schema_of = dict(zip(shapes, references, strict=True))
    paths = {
        f"/{name}": {"post": _post(name, each, schema_of)} for name, each in OPERATIONS.items()
    }
    itself = {
        "operationId": "openapi",
        "summary": "Get this description.",
        "responses": {"200": _response("Done.", {"type": "object"}), "default": _FAILED},
    }
    variable = {"default": str(port or 0), "description": "As in HUBEMU_CONTROL_URL."}
    token = {
        "type": "http",
        "scheme": "bearer",
        "description": "HUBEMU_CONTROL_TOKEN, from `hubctl env`.",
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "hubemu control API",
            "version": __version__,
            "description": "Acts on the emulated hub and house that `hubctl run` serves.",
        },
        "servers": [{"url": "http://127.0.0.1:{port}", "variables": {"port": variable}}],
        "security": [{"token": []}],
        "paths": paths | {PATH: {"get": itself}},
        "components": {
            "schemas": schemas | {"Failure": _FAILURE},
            "responses": {"Failed": _response("Failed.", {"$ref": "#/components/schemas/Failure"})},
            "securitySchemes": {"token": token},
        },
    }


def _post(name: str, operation: type[Operation], schema_of: dict[Any, Json]) -> Json:
    return {
        "operationId": operation.__name__[0].lower() + operation.__name__[1:],
        "tags": [name.partition("/")[0]],
        "summary": summary_of(operation),
        "requestBody": {
            "description": f"At most {operation.max_bytes} bytes.",
            "required": any(field.required for field in msgspec.structs.fields(operation)),
            "content": {"application/json": {"schema": schema_of[operation]}},
        },
        "responses": {
            "200": _response("Done.", schema_of[result_of(operation)]),
            "default": _FAILED,
        },
    }


def _response(meaning: str, schema: Json) -> Json:
    return {"description": meaning, "content": {"application/json": {"schema": schema}}}
