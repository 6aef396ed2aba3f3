"""`Cloud`: the stand-in's server, beside a hub in this process or in another."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any
from uuid import UUID

from hubemu.state_folder import CloudAccess

from ..loopback.server import LoopbackServer
from .access import mint, url_of, variables_of

if TYPE_CHECKING:
    from hubemu import Hub

    from ..loopback.asgi import ASGIApp

# Carries out an operation of the control API, given by name and keywords.
Ask = Callable[..., dict[str, Any]]


class Cloud(LoopbackServer):
    """Listening on 127.0.0.1 once constructed. `token` is the owner's."""

    def __init__(self, hub: "Hub | Ask", port: int = 0) -> None:
        self._ask = hub if callable(hub) else _in_process(hub)
        self._secret = os.urandom(32)
        self._ask("cloud/home")  # Without a hub, it fails here and not at each request.
        self.token = mint(self._secret)
        super().__init__("cloud", port)
        self.url = url_of(self.port)

    def __repr__(self) -> str:
        return f"<Cloud at {self.url}>"

    @property
    def tenant_id(self) -> UUID:
        return UUID(self._ask("cloud/home")["tenantId"])

    @property
    def property_id(self) -> UUID:
        return UUID(self._ask("cloud/home")["propertyId"])

    @property
    def hub_id(self) -> UUID:
        """The vendor's `hubDeviceId`."""
        return UUID(self._ask("cloud/home")["hubId"])

    @property
    def access(self) -> CloudAccess:
        return CloudAccess(self.port, self._secret)

    @property
    def env(self) -> dict[str, str]:
        """What `hubctl env` exports for the cloud, for a child process."""
        return variables_of(self.access, self._ask("cloud/home"))

    def mint_token(
        self,
        *,
        tenant: UUID | str | None = None,
        property: UUID | str | None = None,
        narrowed: bool = False,
        scopes: Iterable[str] | None = None,
    ) -> str:
        """For a member of another tenant or property, of a part of the home, or with few scopes."""
        return mint(self._secret, tenant, property, narrowed, scopes)

    def _app(self, stopping: Future[None]) -> "ASGIApp":
        from .app import App

        return App(self._ask, self._secret, self.port, stopping)


def _in_process(hub: "Hub") -> Ask:
    from ..control.operations import perform

    return lambda operation, /, **request: perform(hub, operation, request)
