from hubemu_tools.check.rules import RULES

from .markdown import code, table


def of_check(which):
    operates = {"reading": False, "operating": True}[which]
    rows = [
        [code(rule.name), rule.source, rule.text] for rule in RULES if rule.operates == operates
    ]
    return table(["Rule", "Source", "Meaning"], rows)
