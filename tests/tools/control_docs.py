"""The tables of docs/control-api.md. `python -m tests.tools.control_docs` prints them."""

import msgspec

from hubemu_tools.control.errors import FAILURES
from hubemu_tools.control.operations import OPERATIONS, result_of, summary_of


def members(shape):
    fields = msgspec.structs.fields(shape)
    return ", ".join(f"`{each.encode_name}{'' if each.required else '?'}`" for each in fields)


def table(headings, rows):
    lines = [f"| {' | '.join(row)} |".replace("|  |", "| |") for row in [headings, *rows]]
    return "\n".join([lines[0], "|---" * len(headings) + "|", *lines[1:]]) + "\n\n"


def operations_table():
    rows = [
        [f"`{name}`", summary_of(each).removesuffix("."), members(each), members(result_of(each))]
        for name, each in OPERATIONS.items()
    ]
    return table(["Operation", "Does", "Takes", "Gives"], rows)


def failures_table():
    rows = [[f"`{code}`", str(each.status), each.meaning] for code, each in FAILURES.items()]
    return table(["`error`", "Status", "Cause"], rows)


if __name__ == "__main__":
    print(operations_table() + failures_table(), end="")
