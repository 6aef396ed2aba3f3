import pytest

from tests.emulator.lan.support import Rig


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig
