from inspect import cleandoc

import click

from hubemu_tools.cli import COMMANDS, hubctl

from .markdown import code, table

# They mean the same wherever they are taken, so the page's head explains them once.
COMMON = ("--state", "--json")

TOPICS = {
    "hubctl.md#run": "run",
    "hubctl.md#env": "env",
    "mcp-clients.md": "mcp",
    "hubctl.md#devices-and-watch": "devices watch",
    "hubctl.md#act": "act",
    "hubctl.md#call": "call",
    "hubctl.md#discover": "discover",
    "matter.md": "matter",
    "zigbee.md": "zigbee",
    "bluetooth.md#real-sensors": "ble",
    "check.md": "check",
    "hubctl.md#world": "world",
    "hubctl.md#fault": "fault",
    "hubctl.md#clock-and-reboot": "clock reboot",
    "hubctl.md#snapshot": "snapshot",
    "hubctl.md#trace": "trace",
    "scenarios.md": "scenario",
    "catalogue.md": "catalogue",
    "cloning.md": "clone",
    "real-radio.md": "cpc",
    "firmware.md": "build image-info trust",
    "flashing.md": "flash monitor reset erase-flash read-flash",
    "ota.md": "ota",
    "storage.md#hubctl-nvs": "nvs",
    "cloud.md": "cloud",
    "dashboard.md": "dashboard",
    "gateway.md": "gateway",
    "hubctl.md#contract-and-paths": "contract paths",
    "control-api.md": "openapi",
    "install.md#tab-completion": "completion",
    "performance.md": "bench",
}


def index():
    topic_of = {name: link for link, names in TOPICS.items() for name in names.split()}
    rows = [
        [
            f"[`{name}`](#hubctl-{name})",
            summary.removesuffix("."),
            f"[{topic_of[name].partition('.')[0]}]({topic_of[name]})",
        ]
        for name, (_, summary) in COMMANDS.items()
    ]
    return table(["Command", "Does", "Explained in"], rows)


def details():
    return "\n\n".join(map(_section, walk(click.Context(hubctl, info_name="hubctl"))))


def walk(context):
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            yield from walk(click.Context(group.get_command(context, name), context, name))


def _section(context):
    command = context.command
    options = [each for each in command.params if isinstance(each, click.Option)]
    common = [f"[{name}]" for name in COMMON if any(name in each.opts for each in options)]
    rows = [_row(each, context) for each in options if each.opts[0] not in COMMON]
    arguments = [each for each in command.collect_usage_pieces(context) if each != "[OPTIONS]"]
    usage = " ".join([context.command_path, *common, *["[OPTIONS]"] * bool(rows), *arguments])
    level = "###" if context.parent and context.parent.parent else "##"
    return "\n\n".join(
        [
            f"{level} {context.command_path}",
            code(usage.replace("[--state]", "[--state DIR]")),
            *map(_paragraph, cleandoc(command.help).split("\n\n")),
            *[table(["Option", "Meaning"], rows)] * bool(rows),
        ]
    )


def _row(option, context):
    """Put together here, since the wording of click's own help changes between its releases."""
    assert option.help, f"{context.command_path} {option.opts[0]} has no help"
    value, notes = "", []
    if isinstance(option.type, click.Choice):
        notes.append(f"One of {code(*option.type.choices)}.")
    elif isinstance(option.type, click.IntRange) and option.type.max is not None:
        notes.append(f"From {option.type.min} to {option.type.max}.")
    if option.show_default:
        notes.append(f"Default: {option.default}.")
    if not option.is_flag:
        is_choice = isinstance(option.type, click.Choice)
        value = " " + (option.metavar or ("CHOICE" if is_choice else option.make_metavar(context)))
    return [
        code(", ".join(option.opts) + value.removesuffix(" RANGE")),
        " ".join([option.help, *notes]),
    ]


def _paragraph(text):
    """Click keeps the lines of a paragraph that starts with a backspace."""
    return f"```text\n{text[2:]}\n```" if text.startswith("\b\n") else text
