import pytest

from tests.firmware.scripted_matter import Rig


@pytest.fixture
def rig():
    return Rig()
