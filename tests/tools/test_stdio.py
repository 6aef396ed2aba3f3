"""The stdio loop in both modes: framing, limits and bad input."""

import io
import json
import tracemalloc

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from hubemu import Hub
from hubemu_tools.adapter.outline import outline
from hubemu_tools.adapter.relay import Relay
from hubemu_tools.adapter.stdio import MAX_LINE_BYTES, serve
from hubemu_tools.adapter.translator import Translator
from hubemu_tools.lan_client import NotSent, OutcomeUnknown
from tests.support import META, request, write
from tests.tools.support import Tap, tool_call

PING = request("ping", id="after")
PONG = {"jsonrpc": "2.0", "id": "after", "result": {}}
NOTIFICATION = b'{"jsonrpc":"2.0","method":"notifications/cancelled"}'

both_modes = pytest.mark.parametrize("mode", [Relay, Translator])


@pytest.fixture(scope="module")
def hub():
    with Hub(clock="frozen") as hub:
        yield hub


def replies(adapter, *lines):
    output = io.BytesIO()
    serve(adapter, io.BytesIO(b"\n".join(lines)), output)
    return [json.loads(line) for line in output.getvalue().splitlines()]


def test_raw_changes_no_byte(hub):
    tap, line = Tap(hub), request("tools/list", id=0, _meta=META)
    assert Relay(tap).answer(line) == hub.exchange(line)
    assert tap.requests == [line]


@both_modes
def test_blank_lines_crlf_and_notifications(hub, mode):
    assert replies(mode(Tap(hub)), b"", b" \r", NOTIFICATION + b"\r", PING + b"\r") == [PONG]


def test_the_limit_is_exact(hub):
    line = request("ping", id="after", pad="")
    fits = line.replace(b'""', b'"%b"' % (b"x" * (3072 - len(line))))
    answers = replies(Relay(Tap(hub)), fits + b"\r", fits.replace(b"x", b"xx", 1))
    assert (answers[0], answers[1]["error"]["code"]) == (PONG, -32600)


@both_modes
@pytest.mark.parametrize("size", [4000, MAX_LINE_BYTES, 300_000])
def test_an_oversized_request_is_refused_by_its_id(hub, mode, size):
    notification = {"jsonrpc": "2.0", "method": "ping", "params": {"id": 1, "pad": "x" * size}}
    lines = [json.dumps(each).encode() for each in (notification | {"id": 7}, notification)]
    tap = Tap(hub)
    refusal, pong = replies(mode(tap), *lines, PING)
    assert (refusal["id"], refusal["error"]["code"], pong) == (7, -32600, PONG)
    assert len(tap.requests) == 1


@pytest.mark.parametrize("opening", [b'{"a":"', b'{"a":', b'{"a":["'])
def test_an_endless_line_takes_bounded_memory(hub, opening):
    requests = io.BytesIO(opening + b"1" * 10_000_000)
    tracemalloc.start()
    try:
        serve(Relay(Tap(hub)), requests, io.BytesIO())
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@both_modes
@pytest.mark.parametrize(
    ("line", "code", "known_id"),
    [
        (b"nonsense", -32700, {}),
        (b"[" + PING + b"]", -32600, {}),
        (request("ping", id=None), -32600, {}),
        (request("ping", id=True), -32600, {}),
        (request("ping", id="i" * 200), -32600, {"id": "i" * 200}),
        (request("ping", id=4, text="\ud800"), -32700, {"id": 4}),
        (b'{"id":4,"params":' + b"[" * 50 + b"]" * 50 + b"}", -32700, {"id": 4}),
    ],
)
def test_bad_envelopes(hub, mode, line, code, known_id):
    (reply,) = replies(mode(Tap(hub)), line)
    assert reply.pop("error")["code"] == code
    assert reply == {"jsonrpc": "2.0"} | known_id


@both_modes
@pytest.mark.parametrize(
    ("failure", "code", "attempts"), [(NotSent, 1001, 2), (OutcomeUnknown, -32000, 1)]
)
def test_only_the_unsent_is_sent_again(hub, mode, failure, code, attempts):
    def fail(line, exchange):
        raise failure("gone")

    tap = Tap(hub)
    tap.through = fail
    (reply,) = replies(mode(tap), NOTIFICATION, PING)
    assert (reply["id"], reply["error"]["code"]) == ("after", code)
    assert len(tap.requests) == 2 * attempts


