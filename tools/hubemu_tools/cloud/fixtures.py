"""pytest's `cloud` and `cloud_factory` fixtures."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hubemu import Hub

    from .server import Cloud


@pytest.fixture
def cloud_factory(hub_factory: object) -> Iterator[Callable[["Hub"], "Cloud"]]:
    """Serves the vendor's HTTP API beside any hub, until the test ends."""
    from .server import Cloud

    # It asks for `hub_factory` so that the clouds close before their hubs.
    with ExitStack() as clouds:
        yield lambda hub: clouds.enter_context(Cloud(hub))


@pytest.fixture
def cloud(hub: "Hub", cloud_factory: Callable[["Hub"], "Cloud"]) -> "Cloud":
    """A stand-in for the vendor's HTTP API, beside `hub`."""
    return cloud_factory(hub)
