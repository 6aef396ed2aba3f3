from contextlib import ExitStack

import pytest

from .support import Sdk


@pytest.fixture
def sdk_for():
    with ExitStack() as clients:

        def make(cloud, token=None):
            sdk = Sdk(cloud, token)
            clients.enter_context(sdk.client)
            return sdk

        yield make


@pytest.fixture
def sdk(cloud, sdk_for):
    return sdk_for(cloud)
