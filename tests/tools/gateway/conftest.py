from contextlib import closing

import pytest

from tests.tools.gateway.rig import HOME, Rig


@pytest.fixture
def rig(hub_factory, tmp_path):
    with closing(Rig(hub_factory(HOME, clock="frozen"), tmp_path)) as made:
        yield made


@pytest.fixture
def web(rig):
    return rig.serve()
