"""How a browser gets in, and stays in when the hub is started again.

A one-time code buys a secret, which the browser keeps and never sends. From it, the port and a
number that is new for each run, both sides work out that run's pass. So whoever listens on the
port while the hub is away is only ever shown a pass that no hub will take.

Someone who sees a printed link could use it first. Its owner's try is then a second use, so a
second use takes back what the first one bought.
"""

import hmac
import secrets
import time
from typing import Any

import msgspec

from hubemu.state_folder import DashboardAccess, StateFolder

from ..control.errors import Refused
from .page import PATH

CODE_SECONDS = 300
MAX_CODES = 32
_USED_TWICE = (
    "This link has been used already, so every browser is now signed out. If that was not you, "
    "someone else saw it and used it first."
)


class Code(msgspec.Struct, forbid_unknown_fields=True):
    code: str


class _Issued(msgspec.Struct):
    deadline: float
    is_used: bool = False


class SignIn:
    def __init__(self, port: int, kept: DashboardAccess | None, folder: StateFolder | None) -> None:
        self.run = secrets.token_hex(16)
        self._access = kept or _new_access(port)
        self._kept = kept
        self._folder = folder
        self._codes: dict[bytes, _Issued] = {}

    def new_code(self) -> dict[str, Any]:
        code = secrets.token_urlsafe(16)
        self._codes[code.encode()] = _Issued(time.monotonic() + CODE_SECONDS)
        if len(self._codes) > MAX_CODES:
            del self._codes[next(iter(self._codes))]
        # A browser sends no fragment to any server.
        link = f"http://127.0.0.1:{self._access.port}{PATH}#code={code}"
        return {"link": link, "port": self._access.port, "seconds": CODE_SECONDS}

    def redeem(self, given: Code) -> dict[str, str]:
        issued = self._codes.get(given.code.encode())
        if issued is None or issued.deadline <= time.monotonic():
            raise Refused("unauthorized", "This link has been used, or is too old.")
        if issued.is_used:
            del self._codes[given.code.encode()]
            self._access = _new_access(self._access.port)
            self._keep()
            raise Refused("unauthorized", _USED_TWICE)
        issued.is_used = True
        self._keep()
        return {"secret": self._access.secret.hex()}

    def accepts(self, authorization: bytes) -> bool:
        port, secret = self._access
        run_pass = hmac.digest(secret, f"{port}:{self.run}".encode(), "sha256")
        return hmac.compare_digest(authorization, f"Bearer {run_pass.hex()}".encode())

    def _keep(self) -> None:
        if self._folder is not None and self._kept is not self._access:
            self._folder.keep_dashboard(self._access)
            self._kept = self._access


def _new_access(port: int) -> DashboardAccess:
    return DashboardAccess(port, secrets.token_bytes(32))
