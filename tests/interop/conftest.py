"""Fixtures for tests that meet Matter peers, which only run inside the private network."""

from contextlib import ExitStack

import pytest

from tests.interop.matter import namespace
from tests.interop.matter.nodes import Chip, MatterJs, MatterJsDevice, export_attestation


@pytest.fixture(scope="session")
def matter_interface():
    """The name of the interface that the peers are on."""
    namespace.require()
    return namespace.INTERFACE


@pytest.fixture(scope="session")
def attestation(tmp_path_factory):
    """A folder with the SDK's test root, `paa.der`, and a device's credentials under that root."""
    return export_attestation(tmp_path_factory.mktemp("attestation"))


@pytest.fixture
def matter_js_device(tmp_path_factory):
    """Starts a "light", "lock" or "bridge" that is killed when the test ends."""
    with ExitStack() as devices:

        def start(kind, **options):
            folder = tmp_path_factory.mktemp(kind)
            return devices.enter_context(MatterJsDevice(kind, folder, **options))

        yield start


@pytest.fixture(scope="module")
def matter_js(tmp_path_factory):
    with MatterJs(tmp_path_factory.mktemp("matter-js")) as controller:
        yield controller


@pytest.fixture(scope="module")
def chip(tmp_path_factory, attestation):
    with Chip(tmp_path_factory.mktemp("chip"), attestation / "paa.der") as controller:
        yield controller
