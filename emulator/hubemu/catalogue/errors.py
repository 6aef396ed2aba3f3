"""The catalogue's errors."""

from ..errors import HomeError, HubError


class CatalogueError(HubError):
    """The catalogue cannot be read, searched or updated."""


class UnknownModel(HomeError):
    """A name fits no model, or more than one."""
