"""What devices can be told, from the firmware's capability table."""

from functools import cache
from typing import Any

from .output import field_name


@cache
def writable_fields() -> dict[str, dict[str, Any]]:
    """By `capability.key`. Each has `capability`, `key`, `command` and, for a set, `schema`."""
    from hubemu.esp32.loader import stock_image

    return writable_in(stock_image().paths()["capabilities"])


def writable_in(capabilities: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    fields = [
        field | {"capability": capability["capability"]}
        for capability in capabilities
        for field in capability["fields"]
        if "command" in field
    ]
    return {field_name(field): field for field in fields}
