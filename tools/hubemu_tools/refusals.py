"""Words a tool's refusal for the command line."""

from collections.abc import Mapping
from typing import Any

from hubemu.errors import ToolError


def with_effect_ids(refusal: Mapping[str, Any]) -> ToolError:
    """An error whose one line also gives the effect IDs that were sent."""
    results = refusal.get("results")
    actions = results if isinstance(results, list) else [refusal]
    ids = [
        str(each["effectId"]) for each in actions if isinstance(each, dict) and each.get("effectId")
    ]
    suffix = f" effectId: {', '.join(ids)}" if ids else ""
    return ToolError({**refusal, "message": f"{refusal.get('message', '')}{suffix}"})
