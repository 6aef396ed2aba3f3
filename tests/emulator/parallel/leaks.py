"""A plugin with which each xdist worker writes down what its tests left behind."""

import gc
import json
import os
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from hubemu import Hub
from hubemu.core import Core
from hubemu.faults import FAULTS
from hubemu.loop import shared_loop
from hubemu.world import World

from .stories import STORIES, a_fault

FOLDER_VARIABLE = "LEAK_REPORTS"


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if worker is None:
        return (yield)
    _fill_caches()
    before = _holdings()
    result = yield
    after = _holdings()
    growth = {name: after[name] - before[name] for name in after}
    Path(os.environ[FOLDER_VARIABLE], worker).write_text(json.dumps(growth))
    return result


def _fill_caches():
    """Imports, the template and the loop's thread are meant to stay."""
    runs = [(story, 0) for story in STORIES] + [(a_fault, each) for each in range(len(FAULTS))]
    for story, number in runs:
        with ExitStack() as hubs:
            story(lambda **options: hubs.enter_context(Hub(**options)), number)


def _holdings():
    # pytest keeps the last failure's frames for a debugger.
    for name in ("last_type", "last_value", "last_traceback", "last_exc"):
        vars(sys).pop(name, None)
    for _ in range(3):
        shared_loop().call(lambda: None)
    # Before collecting, which would close a forgotten socket.
    files = psutil.Process().num_fds()
    while gc.collect():
        pass
    return {
        "threads": threading.active_count(),
        "files": files,
        "hubs": sum(type(each) in (Hub, Core, World) for each in gc.get_objects()),
        "blocks": sys.getallocatedblocks(),
    }
