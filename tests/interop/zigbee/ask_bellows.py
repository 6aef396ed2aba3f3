"""Runs in the peers' environment: EZSP as bellows reads and writes it."""

import enum

import bellows.types
import zigpy.types
from bellows.ezsp import EZSP

from hubemu_tools.bench.scripts.serve import serve


def flattened(name, value):
    if isinstance(value, zigpy.types.Struct):
        for member, each in value.as_dict().items():
            yield from flattened(member, each)
    else:
        yield name, value


def plain(value):
    if isinstance(value, int):
        return int(value)
    return (value if isinstance(value, bytes) else value.serialize()).hex()


def as_dict(schema):
    return schema if isinstance(schema, dict) else {"whole": schema} if schema else {}


def has_key(kind):
    if isinstance(kind, type) and issubclass(kind, zigpy.types.Struct):
        return any(has_key(field.type) for field in kind.fields)
    return "KeyData" in getattr(kind, "__name__", "")


def frames_with_keys(version):
    return [
        frame_id
        for frame_id, *schemas in EZSP._BY_VERSION[version].COMMANDS.values()
        if any(has_key(kind) for schema in schemas for kind in as_dict(schema).values())
    ]


def versions():
    return list(EZSP._BY_VERSION)


def parse(version, from_host, text):
    """A frame's name, fields, enum names and surplus bytes, and what bellows makes of them."""
    handler = EZSP._BY_VERSION[version](None, None)
    sequence, frame_id, body = handler._ezsp_frame_rx(bytes.fromhex(text))
    name, command, response = handler.COMMANDS_BY_ID[frame_id]
    schema = command if from_host else response
    schema = as_dict(schema)
    values, rest = bellows.types.deserialize_dict(body, schema)
    fields = [field for item in values.items() for field in flattened(*item)]
    handler._seq = sequence
    return {
        "name": name,
        "sequence": sequence,
        "fields": [[field, plain(value)] for field, value in fields],
        "labels": {field: value.name for field, value in fields if isinstance(value, enum.Enum)},
        "rest": rest.hex(),
        "command_header": handler._ezsp_frame_tx(name).hex(),
        "body": bellows.types.serialize_dict((), values, schema).hex(),
    }


def constant(type_name, name):
    return int(getattr(bellows.types, type_name)[name])


serve(parse, constant, frames_with_keys, versions)