@both_modes
@pytest.mark.parametrize("answer", [b"", b"[]", b'{"id":"after"}', b'{"id":9,"result":{}}'])
def test_a_reply_to_something_else_is_an_unknown_outcome(hub, mode, answer):
    tap = Tap(hub)
    tap.through = lambda line, exchange: answer
    assert replies(mode(tap), PING)[0]["error"]["code"] == -32000


@both_modes
def test_a_reply_of_several_lines_becomes_one(hub, mode):
    tap = Tap(hub)
    tap.through = lambda line, exchange: json.dumps(PONG, indent=1).encode()
    assert replies(mode(tap), PING) == [PONG]


REPLY_MEMBERS = ["id", "result", "error", "content", "text", "results", "message", "tools"]
LIST_MEMBERS = ["name", "inputSchema", "nextCursor", "cursor", "_meta", "arguments"]
ACTION_MEMBERS = ["deviceId", "epoch", "effectId", "write", "actions", "value", "key", "h"]
MEMBERS = st.sampled_from(REPLY_MEMBERS + LIST_MEMBERS + ACTION_MEMBERS)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(MEMBERS, inner, max_size=4)
        | inner.map(json.dumps)
    ),
    max_leaves=6,
)
OBJECTS = st.dictionaries(MEMBERS, VALUES, max_size=3)
ACTION = {"deviceId": "x", "write": write("light.color", {"h": 1, "s": 1})}
ACTIONS = st.builds(
    lambda inner, outer: ACTION | {"write": ACTION["write"] | inner} | outer, OBJECTS, OBJECTS
)
METHODS = st.sampled_from(["tools/call", "tools/list", "resources/list", "initialize"]) | VALUES
REQUESTS = st.one_of(
    st.builds(tool_call, st.just("alyt_action") | VALUES, ACTIONS | VALUES),
    st.lists(ACTIONS | VALUES, max_size=2).map(
        lambda actions: tool_call("alyt_multi_action", {"actions": actions})
    ),
    st.builds(
        lambda method, params: json.dumps(
            {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        ).encode(),
        METHODS,
        OBJECTS | VALUES,
    ),
)


@both_modes
@given(line=st.binary() | VALUES.map(lambda value: json.dumps(value).encode()))
@example(line=b"[" * 50_000)
@example(line=b'{"id":' + b"9" * 5000 + b"}")
def test_no_line_crashes_the_adapter(hub, mode, line):
    assert replies(mode(Tap(hub)), line, PING)[-1] == PONG


@given(line=REQUESTS)
@example(line=tool_call("alyt_action", ACTION | {"write": '{"a":' * 2000 + "1" + "}" * 2000}))
def test_every_request_gets_one_reply_with_its_id(hub, line):
    assert [reply["id"] for reply in replies(Translator(Tap(hub)), line, PING)] == [1, "after"]


@given(
    marker=st.sampled_from([b"tools/list", b"alyt.memory", b"alyt.action"]),
    member=st.sampled_from(["result", "error"]),
    content=OBJECTS | VALUES,
)
def test_no_answer_of_a_hub_crashes_the_adapter(hub, marker, member, content):
    def garble(line, exchange):
        if marker not in line:
            return exchange(line)
        return json.dumps({"id": json.loads(line)["id"], member: content}).encode()

    tap = Tap(hub)
    tap.through = garble
    lines = request("tools/list", _meta=META), tool_call("alyt_action", ACTION)
    assert [reply["id"] for reply in replies(Translator(tap), *lines)] == [1, 1]


@given(
    others=st.dictionaries(st.text('"\\{[id', max_size=4), st.text('"\\{}[]') | st.lists(VALUES)),
    request_id=st.integers() | st.text(max_size=20),
    size=st.integers(1, 9),
)
def test_the_id_is_found_however_the_text_is_cut(others, request_id, size):
    text = json.dumps(others | {"id": request_id}).encode()
    pieces = (text[start : start + size] for start in range(0, len(text), size))
    assert json.loads(outline(pieces))["id"] == request_id
