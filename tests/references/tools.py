from hubemu.esp32.loader import stock_image
from hubemu_firmware.schema import describe

from .markdown import code, table


def arguments():
    tools = stock_image().tools()
    rows = [
        [
            code(tool["name"]),
            tool["title"],
            "yes" if tool["annotations"]["readOnlyHint"] else "no",
            code(*(name for name, _ in _members(tool["inputSchema"], nested=False))),
        ]
        for tool in tools
    ]
    details = [
        [code(tool["name"]), code(name), describe(schema), schema.get("description", "")]
        for tool in tools
        for name, schema in _members(tool["inputSchema"], nested=True)
    ]
    return "\n\n".join(
        [
            table(["Tool", "Does", "Only reads", "Arguments"], rows),
            table(["Tool", "Argument", "Takes", "Its description in the schema"], details),
        ]
    )


def _members(record, nested, prefix=""):
    """In the table's order, with `?` after what is optional."""
    for name, schema in record["properties"].items():
        if nested and "properties" in schema:
            yield from _members(schema, nested, f"{prefix}{name}.")
        else:
            yield prefix + name + ("" if name in record["required"] else "?"), schema
