"""Starts the official Matter SDK's controller, for scripts that run in the SDK's own Python.

Their arguments are a file to store in and a folder of trusted roots.
"""
# mypy: disable-error-code="import-not-found"

import asyncio
import itertools
import os
import sys
import threading
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from typing import Any

import chip.native
from chip.CertificateAuthority import CertificateAuthorityManager
from chip.ChipStack import ChipStack
from chip.discovery import DiscoveryType

from .serve import answers

_PATIENCE_SECONDS = 60

loop = asyncio.new_event_loop()
_node_ids = itertools.count(1)


def run(work: Awaitable[Any]) -> Any:
    limited = asyncio.wait_for(work, _PATIENCE_SECONDS)
    return asyncio.run_coroutine_threadsafe(limited, loop).result()


@contextmanager
def sole_controller() -> Iterator[Any]:
    """The process ends with it."""
    answers()  # Before the SDK first writes to standard output.
    try:
        threading.Thread(target=loop.run_forever, daemon=True).start()
        chip.native.Init()
        authorities = CertificateAuthorityManager(ChipStack(sys.argv[1], False))
        admin = authorities.NewCertificateAuthority().NewFabricAdmin(vendorId=0xFFF1, fabricId=1)
        yield admin.NewController(paaTrustStorePath=sys.argv[2])
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        os._exit(0)  # Its threads would keep it alive.


def commission_by_code(controller: Any, code: str) -> Any:
    network_only = DiscoveryType.DISCOVERY_NETWORK_ONLY
    return run(controller.CommissionWithCode(code, next(_node_ids), network_only))
