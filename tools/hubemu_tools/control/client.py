"""Calls the control API of the hub that runs from the state folder."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any, Self

from hubemu.errors import HubError
from hubemu.state_folder import ControlAccess, StateFolder

from ..options import state_path, without_unset
from .errors import Refused


class HubGone(HubError):
    """The hub has stopped, or is stopping."""


class Control:
    """A call has no time limit, since a wait or a long advance takes as long as it takes."""

    def __init__(self, access: ControlAccess) -> None:
        self._access = access

    @classmethod
    def of_running_hub(cls, state: Path | None = None) -> Self:
        access = StateFolder(state or state_path()).control_access()
        if access is None:
            raise HubError("This hub was not started by `hubctl run`, so it has no control API.")
        return cls(access)

    def __call__(self, operation: str, /, **arguments: Any) -> dict[str, Any]:
        with closing(self.connection()) as connection:
            return self.ask(connection, operation, arguments)

    def connection(self) -> HTTPConnection:
        return HTTPConnection("127.0.0.1", self._access.port)

    def ask(
        self, connection: HTTPConnection, operation: str, arguments: dict[str, Any]
    ) -> dict[str, Any]:
        token = self._access.token
        body = json.dumps(without_unset(**arguments))
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        try:
            connection.request("POST", f"/{operation}", body, headers)
            response = connection.getresponse()
            content = response.read()
        except (OSError, HTTPException) as error:
            raise HubGone(f"The hub did not answer: {error}.") from None
        if response.getheader("Content-Type") != "application/json":
            raise HubError(f"The hub failed with HTTP status {response.status}. See its output.")
        result: dict[str, Any] = json.loads(content)
        if response.status == 200:
            return result
        if result["error"] == "stopping":
            raise HubGone(result["message"])
        if result["error"] == "unauthorized":
            raise HubGone("The hub has stopped, and another one has its control port.")
        raise Refused(result["error"], result["message"])


def control(operation: str, /, **arguments: Any) -> dict[str, Any]:
    return Control.of_running_hub()(operation, **arguments)
