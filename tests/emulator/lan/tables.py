"""Compares our message tables with the `api_pb2` of whichever interpreter runs this."""

from aioesphomeapi import api_pb2
from aioesphomeapi.core import MESSAGE_TYPE_TO_PROTO

from hubemu.lan import messages
from hubemu.lan.entity_messages import ENTITY_TYPES
from hubemu.lan.protobuf import Message

ALL_MESSAGES = {
    message.name: message
    for group in (vars(messages).values(), *ENTITY_TYPES.values())
    for message in group
    if isinstance(message, Message)
}


def differences():
    """The messages and fields that the client lacks. One that it defines otherwise raises."""
    ids = {model.__name__: type_id for type_id, model in MESSAGE_TYPE_TO_PROTO.items()}
    missing = []
    for name, message in ALL_MESSAGES.items():
        if not hasattr(api_pb2, name):
            missing.append(name)
            continue
        assert message.id == ids.get(name, 0), name
        for field, (number, kind) in message.fields.items():
            theirs = getattr(api_pb2, name).DESCRIPTOR.fields_by_name.get(field)
            if theirs is None:
                missing.append(f"{name}.{field}")
                continue
            ours = (number, getattr(theirs, f"TYPE_{kind.name.upper()}"), kind.repeated)
            assert ours == (theirs.number, theirs.type, theirs.is_repeated), (name, field)
    return sorted(missing)
