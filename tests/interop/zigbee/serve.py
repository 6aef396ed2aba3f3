"""The peer's end of `peers.conversation`."""

import json
import sys
import traceback


def serve(*operations):
    by_name = {operation.__name__: operation for operation in operations}
    for line in sys.stdin:
        name, *values = json.loads(line)
        try:
            answer = {"result": by_name[name](*values)}
        except Exception:
            answer = {"error": line + traceback.format_exc()}
        print(json.dumps(answer), flush=True)
