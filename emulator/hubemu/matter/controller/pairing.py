"""Takes a setup code to a stored node: finds the device, waits for a turn, and commissions it."""

from collections.abc import Callable

from hubemu_firmware.board import ACKNOWLEDGED, DROPPED, REJECTED, UNPROVEN

from ...clock import SECOND
from ..errors import MatterError
from ..network.port import UDP
from ..setup_code import SetupCode, parse
from ..transport import Session
from ..transport.timing import DEFAULT_TIMING, Timing
from .commissioner import PASE, CommissioningError, commission
from .equipment import Equipment
from .peer import record_of
from .tickets import CALLED_OFF, PAIRING, SEARCHING, Request
from .turns import COMMISSION
from .waiting import within

SEARCH_TIME = 30 * SECOND

_COMMISSIONING_TIME = 70 * SECOND
_QUEUEING_TIME = 3600 * SECOND


class Unconfirmed(MatterError):
    """The node may be on the fabric, and is stored."""


class Pairing:
    """`adopt` gets the new node's session, and `expel` a stored node that must not stay."""

    def __init__(
        self,
        equipment: Equipment,
        request: Request,
        adopt: Callable[[str, Session], None],
        expel: Callable[[str], None],
    ) -> None:
        self._equipment = equipment
        self._request = request
        self._adopt = adopt
        self._expel = expel
        self._give_up_at = equipment.clock.now + SEARCH_TIME

    async def run(self, text: str, address: str) -> None:
        request, tickets = self._request, self._equipment.tickets
        try:
            code = parse(text)
            work = self._try(code, address) if address else self._search(code)
            node = await within(self._equipment.tasks, _QUEUEING_TIME, work, background=False)
        except Unconfirmed as error:
            tickets.fail(request, UNPROVEN, error)
        except MatterError as error:
            tickets.fail(request, REJECTED if request.sent else DROPPED, error)
        else:
            if request.over:
                self._expel(node)
            tickets.finish(request, ACKNOWLEDGED, {"node": node})

    async def _search(self, code: SetupCode) -> str:
        """A short discriminator is one of 16, so only the passcode tells which node is meant."""
        clock, failure = self._equipment.clock, None
        self._reach(SEARCHING)
        with self._equipment.finder.search(code) as search:
            while clock.now < self._give_up_at:
                candidate = await search.next(self._give_up_at - clock.now)
                if candidate is None:
                    break
                try:
                    return await self._try(code, *candidate)
                except CommissioningError as error:
                    if error.step != PASE or self._request.called_off:
                        raise
                    failure = error
        if failure is not None:
            raise MatterError(f"No device with {_sought(code)} took the code. {failure}")
        raise MatterError(
            f"No device with {_sought(code)} was ready to pair within {SEARCH_TIME // SECOND} s."
        )

    async def _try(self, code: SetupCode, address: str, timing: Timing = DEFAULT_TIMING) -> str:
        equipment, queued_at = self._equipment, self._equipment.clock.now
        # A device takes one commissioner at a time, and may be a candidate for several codes.
        with await equipment.locks.take(address):
            async with equipment.turns.take(COMMISSION, address):
                self._give_up_at += equipment.clock.now - queued_at
                self._reach(PAIRING)
                self._request.sent = True
                return await self._commission(code, address, timing)

    async def _commission(self, code: SetupCode, address: str, timing: Timing) -> str:
        equipment, records = self._equipment, self._equipment.records
        authority, node = equipment.authority, records.new_node()
        self._request.node = node

        async def look_up() -> str | None:
            record = await equipment.finder.look_up(equipment.instance_name(node))
            addresses = record.addresses if record else ()
            return next((each for each in addresses if each.startswith(UDP)), None)

        def store(session: Session) -> None:
            self._check_wanted()
            records.put_node(node, record_of(session))

        work = commission(
            equipment.stack,
            equipment.client,
            authority,
            address,
            code.passcode,
            int(node, 16),
            equipment.roots(),
            look_up if address.startswith(UDP) else None,
            store,
            timing,
            self._reach,
        )
        try:
            session = await within(equipment.tasks, _COMMISSIONING_TIME, work)
        except MatterError as error:
            is_certain = isinstance(error, CommissioningError) and not error.uncertain
            if is_certain or records.node(node) is None:
                records.delete_node(node)
                raise
            self._expel(node)
            raise Unconfirmed(str(error)) from None
        self._adopt(node, session)
        return node

    def _reach(self, stage: str) -> None:
        self._check_wanted()
        self._request.stage = stage

    def _check_wanted(self) -> None:
        if self._request.over or self._request.called_off:
            raise MatterError(CALLED_OFF)


def _sought(code: SetupCode) -> str:
    if code.short:
        return f"short discriminator {code.discriminator >> 8}"
    return f"discriminator {code.discriminator}"
