"""What emulated devices show and do over Matter."""

from typing import Any

# Signatures only, for a few minutes.
Furnishing = Any


def furnish(node: Any, entry: Any, body: Any) -> Furnishing: ...
def blueprint_of(entry: Any) -> Any: ...
def modelled_commands() -> Any: ...
