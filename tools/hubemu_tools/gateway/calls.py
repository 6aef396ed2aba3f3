"""The one way to a tool: every call is authorised and recorded here, from MCP or from the voice."""

import asyncio
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from hubemu.errors import HubError, ProtocolError, ToolError
from hubemu.mcp_client import tool_body
from hubemu_firmware.errors import INVALID_PARAMS

from ..adapter.jsonrpc import Json, encode
from ..lan_client import OutcomeUnknown
from .audit import AuditLog
from .hub_tools import HubTools
from .permissions import READ, Caller, Denied, Needs, refusal
from .registry import Registry, Tool

QUEUE_SECONDS = 10

_LIST_SECONDS = 1
_EFFECT_ID = re.compile(r"[0-9a-f]{16}:[0-9a-f]{8}:[0-9a-f]{16}")

Result = TypeVar("Result")


class Calls:
    def __init__(self, tools: Registry, hub_tools: HubTools, audit: AuditLog) -> None:
        self.tools = tools
        self.audit = audit
        self._hub_tools = hub_tools
        # There is one connection, and nothing else may have to wait for it.
        self._hub_thread = ThreadPoolExecutor(1, "gateway calls")

    def close(self) -> None:
        self._hub_thread.shutdown(cancel_futures=True)

    async def definitions(self) -> list[Json]:
        """Clients list before they call, so a stalled hub must not hold this up."""
        if self._hub_tools.may_be_outdated():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._on_hub_thread(self._hub_tools.refresh), _LIST_SECONDS)
        return [definition for tool in self.tools if (definition := tool.definition())]

    def check(self, caller: Caller, tool: Tool, arguments: Any) -> Needs:
        """Raises `Denied` for a call that the caller may not make, without asking the hub."""
        needs = tool.needs(caller, arguments)
        self._require(caller, tool, needs)
        return needs

    async def call(self, caller: Caller, name: object, arguments: Any) -> Json:
        """The MCP result. Raises `Denied`, or `ProtocolError` for an unknown tool."""
        tool = self.tools.find(name)
        if tool is None or tool.definition() is None:
            self.audit.record("invalid", caller.name, None)
            raise ProtocolError(INVALID_PARAMS, "There is no such tool. tools/list has them all.")
        if not tool.waits_for_hub:
            return self._run(caller, tool, arguments, None)
        foreseen, deadline = self.check(caller, tool, arguments), time.monotonic() + QUEUE_SECONDS
        return await self._on_hub_thread(
            lambda: self._run(caller, tool, arguments, foreseen, deadline)
        )

    def _run(
        self,
        caller: Caller,
        tool: Tool,
        arguments: Any,
        foreseen: Needs | None,
        deadline: float = float("inf"),
    ) -> Json:
        admitted: list[Needs] = []

        def admit(needs: Needs) -> None:
            self._require(caller, tool, needs)
            if needs not in admitted:  # The adapter tries again if nothing was sent.
                self._record("allowed", caller, tool, needs)
                admitted.append(needs)

        try:
            if time.monotonic() > deadline:
                raise refusal("busy", "Too many calls wait for the hub. This one was not sent.")
            result = tool.run(caller, arguments, admit)
        except Denied:
            raise
        except HubError as error:
            result = _failure(error, was_sent=bool(admitted))
            if not admitted and foreseen is not None:
                admit(foreseen)
        if admitted and admitted[-1].tokens != {READ}:
            self._record_outcome(caller, tool, result)
        return result

    def _require(self, caller: Caller, tool: Tool, needs: Needs) -> None:
        try:
            caller.require(needs)
        except Denied as denial:
            self._record("denied", caller, tool, needs, missing=denial.missing)
            raise

    def _record(self, decision: str, caller: Caller, tool: Tool, needs: Needs, **more: Any) -> None:
        details = {"needs": sorted(needs.tokens), **needs.details, **more}
        self.audit.record(decision, caller.name, tool.name, **details)

    def _record_outcome(self, caller: Caller, tool: Tool, result: Json) -> None:
        body = tool_body(result)
        outcome = {
            name: body[name] for name in ("rule_id", "execution_id") if type(body.get(name)) is int
        }
        if result.get("isError"):
            code = str(body.get("error"))
            outcome["error"] = code if re.fullmatch(r"[a-z_]{1,32}", code) else "other"
        if tool.waits_for_hub:
            outcome["effect_ids"] = list(dict.fromkeys(_EFFECT_ID.findall(encode(body).decode())))
        try:
            self.audit.record("ended", caller.name, tool.name, **outcome)
        except HubError:
            return  # The call has run, and an error now would invite the caller to repeat it.

    async def _on_hub_thread(self, work: Callable[[], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._hub_thread, work)


def _failure(error: HubError, was_sent: bool) -> Json:
    if isinstance(error, ToolError):
        body = dict(error.details)
    elif isinstance(error, ProtocolError):
        body = {"error": "invalid_request", "message": error.message}
    elif isinstance(error, OutcomeUnknown) and was_sent:
        body = {"error": "outcome_unknown", "message": f"{error}. Do not repeat an action blindly."}
    else:
        body = {"error": "unavailable", "message": str(error)}
    return {"content": [{"type": "text", "text": encode(body).decode()}], "isError": True}
