"""The HTTP side of the control API: who may call, and how results and errors travel."""

import traceback
from concurrent.futures import Future
from hmac import compare_digest

import msgspec

from hubemu import Hub, HubError

from ..dashboard import page
from ..dashboard.sign_in import Code, SignIn
from ..loopback.app import LoopbackApp, json_response, on_a_thread
from ..loopback.asgi import ClientDisconnect, Request, Response
from . import openapi
from .errors import FAILURES, BadRequest, Refused, describe
from .operations import Operation, find
from .operations.base import Shape

MAX_LONG_OPERATIONS = 64


class App(LoopbackApp):
    def __init__(
        self, hub: Hub, token: str, port: int, stopping: Future[None], sign_in: SignIn
    ) -> None:
        super().__init__(port, stopping)
        self._hub = hub
        self._sign_in = sign_in
        self._authorization = f"Bearer {token}".encode()
        self._long_operations = 0

    def _farewell(self) -> Response:
        return _failure(Refused("stopping", "The hub is shutting down."))

    async def _answer(self, request: Request) -> Response:
        try:
            response = await self._route(request, request.scope["path"])
        except HubError as error:
            response = _failure(error)
        except Exception:
            traceback.print_exc()
            bug = Refused("internal_error", "hubemu failed. See `hubctl run`'s output.")
            response = _failure(bug)
        response.headers.update(page.HEADERS)
        return response

    async def _route(self, request: Request, path: str) -> Response:
        if not self._is_from_no_other_site(request):
            raise Refused("forbidden", "Only programs on this machine and the dashboard may call.")
        if (response := await self._answer_anyone(request, path)) is not None:
            return response
        self._admit(request, path)
        if (request.method, path) == ("POST", "/dashboard/code"):
            return json_response(self._sign_in.new_code())
        operation = None if path == openapi.PATH else find(path.removeprefix("/"))
        method = "GET" if operation is None else "POST"
        if request.method != method:
            refusal = Refused("wrong_method", f"This path takes {method}.")
            return _failure(refusal, {"Allow": method})
        if operation is None:
            return json_response(openapi.description(self._port))
        return json_response(await self._run(await _read(request, operation, operation.max_bytes)))

    async def _answer_anyone(self, request: Request, path: str) -> Response | None:
        """What a browser needs before it has signed in. None of it tells of the hub."""
        if (request.method, path) == ("GET", "/dashboard/run"):
            return json_response({"run": self._sign_in.run})
        if (request.method, path) == ("POST", "/dashboard/sign-in"):
            code = await _read(request, Code, Operation.max_bytes)
            return json_response(self._sign_in.redeem(code))
        return page.file_at(path) if request.method == "GET" else None

    def _admit(self, request: Request, path: str) -> None:
        given = request.header("authorization").encode()
        if compare_digest(given, self._authorization):
            return
        if not self._sign_in.accepts(given):
            raise Refused("unauthorized", "This needs the token that `hubctl env` prints.")
        if not path.startswith(page.OPERATION_PATHS):
            raise Refused("forbidden", "The dashboard may not do this.")

    async def _run(self, call: Operation) -> object:
        if call.can_take_long and self._long_operations >= MAX_LONG_OPERATIONS:
            raise Refused("busy", f"{MAX_LONG_OPERATIONS} long operations are under way already.")
        self._long_operations += call.can_take_long
        try:
            return await on_a_thread(lambda: call.run(self._hub))
        finally:
            self._long_operations -= call.can_take_long


async def _read(request: Request, shape: type[Shape], max_bytes: int) -> Shape:
    try:
        body = await request.body(max_bytes)
        if body is None:
            raise Refused("too_large", f"This request has at most {max_bytes} bytes.")
        return msgspec.json.decode(body or b"{}", type=shape)
    except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
        raise BadRequest(f"Bad request: {error}.") from None


def _failure(error: HubError, headers: dict[str, str] | None = None) -> Response:
    body = describe(error)
    if body["error"] == "unauthorized":
        headers = {"WWW-Authenticate": "Bearer"}
    return json_response(body, FAILURES[body["error"]].status, headers)
