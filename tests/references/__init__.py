"""The parts of the docs that come from the product's own tables. `make docs` rewrites them.

A page asks for one with `<!-- generated: NAME -->`, and it reaches to `<!-- end -->`.
"""

import re
from pathlib import Path

from . import commands, control, devices, faults, rules, tools

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

PARTS = {
    "command index": commands.index,
    "commands": commands.details,
    "control operations": control.operations,
    "control failures": control.failures,
    "capabilities": devices.capabilities,
    "paths": devices.paths,
    "matter commands": devices.matter_commands,
    "faults": faults.of_layer,
    "fault options": faults.options,
    "check rules": rules.of_check,
    "tools": tools.arguments,
}
BLOCK = re.compile(r"^(<!-- generated: ([a-z ]+)(?:, (\w+))? -->)\n.*?^<!-- end -->$", re.M | re.S)


def refreshed(text):
    def fill(block):
        opening, name, argument = block.groups()
        part = PARTS[name](argument) if argument else PARTS[name]()
        return f"{opening}\n\n{part}\n\n<!-- end -->"

    return BLOCK.sub(fill, text)
