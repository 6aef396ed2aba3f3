"""What the parts of a running controller share."""

from collections.abc import Callable
from functools import cached_property
from random import Random

from hubemu_firmware.board import LOG_WARNING

from ...clock import Clock
from ...esp32.radio import Log
from ..im.client import Client
from ..network.port import Port
from ..transport import Stack
from .authority import Authority
from .finder import Finder
from .records import Records
from .tickets import Tickets, sentence
from .turns import Turns
from .waiting import Locks

MAX_SESSIONS = 32_768


class Equipment:
    """Exchanges run in the background, since they are shared and a peer sets their pace.

    Work that `settle` should wait for keeps one timer of its own, which also bounds the wait.
    """

    def __init__(
        self,
        clock: Clock,
        port: Port,
        records: Records,
        tickets: Tickets,
        log: Log,
        random: Random,
        roots: Callable[[], list[bytes]],
    ) -> None:
        self.clock = clock
        self.records = records
        self.tickets = tickets
        self.random = random
        self.roots = roots
        self.stack = Stack(clock, "matter", "matter controller", random, port.send, MAX_SESSIONS)
        self.tasks = self.stack.tasks
        self.client = Client(self.stack)
        self.finder = Finder(clock, self.tasks, port)
        self.turns = Turns(clock)
        self.locks = Locks()
        self.timers = clock.timers("matter nodes", lambda name, action: action())
        self._log = log

    @cached_property
    def authority(self) -> Authority:
        """The first use makes the fabric."""
        stored = self.records.fabric()
        if stored is not None:
            return Authority.from_plain(stored)
        authority = Authority.create(self.random)
        self.records.put_fabric(authority.to_plain())
        return authority

    def instance_name(self, node: str) -> str:
        return self.authority.fabric.instance_name(int(node, 16))

    def warn(self, node: str, cause: object) -> None:
        self._log(LOG_WARNING, "matter", f"Node {node}: {sentence(cause)}")

    def close(self) -> None:
        self.client.close()
        self.stack.close()
        self.finder.close()
        self.turns.close()
        self.timers.clear()
