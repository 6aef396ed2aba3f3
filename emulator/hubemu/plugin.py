"""pytest's `hub` and `hub_factory` fixtures, and the `hub` marker that configures them."""

import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .hub_console import recent_crashes

if TYPE_CHECKING:
    from .hub import Hub

# The `cloud` fixtures belong to the layer above.
pytest_plugins = ["hubemu_tools.cloud.fixtures"]

_PACKAGES = {"hubemu", "hubemu_cpc", "hubemu_firmware", "hubemu_tools"}
_HUBS = pytest.StashKey["list[Hub]"]()
_FIRMWARE = pytest.StashKey[Path]()
_ENTRIES_SHOWN = 40
_CRASHES_SHOWN = 3
_HOW_TO_EXPECT = "If that is meant, use `with hub.expect_crash():` or @pytest.mark.hub_crashes."


class _Unrewritten:
    """pytest would recompile all of a plugin's distribution, to explain its `assert`s."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        is_ours = name.partition(".")[0] in _PACKAGES and name not in pytest_plugins
        return PathFinder.find_spec(name, path) if is_ours else None


def pytest_addoption(parser: pytest.Parser) -> None:
    # The earliest hook, ahead of what the user's conftest.py imports.
    sys.meta_path[:] = [_Unrewritten, *(each for each in sys.meta_path if each is not _Unrewritten)]
    parser.getgroup("hubemu").addoption(
        "--hub-firmware",
        metavar="IMAGE|DIR",
        help="Firmware for the hub and hub_factory fixtures, in place of the stock image.",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "hub(home, **options): options for hubemu.Hub")
    config.addinivalue_line("markers", "hub_crashes: a crash of the firmware does not fail it")
    if (given := config.getoption("--hub-firmware")) is not None:
        from .errors import HubError
        from .esp32.loader import given_image

        # Absolute, since a test may change the working folder.
        path = config.stash[_FIRMWARE] = Path(given).expanduser().absolute()
        try:
            given_image(path)
        except HubError as error:
            raise pytest.UsageError(f"--hub-firmware: {error}") from None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        yield
    finally:
        crashes = _unexpected_crashes(item)
        if crashes:
            item.add_report_section("call", "firmware crash", crashes)
    if crashes:
        pytest.fail(f"{crashes}\n\n{_HOW_TO_EXPECT}", pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, None, None]:
    try:
        yield
    finally:
        crashes = _unexpected_crashes(item)
    if crashes:
        pytest.fail(f"{crashes}\n\n{_HOW_TO_EXPECT}", pytrace=False)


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

    defaults: dict[str, Any] = {"firmware": request.config.stash.get(_FIRMWARE, None)}
    # From the module's marker to the test's own, so that the closest wins.
    for marker in reversed(list(request.node.iter_markers("hub"))):
        defaults |= _by_name(marker.args, marker.kwargs)
    made: list[Hub] = []
    request.node.stash[_HUBS] = made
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


def _unexpected_crashes(item: pytest.Item) -> str:
    """Of any hub in the process, since the last look."""
    crashes = [recent_crashes.popleft() for _ in range(len(recent_crashes))]
    if item.get_closest_marker("hub_crashes"):
        return ""
    unexpected = [crash for crash in crashes if not crash.expected][:_CRASHES_SHOWN]
    return "\n\n".join(
        f"The hub's firmware crashed ({each.reason}):\n{each}" for each in unexpected
    )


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
