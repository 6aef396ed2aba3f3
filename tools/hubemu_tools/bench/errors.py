"""What can keep a figure from being measured."""

from hubemu.errors import HubError


class BenchFailed(HubError):
    """A server died or gave a wrong reply, so no figure of the run can be trusted."""


class MissingPeer(HubError):
    """A peer is not installed. The text says how to install it."""
