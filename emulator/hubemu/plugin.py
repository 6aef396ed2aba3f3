"""pytest's `hub` and `hub_factory` fixtures, and the `hub` marker that configures them."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .hub import Hub

_HUBS = pytest.StashKey["list[Hub]"]()
_ENTRIES_SHOWN = 40


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hub(home, **options): options for hubemu.Hub")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    """A failure shows how to repeat each hub, and the last that happened in it."""
    report = yield
    if report.failed:
        for hub in item.stash.get(_HUBS, []):
            report.sections.append((f"hubemu: Hub(seed={hub.seed})", _last_words(hub)))
    return report


@pytest.fixture
def hub_factory(request: pytest.FixtureRequest) -> Iterator[Callable[..., "Hub"]]:
    """Makes hubs that close when the test ends. Its arguments override the `hub` marker's."""
    from .hub import Hub

    defaults: dict[str, Any] = {}
    # From the module's marker to the test's own, so that the closest wins.
    for marker in reversed(list(request.node.iter_markers("hub"))):
        defaults |= _by_name(marker.args, marker.kwargs)
    made = request.node.stash[_HUBS] = []
    with ExitStack() as hubs:
        hubs.callback(made.clear)  # pytest keeps every test's item to the end of the run.

        def make(*args: Any, **options: Any) -> Hub:
            hub = hubs.enter_context(Hub(**defaults | _by_name(args, options)))
            made.append(hub)
            return hub

        yield make


@pytest.fixture
def hub(hub_factory: Callable[..., "Hub"]) -> "Hub":
    """A fresh emulated hub, with the demo home unless the `hub` marker says otherwise."""
    return hub_factory()


def _last_words(hub: "Hub") -> str:
    from .errors import HubError

    try:
        return "\n".join(map(str, hub.trace.entries(last=_ENTRIES_SHOWN))) or "Nothing happened."
    except HubError as error:
        return str(error)


def _by_name(args: tuple[Any, ...], options: Any) -> dict[str, Any]:
    from inspect import signature

    from .hub import Hub

    return signature(Hub).bind_partial(*args, **options).arguments if args else dict(options)
