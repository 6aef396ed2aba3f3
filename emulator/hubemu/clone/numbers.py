"""Numbers in a download."""

import re
from typing import Any

_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")


def as_number(given: Any) -> Any:
    """Tools that rewrite JSON turn 5 into 5.0 or "5". Anything else stays as it is."""
    if isinstance(given, str) and _NUMBER.fullmatch(given):
        given = float(given) if "." in given else int(given)
    return int(given) if isinstance(given, bool | float) and given % 1 == 0 else given
