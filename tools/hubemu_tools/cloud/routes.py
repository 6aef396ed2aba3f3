"""Every route that is served. The checks, the docs and the tests follow this table."""

from collections.abc import Callable
from typing import Any, NamedTuple
from uuid import UUID

from . import home, library, matter, models
from .calls import Call, InHome, Json, OnHub, Paged, PagedInHome, Scoped
from .errors import Refusal

_READ, _WRITE = "integrations:read", "integrations:write"
_MCP, _MATTER = "/v1/integrations/local-mcp", "/v1/integrations/matter"


class Route(NamedTuple):
    """`answer` gets the call, the request and what the path holds: a UUID, or a Matter `{id}`."""

    method: str
    path: str
    scope: str
    takes: type[Scoped]
    answer: Callable[..., Json]


def _legacy_contract(call: Call, asked: InHome) -> Json:
    return dict(call.ask("cloud/contract", legacy=True)["contract"])


def _current_contract(call: Call, asked: InHome) -> Json:
    return dict(call.ask("cloud/contract")["contract"])


ROUTES = (
    Route("GET", f"{_MCP}/contract", _READ, InHome, _legacy_contract),
    Route("GET", f"{_MCP}/contract/current", _READ, InHome, _current_contract),
    Route("GET", f"{_MATTER}/catalogue", _READ, InHome, library.catalogue),
    Route("GET", _MATTER + "/types/{id}", _READ, InHome, library.device_type),
    Route("GET", _MATTER + "/clusters/{id}", _READ, InHome, library.cluster),
    Route("GET", _MATTER + "/devices/{uuid}/profile", _READ, InHome, matter.profile),
    Route("GET", _MATTER + "/devices/{uuid}", _READ, InHome, matter.job_of_endpoint),
    Route("GET", f"{_MATTER}/hubs", _READ, InHome, matter.hubs),
    Route("POST", f"{_MATTER}/bootstrap", _WRITE, OnHub, matter.bootstrap),
    Route("POST", f"{_MATTER}/jobs", _WRITE, matter.NewJob, matter.start),
    Route("GET", f"{_MATTER}/jobs", _READ, OnHub, matter.jobs),
    Route("GET", _MATTER + "/jobs/{uuid}", _READ, OnHub, matter.job),
    Route("POST", _MATTER + "/jobs/{uuid}/cancel", _WRITE, OnHub, matter.cancel),
    Route("POST", _MATTER + "/jobs/{uuid}/refresh", _WRITE, OnHub, matter.refresh),
    Route("POST", f"{_MATTER}/removals", _WRITE, matter.NewRemoval, matter.remove),
    Route("GET", f"{_MATTER}/removals", _READ, matter.OfJob, matter.latest_removal),
    Route("GET", _MATTER + "/removals/{uuid}", _READ, OnHub, matter.removal),
    Route("GET", "/v1/rooms", "things:read", PagedInHome, home.rooms),
    Route("GET", "/v1/devices", "devices:read", Paged, home.devices),
    Route("GET", "/v1/devices/{uuid}", "devices:read", Scoped, home.device),
    Route("GET", "/v1/endpoints/{uuid}", "things:read", Scoped, home.endpoint),
    Route("GET", "/v1/integrations", _READ, Scoped, models.integrations),
    Route("GET", "/v1/integrations/{uuid}/supported", _READ, models.Search, models.supported),
)


def find(path: str) -> dict[str, tuple[Route, list[Any]]]:
    """By method, the routes of this path, with what it holds."""
    given = path.split("/")
    found = {}
    for route in ROUTES:
        wanted = route.path.split("/")
        if len(wanted) == len(given):
            pairs = list(zip(wanted, given, strict=True))
            if all(part == text or part.startswith("{") for part, text in pairs):
                held = [_held(part, text) for part, text in pairs if part.startswith("{")]
                found[route.method] = route, held
    if not found:
        raise _not_served()
    return found


def _held(part: str, text: str) -> str:
    try:
        return str(UUID(text)) if part == "{uuid}" else text
    except ValueError:
        raise _not_served() from None


def _not_served() -> Refusal:
    return Refusal("not_found", "The stand-in serves no such path. All of its paths start /v1.")
