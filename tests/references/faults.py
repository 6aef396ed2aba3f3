from hubemu.faults import FAULTS

from .markdown import code, table


def of_layer(layer):
    rows = [
        [code(row.name), row.summary, row.counts or "", code(*map(_with_default, row.options))]
        for row in FAULTS.values()
        if row.layer == layer
    ]
    return table(["Fault", "What happens", "Counts", "Options"], rows)


def options():
    takers = {}
    for row in FAULTS.values():
        for option in row.options:
            cells = (code(option.name), _values(option), option.meaning)
            takers.setdefault(cells, []).append(row.name)
    rows = [[name, code(*faults), *rest] for (name, *rest), faults in sorted(takers.items())]
    return table(["Option", "Of", "Takes", "Meaning"], rows)


def _with_default(option):
    return option.name if option.default is None else f"{option.name}={option.default}"


def _values(option):
    if option.limits:
        return "{:,} to {:,}".format(*option.limits)
    return code(*option.choices) or "A name"
