"""The server's side of a write, which may take several messages."""

from typing import Any

from hubemu_firmware.tlv import Raw, decode, encode

from ..errors import MatterError
from ..model import Attribute, List, WrongType
from ..model.containers import FABRIC_INDEX
from ..node.cluster_server import Caller, ClusterServer
from ..node.data_model import DataModel
from . import wire
from .paths import WRITING, Finder, as_concrete, refusal
from .status import (
    BUSY,
    DATA_VERSION_MISMATCH,
    INVALID_DATA_TYPE,
    NEEDS_TIMED_INTERACTION,
    PATHS_EXHAUSTED,
    RESOURCE_EXHAUSTED,
    SUCCESS,
    UNSUPPORTED_ACCESS,
    UNSUPPORTED_WRITE,
    StatusError,
)
from .wire import ATTRIBUTE, ConcretePath, Fields, Malformed, Path

# In one message, with wildcards expanded. The statuses of this many always fit the answer.
MAX_CHANGES = 32
# Many lists have no limit of their own.
MAX_LIST_BYTES = 16_384


class _Change:
    """A value, or a list's replacement and the appends that follow it. It happens whole or not."""

    __slots__ = ("appended", "node", "path", "replacement", "version")

    def __init__(self, path: Path, node: int | None, version: int | None) -> None:
        self.path = path
        self.node = node
        self.version = version
        self.replacement: list[Any] = []  # One or none, since the value may be null.
        self.appended: list[Any] = []


class Writing:
    """`unfinished` is shared by a server's writes: who is in the middle of which list."""

    def __init__(
        self, data: DataModel, caller: Caller, timed: bool, unfinished: dict["Writing", Path]
    ) -> None:
        self._data = data
        self._caller = caller
        self._timed = timed
        self._unfinished = unfinished
        self._paths = wire.AttributePaths()
        # The last change, for appends that go on with it: its attribute, or how it was refused.
        self._last: tuple[ConcretePath, Attribute | MatterError] | None = None

    def carry_out(self, request: Fields) -> list[Raw]:
        """One message's changes. Gives their status blocks."""
        changes = self._changes(request)
        targets = [(change, path) for change in changes for path in self._targets(change)]
        if len(targets) > MAX_CHANGES:
            raise StatusError(PATHS_EXHAUSTED)
        blocks: list[bytes] = []
        briefly: list[bytes] = []
        for change, path in targets:
            outcome = self._attempt(change, path)
            for mark, count in (None, len(change.replacement)), (wire.APPEND, len(change.appended)):
                where = wire.path_block(ATTRIBUTE, path, mark)
                blocks += [encode(wire.status_block(where, *outcome))] * count
            briefly.append(blocks[-1])
        self._unfinished.pop(self, None)
        if self._last and isinstance(self._last[1], Attribute):
            self._unfinished[self] = self._last[0]
        # A write's answer cannot be chunked, and a status is longer than a small entry.
        return [Raw(block) for block in (blocks if sum(map(len, blocks)) <= wire.ROOM else briefly)]

    def _changes(self, request: Fields) -> list[_Change]:
        changes: list[_Change] = []
        for block in map(wire.structure, wire.blocks_in(request, 2, required=True)):
            fields = self._paths.expand(block.get(1))
            path, node = wire.path_in(ATTRIBUTE, fields), wire.node_in(ATTRIBUTE, fields)
            if None in path[1:]:
                raise Malformed("only a write's endpoint may be a wildcard")
            appends = wire.is_append(fields)
            if not (appends and changes and (changes[-1].path, changes[-1].node) == (path, node)):
                changes.append(_Change(path, node, wire.optional_number(block, 0, 32)))
            change = changes[-1]
            (change.appended if appends else change.replacement).append(wire.data_in(block, 2))
        return changes

    def _targets(self, change: _Change) -> list[ConcretePath]:
        if concrete := as_concrete(change.path):
            return [concrete]
        finder = Finder(self._data, self._caller.session)
        found = finder.expand(WRITING, change.path) if finder.is_local(change.node) else ()
        return [path for path, attribute in found if self._objection(attribute) is None]

    def _attempt(self, change: _Change, path: ConcretePath) -> tuple[int, int | None]:
        try:
            attribute = self._admit(change, path)
            server = self._data.cluster(*path[:2])
            server.write(attribute, self._value(change, server, attribute), self._caller)
        except MatterError as error:
            self._last = path, error
            return refusal(error)
        self._last = path, attribute
        return SUCCESS, None

    def _admit(self, change: _Change, path: ConcretePath) -> Attribute:
        if self._last and self._last[0] == path and not change.replacement and change.node is None:
            # The rest of a list shares the fate of its start, even if that changed who may write.
            if isinstance(self._last[1], MatterError):
                raise self._last[1]
            return self._last[1]
        attribute = Finder(self._data, self._caller.session).find(WRITING, path, change.node)
        if (status := self._objection(attribute)) is not None:
            raise StatusError(status)
        if any(path == held and other is not self for other, held in self._unfinished.items()):
            raise StatusError(BUSY)
        if change.version is not None and change.version != self._data.version(*path[:2]):
            raise StatusError(DATA_VERSION_MISMATCH)
        return attribute

    def _objection(self, attribute: Attribute) -> int | None:
        if not attribute.writable:
            return UNSUPPORTED_WRITE
        if attribute.timed and not self._timed:
            return NEEDS_TIMED_INTERACTION
        if attribute.fabric_scoped and not self._caller.fabric_index:
            return UNSUPPORTED_ACCESS
        return None

    def _value(self, change: _Change, server: ClusterServer, attribute: Attribute) -> Any:
        fabric = self._caller.fabric_index
        if change.replacement:
            [decoded] = change.replacement
        else:
            decoded = decode(server.read(attribute.id, self._caller))
            if attribute.fabric_scoped and type(decoded) is list:
                decoded = [entry for entry in decoded if entry.get(FABRIC_INDEX) == fabric]
        if change.appended:
            if not isinstance(attribute.type, List) or type(decoded) is not list:
                raise StatusError(INVALID_DATA_TYPE)
            decoded = decoded + change.appended
            if len(encode(decoded)) > MAX_LIST_BYTES:
                raise StatusError(RESOURCE_EXHAUSTED)
        if attribute.fabric_scoped and type(decoded) is list:
            decoded = [
                entry | {FABRIC_INDEX: fabric} if type(entry) is dict else entry
                for entry in decoded
            ]
        try:
            value = attribute.type.from_tlv(decoded)
            attribute.type.check(value, server.context)
        except WrongType:
            raise StatusError(INVALID_DATA_TYPE) from None
        return value
