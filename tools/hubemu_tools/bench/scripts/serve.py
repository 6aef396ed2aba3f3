"""Answers each line of JSON, a list of an operation's name and its arguments, with one."""

import json
import sys
import traceback
from collections.abc import Callable
from typing import Any


def serve(*operations: Callable[..., Any]) -> None:
    by_name = {operation.__name__: operation for operation in operations}
    for line in sys.stdin:
        name, *values = json.loads(line)
        try:
            answer = {"result": by_name[name](*values)}
        except Exception:
            answer = {"error": line + traceback.format_exc()}
        print(json.dumps(answer), flush=True)
