"""The steps of a history. Each choice is a `pick` from a sequence, by Hypothesis or by chance."""

from contextlib import suppress

from hubemu import Hub, HubError, NoReply, NotSettled, ToolError
from hubemu.faults import FAULTS
from hubemu.mcp_client import McpClient
from hubemu_tools.lan_client import LanClient
from tests.support import write

from .homes import CHANGES, HOMES, LEVERS, MATTER_VIAS, ON_OFF
from .judge import WRAP_MS, Judge, Order, Ticket
from .staging import longest_pause, terms_of

WEIGHTS = {}  # By rule: how often chance takes it.

_MOST_FAULTS = 5


def _rule(weight):
    def register(rule):
        WEIGHTS[rule] = weight
        return rule

    return register


class History:
    def __init__(self, pick, firmware=None):
        self.pick = pick
        ledger_size = pick((4, 16, 1024))
        self.hub = Hub(
            pick(HOMES),
            seed=pick(range(256)),
            clock="frozen",
            boot_ms=WRAP_MS - pick((2_000, 20, 20_000, WRAP_MS)),
            ledger_size=ledger_size,
            psram_bytes=pick((256, 96)) * 1024,
            ezsp_version=pick((13, 14)),
            firmware=firmware,
        )
        self.judge = Judge(self.hub, ledger_size)
        self._witnesses = list(self.judge.witnesses.values())
        self._devices = [each.device for each in self._witnesses]
        self._operable = [each for each in self._witnesses if each.device.kind in LEVERS]
        self._unused = {each: list(LEVERS[each.device.kind].values) for each in self._operable}
        self._orders = []
        self._handles = []
        self._faults = []
        self._cursor = 0

    def step(self, rule):
        rule(self)
        self.judge.check_commands()

    def finish(self):
        self.end_all_faults()
        self.judge.check_recovery()
        for fault in self._faults:
            self.judge.tally[f"fault {fault.name}"] += 1

    @_rule(90)
    def act(self):
        self._send(self._new_order())

    @_rule(20)
    def act_on_several(self):
        orders = [self._any_order() for _ in range(self.pick((2, 1, 3, 8)))]
        if orders := list(filter(None, orders)):
            reply = self._call("alyt.multi_action", actions=list(map(_action, orders)))
            if reply is not None:
                results = reply.get("results", [reply] * len(orders))
                for order, result in zip(orders, results, strict=True):
                    self.judge.admission(order, result.get("error"))

    @_rule(30)
    def act_through_matter(self):
        order = self._any_order()
        if order is not None and order.witness.device.via in MATTER_VIAS:
            device = order.witness.device
            arguments = LEVERS[device.kind].by_matter(order.what[1]) | order.ticket.identity
            if (reply := self._start_handle(device, arguments)) is not None:
                self.judge.admission(order, reply.get("error"))

    @_rule(4)
    def act_over_the_lan(self):
        # A real client would wait in real time for what is lost.
        if not self.judge.is_staged("reply-lost", "request-lost"):
            self._send(self._any_order(), self._call_over_the_lan)

    @_rule(20)
    def prepare_an_order(self):
        self._new_order()

    @_rule(50)
    def send_an_earlier_order(self):
        self._send(self._earlier_order())

    @_rule(10)
    def reuse_an_id_for_another_order(self):
        if earlier := self._earlier_order():
            self._send(self._new_order(earlier.ticket))

    @_rule(15)
    def act_with_a_shifted_id(self):
        if ticket := self._new_ticket():
            shift_ms = self.pick((-30_010, -29_990, -25_000, 10, 25_000, 2**31, None))
            epoch, time, random = ticket.identity["effectId"].split(":")
            if shift_ms is None:
                epoch, ticket.boot = epoch[::-1], None
            else:
                time = f"{(int(time, 16) + shift_ms) % WRAP_MS:08x}"
                ticket.made += shift_ms / 1000
                ticket.postdated, ticket.backdated = shift_ms > 0, shift_ms < 0
            ticket.identity = {"epoch": epoch, "effectId": f"{epoch}:{time}:{random}"}
            self._send(self._new_order(ticket))

    @_rule(20)
    def observe_through_matter(self):
        device = self.pick([each for each in self._devices if each.via in MATTER_VIAS])
        operation = self.pick(("read", "subscribe", "events"))
        scope = self.pick(({"cluster": 29, "element": 0}, {"cluster": 6}, {"cluster": 0x101}, {}))
        self._start_handle(device, {"operation": operation, **scope})

    @_rule(70)
    def use_a_handle(self):
        if self._handles:
            slot, generation = self.pick(self._handles[:-6:-1])
            operation = self.pick(("collect", "collect", "cancel"))
            reply = self._call("alyt.matter", operation=operation, slot=slot, generation=generation)
            if reply is not None:
                self.judge.handle_used(slot, generation, reply)

    @_rule(160)
    def read(self):
        witness, refresh = self.pick(self._witnesses), self.pick(range(8)) == 7
        reply = self._call("alyt.read", deviceId=witness.device.id, refresh=refresh) or {}
        for row in reply.get("fields", ()):
            witness.check_field(row)

    @_rule(40)
    def read_events(self):
        reply = self._call("alyt.events", since=self.pick((0, self._cursor, self._cursor))) or {}
        self._cursor = reply.get("cursor", 0)
        for row in reply.get("events", ()):
            self.judge.witnesses[row["deviceId"]].check_field(row)

    @_rule(100)
    def change_the_house(self):
        device = self.pick(self._devices)
        capability, key, values = self.pick(CHANGES[device.kind])
        device.set(capability, **{key: self.pick(values)})

    @_rule(200)
    def let_a_moment_pass(self):
        self._advance(self.pick((0.001, 0.003, 0.01, 0.03, 0.1, 0.4, 2)))

    @_rule(25)
    def let_time_pass(self):
        self._advance(self.pick((6, 6, 6, 29, 29, 31, 31, 130, 700)))

    @_rule(2)
    def jump(self):
        self.hub.jump(self.pick((10, 8000, WRAP_MS / 1000 - 10, WRAP_MS / 1000)))

    @_rule(20)
    def settle(self):
        is_hampered = bool(self.hub.faults)
        with suppress(*[NotSettled] * is_hampered):
            self.hub.settle()

    @_rule(2)
    def reboot(self):
        self.hub.reboot()

    @_rule(40)
    def start_a_fault(self):
        if len(self.hub.faults) < _MOST_FAULTS:
            name = self.pick(list(FAULTS))
            terms = terms_of(name, self._devices, self.pick)
            try:
                self._faults.append(self.hub.fault(name, **terms))
            except HubError as error:
                if not any(each in str(error) for each in ("makes no sense", "repeat and reorder")):
                    raise

    @_rule(30)
    def end_a_fault(self):
        if faults := self.hub.faults:
            self.pick(faults).end()

    @_rule(4)
    def end_all_faults(self):
        for fault in self.hub.faults:
            fault.end()

    def _advance(self, seconds):
        self.hub.advance(min(seconds, longest_pause(self.hub.faults)))

    def _new_ticket(self):
        if self.judge.is_staged("power-cut"):
            return None
        return Ticket(self.hub.new_effect(), self.hub.now, self.judge.boot)

    def _new_order(self, ticket=None):
        """None if the hub is off, or the device has had all its values."""
        ticket, witness = ticket or self._new_ticket(), self.pick(self._operable)
        lever, unused = LEVERS[witness.device.kind], self._unused[witness]
        if ticket is None or not unused:
            return None
        value = self.pick(unused)
        if lever.values is not ON_OFF:
            unused.remove(value)
        self._orders.append(Order(witness, (lever.name, value), ticket))
        return self._orders[-1]

    def _earlier_order(self):
        return self.pick(self._orders[: -self.pick((3, 6, 30)) : -1] or [None])

    def _any_order(self):
        return self.pick((self._new_order, self._new_order, self._earlier_order))()

    def _send(self, order, call=None):
        if order and (reply := (call or self._call)("alyt.action", **_action(order))):
            self.judge.admission(order, reply.get("error"))

    def _start_handle(self, device, arguments):
        reply = self._call("alyt.matter", deviceId=device.id, **arguments)
        if reply is not None and "error" not in reply:
            self.judge.new_handle(reply)
            self._handles.append((reply["slot"], reply["generation"]))
        return reply

    def _call(self, tool, **arguments):
        try:
            self.hub.call(tool, **arguments)
        except (ToolError, NoReply):
            pass
        except HubError:
            if not self.judge.is_staged("power-cut"):
                raise
        return self.judge.take_reply()

    def _call_over_the_lan(self, tool, **arguments):
        hub = self.hub
        obstacles = ("slots-full", "disconnect", "power-cut", "heap-pressure", "heap-fragmented")
        may_fail = self.judge.is_staged(*obstacles)
        with (
            suppress(HubError if may_fail else ToolError),
            LanClient(hub.host, hub.port, hub.key) as client,
        ):
            McpClient(client.exchange).call(tool, arguments)
        hub.advance(0)  # So that the hub has seen the client go.
        return self.judge.take_reply()


def _action(order):
    device = order.witness.device
    return {"deviceId": device.id, "write": write(*order.what), **order.ticket.identity}
