"""Answers each line of JSON, a list of an operation's name and its arguments, with one."""

import json
import os
import sys
import traceback
from collections.abc import Callable
from functools import cache
from typing import Any, TextIO


@cache
def answers() -> TextIO:
    """Takes standard output for the answers. Whatever else writes there goes to standard error."""
    pipe = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    return pipe


def serve(*operations: Callable[..., Any]) -> None:
    by_name = {operation.__name__: operation for operation in operations}
    pipe = answers()
    for line in sys.stdin:
        name, *values = json.loads(line)
        try:
            answer = {"result": by_name[name](*values)}
        except Exception:
            answer = {"error": line + traceback.format_exc()}
        print(json.dumps(answer), file=pipe, flush=True)
