import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["pytester"]

settings.register_profile(
    "quick", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "long", settings.get_profile("quick"), derandomize=False, max_examples=20_000
)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _keys_of_the_test_run(tmp_path_factory):
    """No test, and no process that one starts, sees the user's own keys."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HUBEMU_CONFIG", str(tmp_path_factory.mktemp("config")))
        yield
