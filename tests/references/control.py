import msgspec

from hubemu_tools.control.errors import FAILURES
from hubemu_tools.control.operations import OPERATIONS, result_of, summary_of

from .markdown import code, table


def operations():
    rows = [
        [code(name), summary_of(each).removesuffix("."), _members(each), _members(result_of(each))]
        for name, each in OPERATIONS.items()
    ]
    return table(["Operation", "Does", "Takes", "Gives"], rows)


def failures():
    rows = [[code(name), str(each.status), each.meaning] for name, each in FAILURES.items()]
    return table(["`error`", "Status", "Cause"], rows)


def _members(shape):
    fields = msgspec.structs.fields(shape)
    return code(*(each.encode_name + ("" if each.required else "?") for each in fields))
