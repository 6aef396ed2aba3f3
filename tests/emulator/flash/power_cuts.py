"""Cuts the power at a flash operation: before it, or half-way through it."""

from contextlib import contextmanager

import pytest

from hubemu.esp32.flash.memory import Operation


class PowerCut(BaseException):
    """Not an Exception, since nothing on the chip can catch it."""


class Cut:
    """`with Cut(n, half_way).on(flash):` ends its block at operation n, counted from 0."""

    def __init__(self, number, half_way=False):
        self.number = number
        self.half_way = half_way
        self.operation = None

    def __repr__(self):
        when = "half-way through" if self.half_way else "before"
        return f"<Cut {when} operation {self.number}: {self.operation}>"

    @property
    def happened(self):
        return self.operation is not None

    @contextmanager
    def on(self, flash):
        remaining = self.number

        def before(operation):
            nonlocal remaining
            remaining -= 1
            if remaining == -1:
                self.operation = operation
                if self.half_way:
                    flash.apply(half_of(operation, self.number))
            if remaining < 0:
                raise PowerCut

        flash.before = before
        try:
            yield self
        except PowerCut:
            pass
        finally:
            flash.before = None


def half_of(operation, number):
    """A write gets through its first half. An erase works on all bits at once: either half."""
    offset, size, data = operation
    half = size // 2
    if data is None:
        return Operation(offset + half * (number % 2), half, None)
    return Operation(offset, half, data[:half])


def sampled(stride):
    """For a test that hands `stride` to `every_cut`."""
    return pytest.mark.parametrize("stride", [stride, pytest.param(1, marks=pytest.mark.slow)])


def every_cut(at_least=1, stride=1):
    """Use each on a fresh copy of the same work. Ends after the one that the work outlasted."""
    for number in range(0, 10**6, stride):
        for half_way in (False, True):
            cut = Cut(number, half_way)
            yield cut
            if not cut.happened:
                assert number >= at_least, f"the work had only {number} flash operations"
                return
