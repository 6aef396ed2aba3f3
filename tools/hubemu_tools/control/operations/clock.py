"""The hub's time."""

from hubemu import Hub

from .base import Operation, Result, Seconds, Time


class Clock(Result):
    now: Time
    frozen: bool


def clock_of(hub: Hub) -> Clock:
    return Clock(hub.now, hub.frozen)


class ClockNow(Operation):
    """Tell the time."""

    def run(self, hub: Hub) -> Clock:
        return clock_of(hub)


class ClockFreeze(Operation):
    """Stop the clock. The hub still answers."""

    def run(self, hub: Hub) -> Clock:
        hub.freeze()
        return clock_of(hub)


class ClockUnfreeze(Operation):
    """Let the clock follow real time."""

    def run(self, hub: Hub) -> Clock:
        hub.unfreeze()
        return clock_of(hub)


class ClockAdvance(Operation):
    """Let time pass, with everything that happens on the way."""

    can_take_long = True
    seconds: Seconds

    def run(self, hub: Hub) -> Clock:
        hub.advance(self.seconds)
        return clock_of(hub)


class ClockJump(Operation):
    """Let work in flight finish, then move time in one step."""

    seconds: Seconds

    def run(self, hub: Hub) -> Clock:
        hub.jump(self.seconds)
        return clock_of(hub)


class ClockSettle(Operation):
    """Move time until nothing is in flight."""

    can_take_long = True

    def run(self, hub: Hub) -> Clock:
        hub.settle()
        return clock_of(hub)
