"""Gives actions the effect IDs that they lack, and reports those IDs back."""

import os
from collections.abc import Callable
from typing import Any

from hubemu.mcp_client import effect_identity

from .jsonrpc import Json

EFFECT_MEMBERS = ("epoch", "effectId")
_OPERATIONS_WITH_EFFECT = ("write", "invoke")


def takes_effect(schema: Json) -> bool:
    return "effectId" in schema.get("properties", ())


def may_act(schema: Json) -> bool:
    return takes_effect(schema) or takes_effect(_item_schema(schema))


def find_actions(schema: Json, arguments: Any) -> list[Json]:
    """The objects in a call's arguments that each need an effect ID."""
    if type(arguments) is not dict:
        return []
    if takes_effect(schema):
        always = "effectId" in schema["required"]
        return (
            [arguments] if always or arguments.get("operation") in _OPERATIONS_WITH_EFFECT else []
        )
    items = arguments.get("actions")
    if type(items) is list and takes_effect(_item_schema(schema)):
        return [item for item in items if type(item) is dict]
    return []


def complete(actions: list[Json], read_facts: Callable[[], Json]) -> None:
    """Fill in what each action lacks. Nothing that was given is changed."""
    lacking = [action for action in actions if "effectId" not in action]
    facts = read_facts() if lacking else {}
    for action in lacking:
        # A given epoch that has ended goes into the ID too, so that the hub refuses the action.
        epoch = action.get("epoch")
        is_epoch = type(epoch) is str and len(epoch) == len(str(facts.get("epoch")))
        identity = effect_identity(facts | {"epoch": epoch} if is_epoch else facts, os.urandom(8))
        action.update(identity | action)
    for action in actions:
        if type(action["effectId"]) is str:
            action.setdefault("epoch", action["effectId"].partition(":")[0])


def receipt(schema: Json, actions: list[Json]) -> Json:
    """The IDs that were sent, placed as in the tool's own result."""
    identities = [{name: action.get(name) for name in EFFECT_MEMBERS} for action in actions]
    return identities[0] if takes_effect(schema) else {"results": identities}


def unknown_outcome(cause: Exception, sent: Json) -> Json:
    message = (
        f"The hub may have acted ({cause}). Do not repeat the action blindly: read the device"
        " first, or send it again with the same effectId, which the hub admits at most once."
    )
    return {"error": "outcome_unknown", "message": message, **sent}


def _item_schema(schema: Json) -> Json:
    item_schema: Json = schema["properties"].get("actions", {}).get("items", {})
    return item_schema
