"""Application messages, from the host to the air and back."""

from functools import partial
from operator import itemgetter

from ...zigbee import ezsp, zdo
from ...zigbee.ezsp import Fields
from ...zigbee.wire import (
    ALL_AWAKE,
    ALL_DEVICES,
    ALL_ROUTERS,
    COORDINATOR,
    LONGEST_MESSAGE,
    ZDO_PROFILE,
    Aps,
)
from .settings import config
from .stack import (
    FAILED_UNICASTS,
    NO_INDEX,
    NO_NODE,
    RECEIVED_BROADCASTS,
    RECEIVED_UNICASTS,
    SENT_BROADCASTS,
    SENT_UNICASTS,
    Command,
    Stack,
)

_WITH_CONTENTS = 0x41
_aps_fields = itemgetter(*Aps._fields)


def hear(
    stack: Stack,
    node: int,
    eui64: bytes,
    aps: Aps,
    how: int = ezsp.INCOMING_UNICAST,
    group: int = 0,
) -> None:
    ram = stack.ram
    if not ram["up"]:
        return
    profile, cluster, source_endpoint, destination_endpoint, message = aps
    if cluster == zdo.DEVICE_ANNOUNCE and profile == ZDO_PROFILE and node != COORDINATOR:
        how = ezsp.INCOMING_BROADCAST
        stack.nvm["members"][eui64] = node
    ram["counts"][RECEIVED_BROADCASTS if how else RECEIVED_UNICASTS] += 1
    ram["counter"] = counter = (ram["counter"] + 1) % 256
    stack.tell(
        "incomingMessageHandler",
        {
            "type": how,
            "profile": profile,
            "cluster": cluster,
            "source_endpoint": source_endpoint,
            "destination_endpoint": destination_endpoint,
            "options": 0,
            "group": group,
            "counter": counter,
            "lqi": 255,
            "rssi": -40,
            "node": node,
            "eui64": eui64,
            "binding": NO_INDEX,
            "address_index": NO_INDEX,
            "timestamp": stack.clock.now % 2**32,
            "message": message[:255],
        },
    )


def _send_unicast(stack: Stack, fields: Fields) -> Fields | int:
    status, node = stack.status, fields["node"]
    if fields["type"] == ezsp.OUTGOING_VIA_ADDRESS_TABLE:
        node = stack.ram["addresses"].get(node, (None, NO_NODE))[1]
    elif fields["type"] != ezsp.OUTGOING_DIRECT:
        return status.invalid_call
    if node >= ALL_ROUTERS:
        return status.bad_argument
    if stack.unicasts >= config(stack, ezsp.UNICAST_COUNT_CONFIG):
        return status.too_many_messages
    aps = _accept(stack, fields)
    if isinstance(aps, int):
        return aps
    stack.unicasts += 1
    on_end = partial(_end_unicast, stack, fields)
    if node == COORDINATOR:
        stack.later("loopback", partial(on_end, True))
        stack.later("loopback", partial(_hear_itself, stack, aps, ezsp.INCOMING_UNICAST))
    else:
        stack.air.to_device(node, aps, on_end)
    return {"status": status.ok, "counter": fields["counter"]}


def _send_broadcast(stack: Stack, fields: Fields) -> Fields | int:
    if fields["node"] not in (ALL_DEVICES, ALL_AWAKE, ALL_ROUTERS):
        return stack.status.bad_argument
    return _send_to_many(stack, fields | {"type": ezsp.OUTGOING_BROADCAST}, fields["node"], None)


def _send_multicast(stack: Stack, fields: Fields) -> Fields | int:
    sent = fields | {"type": ezsp.OUTGOING_MULTICAST, "node": fields["group"]}
    return _send_to_many(stack, sent, fields.get("node", ALL_AWAKE), fields["group"])


def _send_to_many(stack: Stack, fields: Fields, reach: int, group: int | None) -> Fields | int:
    aps = _accept(stack, fields)
    if isinstance(aps, int):
        return aps
    stack.air.to_many(reach, group, aps)
    stack.ram["counts"][SENT_BROADCASTS] += 1
    stack.later("loopback", partial(_tell_sent, stack, fields, stack.status.ok))
    if group is None:
        stack.later("loopback", partial(_hear_itself, stack, aps, ezsp.INCOMING_BROADCAST_LOOPBACK))
    for its_group, endpoint, _ in stack.ram["groups"].values():
        if endpoint and its_group == group:
            own = (COORDINATOR, stack.ram["eui64"], aps._replace(destination_endpoint=endpoint))
            how = ezsp.INCOMING_MULTICAST_LOOPBACK
            stack.later("loopback", partial(hear, stack, *own, how, its_group))
    return {"status": stack.status.ok, "counter": fields["counter"]}


def _accept(stack: Stack, fields: Fields) -> Aps | int:
    """Gives the message its counter, or the reason to refuse it."""
    ram, nvm = stack.ram, stack.nvm
    if not ram["up"]:
        return stack.status.network_down
    if len(fields["message"]) > LONGEST_MESSAGE:
        return stack.status.message_too_long
    nvm["frame_counter"] = (nvm["frame_counter"] + 1) % 2**32
    ram["counter"] = fields["counter"] = (ram["counter"] + 1) % 256
    return Aps._make(_aps_fields(fields))


def _end_unicast(stack: Stack, fields: Fields, acknowledged: bool) -> None:
    stack.unicasts -= 1
    stack.ram["counts"][SENT_UNICASTS if acknowledged else FAILED_UNICASTS] += 1
    _tell_sent(stack, fields, stack.status.ok if acknowledged else stack.status.delivery_failed)


def _tell_sent(stack: Stack, fields: Fields, status: int) -> None:
    fields["status"] = status
    if stack.ram["policies"].get(ezsp.MESSAGE_CONTENTS_POLICY) != _WITH_CONTENTS:
        fields["message"] = b""
    stack.tell("messageSentHandler", fields)


def _hear_itself(stack: Stack, aps: Aps, how: int) -> None:
    from .own_zdo import answer_own_zdo

    eui64 = stack.ram["eui64"]
    if aps.destination_endpoint:
        hear(stack, COORDINATOR, eui64, aps, how)
    elif stack.ram["up"]:
        answer = answer_own_zdo(stack, aps, is_broadcast=how != ezsp.INCOMING_UNICAST)
        if answer is not None:
            hear(stack, COORDINATOR, eui64, answer)


COMMANDS: dict[str, Command] = {
    "sendUnicast": _send_unicast,
    "sendBroadcast": _send_broadcast,
    "sendMulticast": _send_multicast,
}
