import gc
import signal
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

from hubemu.template import prepare
from tests import warm_python

pytest_plugins = ["pytester"]

settings.register_profile(
    "full", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("quick", settings.get_profile("full"), max_examples=20)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=20_000
)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption(
        "--thorough",
        action="store_true",
        help="Also the slow tests, more Hypothesis examples, and nothing forked or shared.",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: a soak or a whole sweep, which needs --thorough")
    config.addinivalue_line("markers", "one_in(n): the other cases of this table are slow")
    if config.option.thorough:
        warm_python.is_wanted = False
        settings.load_profile(config.getoption("--hypothesis-profile") or "full")
    # A run in the background ignores SIGINT. A child inherits that, but not a handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # Else the collector walks the peers' libraries and thousands of tests again and again.
    gc.set_threshold(50_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    cases = Counter()
    for item in items:
        if sample := item.get_closest_marker("one_in"):
            # Each group gives another of its places, so that no column of a table is left out.
            group, place = divmod(cases[item.function], *sample.args)
            cases[item.function] += 1
            if place != group % sample.args[0]:
                item.add_marker("slow")
    if not config.option.thorough:
        config.hook.pytest_deselected(items=[it for it in items if it.get_closest_marker("slow")])
        items[:] = [it for it in items if not it.get_closest_marker("slow")]


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def _keys_of_the_test_run(tmp_path_factory):
    """No test, and no process that one starts, sees the user's own keys."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUBEMU_CONFIG", str(tmp_path_factory.mktemp("config")))
        yield


_first_pairings = []


@pytest.fixture(autouse=True)
def _pair_each_stored_home_once(pytestconfig):
    """A stored hub pairs its home with fresh keys, which is most of the cost of most tests.

    Only a test's first pairing is shared, so that keys which a restart loses still show.
    """
    is_first = not pytestconfig.option.thorough

    def shared(home, image, ezsp_version, stored, trust, *rest, **options):
        nonlocal is_first
        arguments = (home, image, ezsp_version, stored, trust, *rest)
        may_share, is_first = is_first and stored is None and image.is_stock, False
        if not may_share:
            return prepare(*arguments, **options)
        key = (home, ezsp_version, type(trust.random), trust[1:], rest, options)
        for known, template in _first_pairings:
            if known == key:
                return template
        _first_pairings.append((key, template := prepare(*arguments, **options)))
        return template

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hubemu.stored_hub.prepare", shared)
        yield
