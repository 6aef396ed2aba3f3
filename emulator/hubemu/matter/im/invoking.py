"""The server's side of an invoke."""

from collections.abc import Iterator
from typing import Any

from hubemu_firmware.tlv import encode

from ..errors import MatterError
from ..model import BadValue, Command, WrongType
from ..model.containers import FABRIC_INDEX
from ..node.cluster_server import Caller, ClusterServer
from ..node.data_model import DataModel
from ..root_ids import BASIC_INFORMATION
from . import wire
from .paths import INVOKING, Finder, as_concrete, refusal
from .status import (
    FAILURE,
    INVALID_COMMAND,
    INVALID_TRANSPORT_TYPE,
    NEEDS_TIMED_INTERACTION,
    RESOURCE_EXHAUSTED,
    SUCCESS,
    UNSUPPORTED_ACCESS,
    StatusError,
)
from .wire import COMMAND, ConcretePath, Fields, Malformed, Path

_MAX_PATHS_PER_INVOKE = 0x16
_INVOKE_RESPONSES = 1


class Invoking:
    def __init__(self, data: DataModel, caller: Caller, timed: bool) -> None:
        self._data = data
        self._caller = caller
        self._timed = timed

    def carry_out(self, request: Fields) -> list[tuple[int, bytes]]:
        """Runs each command in turn, and gives the answers' blocks."""
        return [
            (_INVOKE_RESPONSES, self._answer(target, fields, reference))
            for path, fields, reference in self._commands(request)
            for target in self._targets(path)
        ]

    def _commands(self, request: Fields) -> list[tuple[Path, Any, int | None]]:
        commands = [
            (
                wire.path_in(COMMAND, wire.tagged_list(block.get(0))),
                block.get(1, {}),
                wire.optional_number(block, 2, 16),
            )
            for block in map(wire.structure, wire.blocks_in(request, 2, required=True))
        ]
        paths = {path for path, _, _ in commands}
        if not paths or any(None in path[1:] for path in paths):
            raise Malformed("it names no command")
        if len(commands) > 1:
            references = {reference for _, _, reference in commands} - {None}
            if not len(commands) == len(paths) == len(references) <= self._batch_limit():
                raise Malformed("a batch is too large, or its paths or references repeat")
            if any(None in path for path in paths):
                raise Malformed("a batch holds a wildcard")
        return commands

    def _batch_limit(self) -> int:
        basic = self._data.find(0, BASIC_INFORMATION)
        limit: int = basic.get(_MAX_PATHS_PER_INVOKE) if basic else 1
        return limit

    def _targets(self, path: Path) -> Iterator[ConcretePath]:
        if concrete := as_concrete(path):
            yield concrete
            return
        for target, command in Finder(self._data, self._caller.session).expand(INVOKING, path):
            if self._objection(command) is None:
                yield target

    def _objection(self, command: Command) -> int | None:
        if "L" in command.qualities:
            # It is for TCP only.
            return INVALID_TRANSPORT_TYPE
        if command.fabric_scoped and not self._caller.fabric_index:
            return UNSUPPORTED_ACCESS
        if command.timed and not self._timed:
            return NEEDS_TIMED_INTERACTION
        return None

    def _answer(self, path: ConcretePath, decoded: Any, reference: int | None) -> bytes:
        tagged = {} if reference is None else {2: reference}
        outcome: tuple[int, int | None] = SUCCESS, None
        try:
            command = Finder(self._data, self._caller.session).find(INVOKING, path)
            server = self._data.cluster(*path[:2])
            response = self._run(server, command, self._fields(server, command, decoded))
            if command.response and response is not None:
                return _response_block(path, command.response, response, tagged)
        except MatterError as error:
            outcome = refusal(error)
        return encode({1: wire.status_block(wire.path_block(COMMAND, path), *outcome) | tagged})

    def _fields(self, server: ClusterServer, command: Command, decoded: Any) -> dict[str, Any]:
        if (status := self._objection(command)) is not None:
            raise StatusError(status)
        if type(decoded) is dict:
            # The caller says which fabric it is on, and not the fields.
            decoded.pop(FABRIC_INDEX, None)
        try:
            fields: dict[str, Any] = command.type.from_tlv(decoded)
            command.type.check(fields, server.context)
        except WrongType:
            raise StatusError(INVALID_COMMAND) from None
        return fields

    def _run(self, server: ClusterServer, command: Command, fields: dict[str, Any]) -> Any:
        try:
            if not self._data.obeys(server):
                return None
            if command.id not in server.handlers:
                raise StatusError(FAILURE)
            response = server.handlers[command.id](fields, self._caller)
        except MatterError as error:
            self._tell(server, command, fields, refusal(error)[0])
            raise
        self._tell(server, command, fields, SUCCESS)
        return response

    def _tell(
        self, server: ClusterServer, command: Command, fields: dict[str, Any], status: int
    ) -> None:
        for listener in self._data.on_invoke:
            listener(server, command, fields, status)


def _response_block(path: ConcretePath, response: Command, fields: Any, tagged: Fields) -> bytes:
    try:
        encodable = response.type.to_tlv(fields)
    except BadValue:
        raise StatusError(FAILURE) from None
    where = wire.path_block(COMMAND, (path[0], path[1], response.id))
    block = encode({0: {0: where, 1: encodable, **tagged}})
    if len(block) > wire.ROOM:
        raise StatusError(RESOURCE_EXHAUSTED)
    return block
