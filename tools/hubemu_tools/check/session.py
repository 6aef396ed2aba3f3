"""One connection at a time to a hub that may answer anything, or nothing."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hubemu import __version__
from hubemu.errors import HubError
from hubemu.mcp_client import INITIALIZED, MODERN_META

from ..adapter.jsonrpc import NOT_JSON, Json, decode, encode
from ..lan_client import LanClient, NoService, NotSent, OutcomeUnknown, RequestTooLarge, WrongKey
from ..target import Target
from .vendor import LEGACY, MODERN
from .verdicts import Skipped

PAUSE_SECONDS = 0.02
_CONNECT_ATTEMPTS = 4
_MOST_UNANSWERED = 3
_DEEPEST = 12


class Answer:
    """`reply` is None if the hub hung up, stayed silent, failed the call or sent no JSON."""

    def __init__(self, data: bytes | None) -> None:
        self.arrived = data is not None
        self.is_json = False
        self.reply: Any = None
        try:
            self.reply, self.is_json = decode(data or b""), True
        except NOT_JSON:
            return

    @property
    def result(self) -> Json | None:
        result = at(self.reply, "result")
        return result if isinstance(result, dict) else None

    @property
    def code(self) -> int | None:
        code = at(self.reply, "error", "code")
        return code if type(code) is int else None

    @property
    def served(self) -> bool:
        """Whether the hub did what was asked, if only for one member of a batch."""
        replies = self.reply if isinstance(self.reply, list) else [self.reply]
        return any(
            at(each, "result") is not None and not at(each, "result", "isError") for each in replies
        )

    def __str__(self) -> str:
        if not self.arrived:
            return "no answer"
        if self.code is not None:
            return f"error {self.code}"
        return "a result" if self.served else "neither a result nor an error"


class Session:
    """Connects at once or raises. Later it reconnects as needed, and never repeats a request."""

    def __init__(self, target: Target, timeout: float) -> None:
        self.timeout = timeout
        self.requests = 0
        self.connections = 0
        self.largest_reply = 0
        self.bad_replies: list[str] = []
        self.lost = False
        self.answers_notifications = True
        self._target = target
        self._revision: str | None = None
        self._unanswered = 0
        self._client: LanClient | None = None
        with suppress(NoService):
            self._client = self.connect()
        self.has_service = self._client is not None

    def connect(self) -> LanClient:
        client = LanClient(*self._target.locate(), timeout=self.timeout)
        self.connections += 1
        return client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
            self._client = None

    def use(self, revision: str | None) -> None:
        """Speak this revision, or with None add nothing. A connection may be tied to its first."""
        if revision != self._revision:
            self.close()
            self._revision = revision

    def try_again(self) -> None:
        """Forget that the hub was given up for lost."""
        self.lost, self._unanswered = False, 0

    def envelope(self, method: str, params: Json | None = None) -> Json:
        meta = {"_meta": MODERN_META} if self._revision == MODERN else {}
        params = meta | (params or {})
        return {"jsonrpc": "2.0", "id": self.requests + 1, "method": method, "params": params}

    def ask(self, method: str, params: Json | None = None, **replaced: object) -> Answer:
        """Send a request that every hub must answer, and note what is wrong with the reply."""
        request = self.envelope(method, params) | replaced
        answer = self.send(encode(request))
        self._unanswered = 0 if answer.arrived else self._unanswered + 1
        if self._unanswered >= _MOST_UNANSWERED:
            self.lost = True
        if flaw := _flaw(request, answer):
            self.bad_replies.append(f"{method} got {flaw}")
        return answer

    def send(self, data: bytes) -> Answer:
        """Send anything. To hang up or stay silent is then one way to refuse it."""
        if self.lost:
            raise Skipped("the hub was lost")
        time.sleep(PAUSE_SECONDS)
        for _ in range(2):
            try:
                return self._exchange(self._client or self._reconnect(), data)
            except RequestTooLarge:
                raise Skipped("the hub gave a value that is too long to send back") from None
            except NotSent:
                self.close()
        return Answer(None)

    def _exchange(self, client: LanClient, data: bytes) -> Answer:
        self.requests += 1
        try:
            reply = client.exchange(data)
        except OutcomeUnknown:
            self.close()
            return Answer(None)
        self.largest_reply = max(self.largest_reply, len(reply))
        return Answer(reply)

    def _reconnect(self) -> LanClient:
        for attempt in range(_CONNECT_ATTEMPTS):
            # The hub may still be freeing our last slot, or booting.
            time.sleep(attempt * self.timeout / 5)
            try:
                client = self._client = self.connect()
            except WrongKey:
                break
            except HubError:
                continue
            if self._revision in LEGACY:
                self._exchange(client, encode(self.envelope("initialize", hello(self._revision))))
                if self.answers_notifications:
                    self._exchange(client, INITIALIZED)
            return client
        self.lost = True
        raise Skipped("the hub was lost")


def hello(revision: str) -> Json:
    client = {"name": "hubctl check", "version": __version__}
    return {"protocolVersion": revision, "capabilities": {}, "clientInfo": client}


def at(value: Any, *path: str) -> Any:
    """What is at this path of members, or None."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def listed(value: Any, *path: str) -> list[Any]:
    found = at(value, *path)
    return found if isinstance(found, list) else []


def objects_in(value: Any, depth: int = _DEEPEST) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list) and depth:
        for each in value:
            yield from objects_in(each, depth - 1)


def _flaw(request: Json, answer: Answer) -> str | None:
    if not answer.arrived:
        return "no answer"
    if at(answer.reply, "jsonrpc") != "2.0" or (answer.result is None) == (answer.code is None):
        return "a reply that is not JSON-RPC"
    return None if answer.reply.get("id") == request["id"] else "a reply with another id"
