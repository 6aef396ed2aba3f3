"""Chooses the terms of any fault from its row, so that a new row needs nothing here."""

from hubemu.faults import FAULTS
from hubemu.faults.table import USUAL_REPEAT_SECONDS

_REAL_SECONDS = (0, 0.001)
# In place of what the limits suggest: other sorts of value, or ones that would take too long.
_VALUES = {
    "tool": (None, None, "alyt.read", "alyt.matter"),
    "every": (None, 0.3, 7, 45),
    "down": (None, 0.1, 3, 400),
    "up": (None, 0.1, 3),
    "rate": (None, 0.1, 2),
    "repeat": (None, 0.3),
    "reorder": (None, 0.3),
}
_REPEATS_IN_ONE_PAUSE = 4


def terms_of(name, devices, pick):
    """Arguments for `hub.fault`, which refuses those that make no sense for the device."""
    row = FAULTS[name]
    targets = {"none": [None], "optional": [None, *devices], "required": devices}[row.device]
    terms = {"device": pick(targets), "seconds": pick((None, None, 0.004, 0.5, 12, 40, 400))}
    if row.counts is not None:
        terms["count"] = pick((None, None, None, 1, 3))
    return terms | {option.name: pick(_values(row, option)) for option in row.options}


def longest_pause(faults):
    """So that a fault that repeats itself does not take up a whole run."""
    periods = [float("inf")]
    for options in (fault.options for fault in faults):
        if "every" in options:
            periods.append(options["every"] or USUAL_REPEAT_SECONDS)
        if "rate" in options:
            periods.append(5 / options["rate"])
        if "up" in options:
            periods.append(options["up"] + options["down"])
    return _REPEATS_IN_ONE_PAUSE * min(periods)


def _values(row, option):
    if option.choices:
        return (None, *option.choices)
    if option.name in _VALUES:
        return _VALUES[option.name]
    if row.layer == "lan" and option.type is float:
        return _REAL_SECONDS
    lowest, highest = option.limits
    return (None, lowest, min(highest, 3 * option.default))
