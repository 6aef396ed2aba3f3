"""pytest's `hub` and `hub_factory` fixtures, and the `hub` marker that configures them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .hub import Hub


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hub(home, **options): options for hubemu.Hub")


@pytest.fixture
def hub_factory(request: pytest.FixtureRequest) -> Iterator[Callable[..., "Hub"]]:
    """Makes hubs that close when the test ends. Its arguments override the `hub` marker's."""
    from .hub import Hub

    defaults: dict[str, Any] = {}
    # From the module's marker to the test's own, so that the closest wins.
    for marker in reversed(list(request.node.iter_markers("hub"))):
        defaults |= _by_name(marker.args, marker.kwargs)
    with ExitStack() as hubs:

        def make(*args: Any, **options: Any) -> Hub:
            return hubs.enter_context(Hub(**defaults | _by_name(args, options)))

        yield make


@pytest.fixture
def hub(hub_factory: Callable[..., "Hub"]) -> "Hub":
    """A fresh emulated hub, with the demo home unless the `hub` marker says otherwise."""
    return hub_factory()


def _by_name(args: tuple[Any, ...], options: Any) -> dict[str, Any]:
    from inspect import signature

    from .hub import Hub

    return signature(Hub).bind_partial(*args, **options).arguments if args else dict(options)
