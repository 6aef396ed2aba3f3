"""How a browser gets in, and stays in when the hub is started again.

A one-time code buys a secret, which the browser keeps and never sends. From it, the port and a
number that is new for each run, both sides work out that run's pass. So whoever listens on the
port while the hub is away is only ever shown a pass that no hub will take.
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


class Code(msgspec.Struct, forbid_unknown_fields=True):
    code: str


class SignIn:
    def __init__(self, port: int, kept: DashboardAccess | None, folder: StateFolder | None) -> None:
        self.run = secrets.token_hex(16)
        self._access = kept or DashboardAccess(port, secrets.token_bytes(32))
        self._unsaved_to = None if kept else folder
        self._deadlines: dict[bytes, float] = {}
        run_pass = hmac.digest(self._access.secret, f"{port}:{self.run}".encode(), "sha256")
        self._authorization = f"Bearer {run_pass.hex()}".encode()

    def new_code(self) -> dict[str, Any]:
        code = secrets.token_urlsafe(16)
        self._deadlines[code.encode()] = time.monotonic() + CODE_SECONDS
        if len(self._deadlines) > MAX_CODES:
            del self._deadlines[next(iter(self._deadlines))]
        # A browser sends no fragment to any server.
        link = f"http://127.0.0.1:{self._access.port}{PATH}#code={code}"
        return {"link": link, "port": self._access.port, "seconds": CODE_SECONDS}

    def redeem(self, given: Code) -> dict[str, str]:
        if self._deadlines.pop(given.code.encode(), 0) <= time.monotonic():
            raise Refused("unauthorized", "This link has been used, or is too old.")
        if self._unsaved_to is not None:
            self._unsaved_to.keep_dashboard(self._access)
            self._unsaved_to = None
        return {"secret": self._access.secret.hex()}

    def accepts(self, authorization: bytes) -> bool:
        return hmac.compare_digest(authorization, self._authorization)
