"""What must hold. It sees each reply as it leaves the firmware, even one that is then lost."""

import json
from collections import Counter
from dataclasses import dataclass

from hubemu.journal import KEPT
from tests.support import belief, fields, freshness, truth

from .witness import Witness

EFFECT_LIFE = 30
WRAP_MS = 2**32
HANDLES, HANDLE_IDLE_TIME = 4, 120
MAX_REPLY_BYTES = 8192

_ROUNDING = 0.002
# A report that was lost unnoticed is made good by the next periodic one.
_RECOVERY, _RECOVERY_ON_BATTERY = 330, 3630
_REFUSALS = {"busy", "wrong_home", "wrong_epoch", "effect_expired", "effect_replayed"}


@dataclass
class Ticket:
    """An effect ID. `made` is the hub time inside it, and `boot` None if its epoch is made up."""

    identity: dict
    made: float
    boot: int | None
    used: bool = False
    postdated: bool = False  # Its epoch may have ended before its time came.
    backdated: bool = False  # Its time may lie before its epoch, and first come at the end of it.


@dataclass
class Order:
    """`what` is a key and a value. Unless that is a bool, no other order for the device has it."""

    witness: Witness
    what: tuple
    ticket: Ticket


class Judge:
    def __init__(self, hub, ledger_size):
        self.witnesses = {device.id: Witness(hub, device) for device in hub.devices}
        self.boot = 0
        self.handles = {}  # By slot: the generation, and when it was last used.
        self.tally = Counter()
        self._hub = hub
        self._ledger_size = ledger_size
        self._baseline = self._free_memory()
        self._replies = []
        self._verdicts = []
        self._in_ledger = []
        self._board = hub._core.world.esp32.board
        hub._core.lan.meddlers.append(self._overhear)
        hub._core.world.esp32.on_boot.append(self._notice_boot)

    def take_reply(self):
        """The result or refusal of the last tool call. None if it never reached the firmware."""
        replies, self._replies = self._replies, []
        assert all(len(each) <= MAX_REPLY_BYTES for each in replies), "A reply is too long"
        if not replies:
            return None
        result = json.loads(replies[-1])["result"]
        return result.get("structuredContent") or json.loads(result["content"][0]["text"])

    def admission(self, order, error):
        ticket, now = order.ticket, self._hub.now
        if error is None and ticket.backdated and now - ticket.made >= WRAP_MS / 1000:
            # Byte for byte it is now a fresh ID. It must still be unused.
            ticket.made, ticket.backdated = ticket.made + WRAP_MS / 1000, False
        age = now - ticket.made
        of_this_boot = ticket.boot == self.boot
        story = f"{order.what} with an ID {age:.3f} s old"
        self.tally[error or "admitted"] += 1
        self._verdicts.append((order, error))
        if error is None:
            assert not ticket.used, f"A replay was admitted: {story}"
            assert of_this_boot, f"Another epoch's ID was admitted: {story}"
            assert -_ROUNDING < age < EFFECT_LIFE + _ROUNDING, f"A dead ID was admitted: {story}"
            ticket.used = True
            order.witness.admitted.append(order)
            self._count_in_ledger(ticket, now)
            return
        assert error in _REFUSALS, f"{error}: {story}"
        assert ticket.used or error != "effect_replayed", f"A new ID is called a replay: {story}"
        if of_this_boot and 0 <= age < EFFECT_LIFE - _ROUNDING:
            is_wrong = error == "effect_expired" or (
                error == "wrong_epoch" and not ticket.postdated
            )
            assert not is_wrong, f"A live ID got {error}: {story}"

    def new_handle(self, reply):
        slot = reply["slot"]
        assert slot in range(HANDLES) and not self._is_held(slot), f"Handle {slot} is given twice"
        self.handles[slot] = (reply["generation"], self._hub.now)

    def handle_used(self, slot, generation, reply):
        is_ours = self.handles.get(slot, [None])[0] == generation
        error = reply.get("error")
        if error == "stale_handle":
            assert not (is_ours and self._is_held(slot)), f"Handle {slot} was lost"
        elif error != "busy":
            assert is_ours, f"A freed handle gave {reply}"
            self.tally[f"handle {error or reply['state']}"] += 1
            if "nextOffset" in reply or reply.get("state") in ("pending", "active"):
                self.handles[slot] = (generation, self._hub.now)
            else:
                del self.handles[slot]

    def is_staged(self, *names):
        return any(fault.name in names for fault in self._hub.faults)

    def check_commands(self):
        for witness in self.witnesses.values():
            witness.check_commands()

    def check_recovery(self):
        """Once all faults have ended."""
        hub, witnesses = self._hub, self.witnesses.values()
        late = [each for each in witnesses if each.on_battery and each.device.via == "zigbee"]
        hub.advance(_RECOVERY)
        hub.settle()
        for witness in witnesses:
            if witness not in late:
                self._check_belief(witness)
        if not all(map(self._is_believed, late)):
            hub.advance(_RECOVERY_ON_BATTERY - _RECOVERY)
            hub.settle()
        for witness in late:
            self._check_belief(witness)
        assert self._free_memory() == self._baseline, "A heap is not back at its baseline"
        self.check_commands()
        self._check_effects()
        assert hub.trace.cursor - hub.trace.dropped <= KEPT
        assert all(map(str, hub.trace.entries(last=50)))

    def _is_believed(self, witness):
        hub, device = self._hub, witness.device
        return (belief(hub, device), freshness(hub, device)) == (truth(device), {"known"})

    def _check_belief(self, witness):
        device = witness.device
        assert self._is_believed(witness), (
            f"{device.name} is {truth(device)}, but the hub believes {fields(self._hub, device)}"
        )

    def _check_effects(self):
        """The hub's own account must agree with what was seen from outside."""
        effects = self._hub.effects
        assert [(each.id, each.device_id, each.error) for each in effects] == [
            (order.ticket.identity["effectId"], order.witness.device.id, error)
            for order, error in self._verdicts
        ], "hub.effects lists other attempts than were made"
        credited = {device_id: [] for device_id in self.witnesses}
        for effect, (order, error) in zip(effects, self._verdicts, strict=True):
            done = [(f"{each.capability}.{each.key}", each.value) for each in effect.commands]
            may_run = error is None and effect.outcome not in ("dropped", "rejected")
            assert done == [order.what] * (may_run and effect.carried_out), f"Misreported: {effect}"
            credited[effect.device_id] += effect.commands
            if error is None:
                self.tally[effect.outcome] += 1
                self.tally["carried out"] += effect.carried_out
        for device_id, commands in credited.items():
            assert commands == self.witnesses[device_id].device.commands, "Miscredited commands"

    def _count_in_ledger(self, ticket, now):
        self._in_ledger = [
            each for each in (*self._in_ledger, ticket) if now - each.made < EFFECT_LIFE - _ROUNDING
        ]
        assert len(self._in_ledger) <= self._ledger_size, "The ledger has outgrown its size"

    def _is_held(self, slot):
        idle_for = self._hub.now - self.handles.get(slot, (None, float("-inf")))[1]
        return idle_for < HANDLE_IDLE_TIME - _ROUNDING

    def _free_memory(self):
        memory = self._hub.call("alyt.memory")
        return [(memory[pool]["free"], memory[pool]["total"]) for pool in ("internal", "psram")]

    def _overhear(self, serve, request):
        reply = serve(request)
        if b'"tools/call"' in request:
            self._replies.append(reply)
            assert b"wrong_home" not in reply or self.is_staged("rehomed"), (
                "Wrongly in another home"
            )
        return reply

    def _notice_boot(self):
        """A fault that is taken back may call the listeners with no boot."""
        board = self._hub._core.world.esp32.board
        if board is not self._board:
            self._board = board
            self.boot += 1
            self.handles.clear()
            self._in_ledger = []
