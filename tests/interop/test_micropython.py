"""The unchanged firmware does on MicroPython what it does on CPython."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from itertools import pairwise, zip_longest
from pathlib import Path
from types import FunctionType

import pytest

from hubemu.esp32.loader import Image
from hubemu_firmware.app import App
from hubemu_firmware.dispatcher import LEGACY_METHODS, MODERN_METHODS
from hubemu_firmware.matter_tool import SCHEMA
from hubemu_firmware.tools import TOOLS
from tests.interop import peers
from tests.interop.micropython.recorder import Recorder, parse
from tests.interop.micropython.scenario import Scenario

pytestmark = pytest.mark.interop

FIRMWARE = peers.ROOT / "firmware/hubemu_firmware"
REPLAY = Path(__file__).with_name("micropython") / "replay.py"
SEED = 1
# The run needs about 624 on a 64-bit host, with the compiled firmware and the replay board.
# Its peak is with all four Matter handles full.
HEAP_CAP_KIB = 688


def fresh_image():
    return Image({path.stem: path.read_bytes() for path in FIRMWARE.glob("*.py")}, FIRMWARE)


def record(image):
    recorder = Recorder(image)
    Scenario(recorder, SEED).run()
    return recorder


@pytest.fixture(scope="module")
def recording():
    return record(fresh_image())


def replay(recording, firmware=FIRMWARE, heap_kib=HEAP_CAP_KIB):
    return subprocess.run(
        [peers.require(peers.MICROPYTHON), "-X", f"heapsize={heap_kib}K", REPLAY],
        input="".join(line + "\n" for line in recording.inputs),
        env=os.environ | {"MICROPYPATH": str(firmware.parent)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=100,
    )


def comparable(value):
    """Tells 1, 1.0 and True apart. JSON text counts by its length and its value, in any order."""
    if isinstance(value, dict):
        return {name: comparable(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [comparable(each) for each in value]
    if isinstance(value, bytes | str) and value[:1] in (b"{", "{"):
        with suppress(ValueError):
            return type(value), len(value), comparable(json.loads(value))
    return repr(value)


def first_difference(recording, replayed):
    """None, or what CPython and MicroPython did where they first part."""
    printed = replayed.stdout.split("\n")[:-1]
    for ours, theirs in zip_longest(recording.outputs, printed, fillvalue="None"):
        with suppress(SyntaxError):  # A traceback is no literal.
            if ours == theirs or comparable(parse(ours)) == comparable(parse(theirs)):
                continue
        return ours, theirs
    return None


def test_the_same_replies_and_board_calls_within_the_heap_cap(recording):
    replayed = replay(recording)
    assert replayed.returncode == 0, replayed.stdout[-2000:]
    assert first_difference(recording, replayed) is None


def test_half_the_heap_is_too_little(recording):
    assert "MemoryError" in replay(recording, heap_kib=HEAP_CAP_KIB // 2).stdout[-2000:]


@pytest.mark.parametrize(
    ("module", "line", "where"),
    [
        ("schema", "sorted = list", "mcp_request"),  # Relies on the order of a dict.
        ("conversions", "round = int", "zigbee.write"),
        ("zigbee_paths", "_AT_ONCE_EVEN_IF_OFF = bytes(4)", "zigbee.invoke"),
        ("matter", "_TIMED_MS = 1", "matter.command"),
        ("entity_types", "_NAN = 0.0", "entity_state"),
    ],
)
def test_the_comparison_notices_changed_firmware(recording, tmp_path, module, line, where):
    changed = shutil.copytree(FIRMWARE, tmp_path / FIRMWARE.name)
    path = changed / f"{module}.py"
    path.write_bytes(f"{line}\n".encode() + path.read_bytes() + f"{line}\n".encode())
    _, theirs = first_difference(recording, replay(recording, changed))
    assert parse(theirs)[1] == where


def values_under(name, value):
    """Each value that has this name, at any depth, also inside JSON text."""
    if isinstance(value, str) and value.startswith("{"):
        with suppress(ValueError):
            value = json.loads(value)
    if isinstance(value, dict):
        if name in value:
            yield value[name]
        value = list(value.values())
    if isinstance(value, list):
        for each in value:
            yield from values_under(name, each)


def test_the_run_reaches_all_of_the_firmware(recording):
    calls = [entry[1:] for entry in map(parse, recording.inputs) if entry[0] == "firmware"]
    answers = [entry[2] for entry in map(parse, recording.outputs) if entry[0] == "firmware"]
    names = [name for name, _ in calls]
    assert set(names) == {"boot"} | {name for name in vars(App) if not name.startswith("_")}
    assert min(map(names.count, ("mcp_request", "zigbee_attributes", "matter_reports"))) > 500

    exchanges = [
        (arguments[1], json.loads(answer))
        for (name, arguments), answer in zip(calls, answers, strict=True)
        if name == "mcp_request"
    ]
    replies = [reply for _, reply in exchanges]
    served = [(json.loads(sent), reply["result"]) for sent, reply in exchanges if "result" in reply]
    assert {(sent["method"], "resultType" in result) for sent, result in served} == {
        *((method, True) for method in MODERN_METHODS),
        *((method, False) for method in LEGACY_METHODS),
    }
    tools_run = {sent["params"]["name"] for sent, result in served if "structuredContent" in result}
    assert tools_run == {tool.name for tool in TOOLS}
    operations = values_under("operation", [s for s, r in served if "structuredContent" in r])
    assert set(operations) == set(SCHEMA["properties"]["operation"]["enum"])
    states = {"pending", "active", "done", "failed", "cancelled"}
    assert set(values_under("state", replies)) == states
    assert set(values_under("code", replies)) == {-32700, -32600, -32601, -32602, -32022, -32002}
    assert {each for each in values_under("error", replies) if isinstance(each, str)} == {
        *("invalid_argument", "unknown_device", "unsupported", "wrong_home", "wrong_epoch"),
        *("effect_expired", "effect_replayed", "inventory_changed", "busy"),
        *("stale_handle", "forbidden_path"),
    }
    assert set(values_under("freshness", replies)) == {"known", "stale", "unknown"}
    assert set(values_under("outcome", replies)) >= {"queued", "acknowledged", "unproven"}
    for sign_of_paging in ("nextCursor", "nextOffset", "more", "partOffset", "dropped"):
        assert any(values_under(sign_of_paging, replies))

    stamps = [
        (body["epoch"], body["nowMonotonicMs"])
        for body in values_under("structuredContent", replies)
    ]
    steps = list(pairwise(stamps))
    assert any(a == b and later < earlier for (a, earlier), (b, later) in steps), "no wrap"
    assert any(a != b and later == earlier + 10_000 for (a, earlier), (b, later) in steps), (
        "no rollover"
    )


def contents(value, seen):
    """A deep copy of all that can change in a value, as nested lists."""
    if isinstance(value, dict):
        parts = [item for item in value.items() if item[0] != "__builtins__"]
    elif isinstance(value, list | tuple | set):
        parts = value
    elif isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        parts = [vars(value), value.__defaults__, value.__kwdefaults__, cells]
    elif str(getattr(value, "__module__", "")).startswith("firmware."):
        parts = vars(value).items()
    else:
        return repr(value)
    if id(value) in seen:
        return "seen"
    seen[id(value)] = value
    return [contents(part, seen) for part in parts]


def test_a_run_changes_nothing_at_module_level():
    image = fresh_image()

    def module_state():
        return {name: contents(vars(module), {}) for name, module in image.modules.loaded.items()}

    before = module_state()
    record(image)
    assert module_state() == before
    image.modules.get("tools").TOOLS[0].schema["required"].append("offset")
    assert module_state() != before
