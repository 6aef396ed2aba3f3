"""Calls the control API of the hub that runs from the state folder."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import Any

from hubemu.errors import HubError
from hubemu.state_folder import StateFolder

from ..options import state_path, without_unset
from .errors import Refused


def control(operation: str, /, **arguments: Any) -> dict[str, Any]:
    """It has no time limit, since a wait or a long advance takes as long as it takes."""
    access = StateFolder(state_path()).control_access()
    if access is None:
        raise HubError("This hub was not started by `hubctl run`, so it has no control API.")
    body = json.dumps(without_unset(**arguments))
    headers = {"Authorization": f"Bearer {access.token}", "Content-Type": "application/json"}
    try:
        with closing(HTTPConnection("127.0.0.1", access.port)) as connection:
            connection.request("POST", f"/{operation}", body, headers)
            response = connection.getresponse()
            content = response.read()
    except (OSError, HTTPException) as error:
        raise HubError(f"The hub did not answer: {error}.") from None
    if response.getheader("Content-Type") != "application/json":
        raise HubError(f"The hub failed with HTTP status {response.status}. See its output.")
    result: dict[str, Any] = json.loads(content)
    if response.status != 200:
        raise Refused(result["error"], result["message"])
    return result
