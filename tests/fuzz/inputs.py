"""An input is a list of steps, each a byte that selects and the bytes to send.

A mark parts them rather than a length, so that a mutation spoils one step and not all that follow.
"""

_MARK = b"\xa5|\x5a"
_MOST_STEPS = 64


def script(*steps):
    return _MARK.join(bytes([selector]) + body for selector, body in steps)


def steps(data):
    return [(each[0], each[1:]) for each in data.split(_MARK)[:_MOST_STEPS] if each]


def pick(choices, selector):
    return choices[selector % len(choices)]


def in_pieces(feed, data, size):
    return [each for at in range(0, len(data), size) for each in feed(data[at : at + size])]
