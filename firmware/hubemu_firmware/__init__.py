"""The hub's application. It runs unchanged on CPython and on MicroPython.

It sees the world only through a `Board`, and keeps no state outside an `App`. MicroPython has no
`typing`, so each module sets `TYPE_CHECKING` itself and quotes the names that only mypy knows.
"""

NAME = "alyt-hub"
VERSION = "0.1.0"
