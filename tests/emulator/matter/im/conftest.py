import pytest

from tests.emulator.matter.im.support import Rig


@pytest.fixture
def rig():
    return Rig()
