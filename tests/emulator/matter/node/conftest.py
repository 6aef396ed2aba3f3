import pytest

from .bench import Bench


@pytest.fixture
def bench():
    return Bench()


@pytest.fixture
def owner(bench):
    return bench.owner()
