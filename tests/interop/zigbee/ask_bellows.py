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


def parse(version, from_host, text):
    """A frame's name, fields, enum names and surplus bytes, and what bellows makes of them."""
    handler = EZSP._BY_VERSION[version](None, None)
    sequence, frame_id, body = handler._ezsp_frame_rx(bytes.fromhex(text))
    name, command, response = handler.COMMANDS_BY_ID[frame_id]
    schema = command if from_host else response
    values, rest = bellows.types.deserialize_dict(body, schema)
    fields = [field for item in values.items() for field in flattened(*item)]
    handler._seq = sequence
    return {
        "name": name,
        "sequence": sequence,
        "fields": {field: plain(value) for field, value in fields},
        "labels": {field: value.name for field, value in fields if isinstance(value, enum.Enum)},
        "rest": rest.hex(),
        "command_header": handler._ezsp_frame_tx(name).hex(),
        "body": bellows.types.serialize_dict((), values, schema).hex(),
    }


def constant(type_name, name):
    return int(getattr(bellows.types, type_name)[name])


serve(parse, constant)
