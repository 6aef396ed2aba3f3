"""The HTTP side of the stand-in: who may call, and how results and errors travel."""

import traceback
from concurrent.futures import Future
from functools import partial
from typing import Any
from urllib.parse import parse_qsl
from uuid import UUID

import msgspec

from hubemu.errors import HubError

from ..control.errors import describe
from ..loopback.app import LoopbackApp, json_response, on_a_thread
from ..loopback.asgi import ClientDisconnect, Request, Response
from .access import membership_of, not_a_member
from .calls import Call, OnHub, Scoped
from .errors import STATUSES, Refusal
from .routes import Route, find
from .server import Ask

MAX_BYTES = 16 * 1024
MAX_AT_ONCE = 256

_HEADERS = {"unauthorized": {"WWW-Authenticate": "Bearer"}}
# The control API's codes that are the caller's doing. With any other, the hub cannot serve now.
_CODES = {
    "bad_request": "bad_request",
    "home_error": "bad_request",
    "not_found": "not_found",
    "conflict": "conflict",
}


class App(LoopbackApp):
    def __init__(self, ask: Ask, secret: bytes, port: int, stopping: Future[None]) -> None:
        super().__init__(port, stopping)
        self._ask = ask
        self._secret = secret
        self._under_way = 0

    async def _answer(self, request: Request) -> Response:
        self._under_way += 1
        try:
            if not self._is_from_a_program(request):
                raise Refusal("forbidden", "Only programs on this machine may call.")
            if self._under_way > MAX_AT_ONCE:
                raise Refusal("unavailable", f"{MAX_AT_ONCE} requests are under way already.")
            body = await request.body(MAX_BYTES)
            if body is None or len(request.scope["query_string"]) > MAX_BYTES:
                raise Refusal("too_large", f"A body or a query has at most {MAX_BYTES} bytes.")
            return await on_a_thread(partial(self._serve, request, body))
        except Refusal as refusal:
            return _failure(refusal)
        except HubError as error:
            return _failure(
                Refusal(_CODES.get(describe(error)["error"], "unavailable"), str(error))
            )
        except ClientDisconnect:
            return _failure(Refusal("bad_request", "The body was cut short."))
        except Exception:
            traceback.print_exc()
            return _failure(Refusal("internal_error", "hubemu failed. See its output."))
        finally:
            self._under_way -= 1

    def _farewell(self) -> Response:
        return _failure(Refusal("unavailable", "The stand-in is shutting down."))

    def _serve(self, request: Request, body: bytes) -> Response:
        # First, so that a stranger neither uses up a staged fault nor learns of the hub.
        membership = membership_of(self._secret, request.header("authorization"))
        home = self._ask("cloud/home", request=True)
        if home["offline"]:
            raise Refusal("cloud_offline", "The cloud is offline. The hub's local MCP goes on.")
        routes = find(request.scope["path"])
        if request.method not in routes:
            refusal = Refusal("wrong_method", f"This path takes {' or '.join(routes)}.")
            return _failure(refusal, {"Allow": ", ".join(routes)})
        route, in_path = routes[request.method]
        asked = _read(route, request, body)
        tenant, property_id = UUID(home["tenantId"]), UUID(home["propertyId"])
        membership.check(route.scope, tenant, property_id)
        if asked.tenant_id != tenant or asked.property_id not in (None, property_id):
            raise not_a_member()
        if isinstance(asked, OnHub) and (
            home["rehomed"] or str(asked.hub_device_id) != home["hubId"]
        ):
            raise Refusal("not_found", "This home has no such hub.")
        result = route.answer(Call(self._ask, home), asked, *in_path)
        return json_response(result, 201 if route.method == "POST" else 200)


def _read(route: Route, request: Request, body: bytes) -> Scoped:
    pairs = parse_qsl(request.scope["query_string"].decode("latin-1"), keep_blank_values=True)
    given: Any = dict(pairs)
    if len(given) < len(pairs):
        raise Refusal("bad_request", "A query parameter is given twice.")
    try:
        if route.method == "POST":
            return msgspec.json.decode(body, type=route.takes)
        return msgspec.convert(given, route.takes, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Refusal("bad_request", f"Bad request: {error}.") from None


def _failure(refusal: Refusal, headers: dict[str, str] | None = None) -> Response:
    body = {"error": refusal.code, "message": str(refusal)}
    return json_response(body, STATUSES[refusal.code], headers or _HEADERS.get(refusal.code))
