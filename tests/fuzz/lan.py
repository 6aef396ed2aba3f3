"""The LAN API, from the frames up to the tools."""

import json
from contextlib import suppress

from hubemu.lan import messages
from hubemu.lan.calls import decode_call, decode_reply, encode_call, encode_reply
from hubemu.lan.entity_messages import COMMANDS
from hubemu.lan.frames import MAX_FRAME, FrameError, FrameReader, frame
from hubemu.lan.handshake import ClientHandshake, Refusal
from hubemu.lan.noise import NoiseError
from hubemu.lan.protobuf import DecodeError
from hubemu.mcp_client import effect_identity
from hubemu_firmware.limits import MAX_RESPONSE_BYTES
from tests.emulator.lan.support import KEY, MCP
from tests.emulator.lan.tables import ALL_MESSAGES
from tests.emulator.lan.test_connection import Pair
from tests.support import META, request, write

from .inputs import pick, script, steps
from .worlds import advance, world_of

_RAW, _FRAMED, _AS_SERVER = 253, 254, 255  # Any other selector is a sealed message's type.
_MESSAGES = list(ALL_MESSAGES.values())
_SAMPLES = {"string": "é", "bytes": b"\xff", "float": 1.5, "bool": True, "enum": -2}
_HOME = ("color-light zigbee", "lock thread", "thermostat wifi", "climate ble")


def noise(data):
    """Nothing unsealed reaches the hub, input is not hoarded, and every answer opens."""
    stage = pick(("accepted", "encrypted", "hello"), data[0] if data else 0)
    pair, has_sealed = Pair(stage, sensors=2), False
    for selector, body in steps(data[1:]):
        if selector == _AS_SERVER:
            with suppress(Refusal, NoiseError, FrameError):
                ClientHandshake(KEY).finish(body)
                raise AssertionError("a client took a server that lacks the key")
        elif selector == _RAW or (selector != _FRAMED and stage == "accepted"):
            pair.feed(body)
        elif selector == _FRAMED:
            pair.feed(frame(body))
        else:
            has_sealed = True
            pair.feed(pair.channel.seal(selector, body))
        while pair.connection.has_backlog and not pair.connection.finished:
            pair.connection.take_turn(0)
        pair.read_frames() if stage == "accepted" else pair.read()
        if pair.connection.finished:
            break
        assert pair.connection._frames.buffered <= MAX_FRAME + 3
    assert has_sealed or not (pair.backend.calls or pair.backend.commands)


def noise_seeds():
    opening = FrameReader()
    opening.feed(ClientHandshake(KEY).opening)
    bodies = list(iter(opening.read, None))
    yield b"\0" + script(*((_FRAMED, each) for each in bodies), (_AS_SERVER, bodies[1]))
    yield b"\0" + script((_RAW, b"".join(map(frame, bodies))))
    call = (messages.CALL.id, encode_call(MCP, 1, b"{}"))
    yield b"\1" + script((1, messages.HELLO_REQUEST.encode({"client_info": "me"})), call)
    commands = [(id, message.encode(_filled(message))) for id, (_, message) in COMMANDS.items()]
    yield b"\2" + script(*((id, b"") for id in (9, 11, 20, 28, 7, 124)), *commands, (5, b""))


def protobuf(data):
    """What decodes has one encoding, and the shortcuts for calls agree with the tables."""
    for selector, body in steps(data):
        message = pick(_MESSAGES, selector)
        with suppress(DecodeError):
            encoded = message.encode(message.decode(body))
            assert _outcome(lambda each: message.encode(message.decode(each)), encoded) == encoded  # noqa: B023
        assert _outcome(decode_call, body) == _outcome(_call_by_table, body)
        assert _outcome(decode_reply, body) == _outcome(_reply_by_table, body)


def protobuf_seeds():
    yield script((0, encode_call(MCP, 300, b"{}")), (0, encode_reply(300, b"{}")))
    for selector, message in enumerate(_MESSAGES):
        yield script((selector, message.encode(_filled(message))))


def envelope(data):
    """Each request gets one JSON-RPC answer of the stated size, with its ID."""
    with world_of(_HOME) as world:
        for _, body in steps(data):
            encoded = world.esp32.mcp_request(1, body)
            reply = json.loads(encoded)
            assert len(encoded) <= MAX_RESPONSE_BYTES
            assert reply == {} or ("result" in reply) != ("error" in reply)
            if "result" in reply:
                assert reply["id"] == json.loads(body, parse_int=_any_integer)["id"]
            advance(world, 0.2)


def envelope_seeds():
    with world_of(_HOME) as world:
        lamp, lock, thermostat, _ = (each.entry.id for each in world.fixtures)
        path = {"deviceId": lock, "cluster": 257, "element": 0}
        read = _tool("matter", operation="read", **path)
        handle = json.loads(world.esp32.mcp_request(1, read))["result"]["structuredContent"]
    effect = effect_identity(handle, bytes(8))
    action = {"deviceId": lamp, "write": write("light.color", {"h": 10, "s": 20}), **effect}
    warmer = {"deviceId": thermostat, "write": write("thermostat.setpoint", 21.5), **effect}
    collect = _tool("matter", operation="collect", slot=0, generation=handle["generation"])
    start = request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo={})
    for requests in (
        [start, request("tools/list", "a", cursor="1"), request("ping")],
        [request("server/discover", _meta=META), request("resources/list", _meta=META)],
        [request("resources/read", uri="alyt://tools/alyt.read", _meta=META)],
        [_tool("enumerate", offset=0), _tool("events", since=0)],
        [_tool("read", deviceId=lamp, refresh=True)],
        [_tool("action", **action)],
        [_tool("multi_action", actions=[warmer, action])],
        [read, collect],
        [_tool("matter", operation="subscribe", maximumInterval=5, **path), collect],
        [_tool("matter", operation="invoke", tlv="1518", timedMs=500, **path, **effect), collect],
    ):
        yield script(*((0, each) for each in requests))


def _tool(name, **arguments):
    return request("tools/call", name=f"alyt.{name}", arguments=arguments, _meta=META)


def _any_integer(digits):
    return int(digits[:100])


def _filled(message):
    def sample(kind):
        one = kind._replace(repeated=False)
        value = {} if one.name == "message" else _SAMPLES.get(one.name, 300)
        value = b"x" if one.read is bytes else value
        return [value, value] if kind.repeated else value

    return {field: sample(kind) for field, (_, kind) in message.fields.items()}


def _outcome(decode, body):
    try:
        return decode(body)
    except DecodeError:
        return None


def _call_by_table(body):
    call = messages.CALL.decode(body)
    texts = [each["string_"] for each in call["args"]]
    return call["key"], call["call_id"], texts[0] if len(texts) == 1 else None


def _reply_by_table(body):
    reply = messages.REPLY.decode(body)
    error = None if reply["success"] else reply["error_message"]
    return reply["call_id"], reply["response_data"], error
