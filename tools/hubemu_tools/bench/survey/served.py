"""The features of `hubctl run`, through its LAN API, the adapter, its control API and commands."""

import asyncio
import subprocess
from functools import partial
from typing import Any

from hubemu.mcp_client import McpClient, Result

from ...lan_client import LanClient
from ..errors import BenchFailed, MissingPeer
from ..rig import hubctl
from .homes import LAMP
from .stage import Feature, Features, Stage
from .tools import tool_features

_PATIENCE_SECONDS = 60


def lan(stage: Stage) -> Features:
    connect = partial(LanClient, *stage.address, stage.rig.key)

    def hang_up(client: LanClient) -> bool:
        with client:
            return "alyt_mcp" in client.services

    yield Feature("Connect", connect, hang_up)
    with connect() as client:
        yield from tool_features(stage, McpClient(client.exchange).call, stage.has_level)


def entities(stage: Stage) -> Features:
    try:
        from aioesphomeapi.client import APIClient
        from aioesphomeapi.model import EntityState, EventInfo
    except ImportError:
        raise MissingPeer("It needs: pip install aioesphomeapi") from None

    async def list_and_subscribe() -> int:
        client = APIClient(*stage.address, None, noise_psk=stage.rig.key)
        await client.connect(login=True)
        listed, _ = await client.list_entities_services()
        states: asyncio.Queue[EntityState] = asyncio.Queue()
        awaited = {(e.device_id, e.key) for e in listed if not isinstance(e, EventInfo)}
        client.subscribe_states(states.put_nowait)
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while awaited:
                state = await states.get()
                awaited.discard((state.device_id, state.key))
        await client.disconnect(force=True)
        return len(listed)

    with asyncio.Runner() as runner:
        yield Feature(
            "Connect, list and subscribe",
            lambda: runner.run(list_and_subscribe()),
            lambda count: count >= stage.size,
        )


def stdio(stage: Stage) -> Features:
    host, port = stage.address
    with stage.serving(hubctl("mcp", "--host", host, "--port", str(port))) as adapter:
        client = McpClient(adapter.exchange)

        def call(tool: str, arguments: dict[str, Any]) -> Result:
            return client.call(tool.replace(".", "_"), arguments)

        yield from tool_features(stage, call, stage.has_level)


def control_api(stage: Stage) -> Features:
    control = stage.control

    def is_whole(result: Result) -> bool:
        return len(result["devices"]) >= stage.size

    def change() -> Result:
        values = {"brightness": stage.new_level()}
        return control("world/set", device=LAMP, capability="light", values=values)

    def remove(guest: Result) -> bool:
        return bool(control("world/remove", device=guest["id"])["name"] == "Guest")

    def save() -> int:
        written = (stage.state / "world.cbor").stat().st_mtime_ns
        control("hub/save")
        return (stage.state / "world.cbor").stat().st_mtime_ns - written

    yield Feature("`world/devices`", partial(control, "world/devices"), is_whole)
    yield Feature("`world/compare`", partial(control, "world/compare"), is_whole)
    yield Feature("`world/set`", change, stage.has_level)
    guest = {"name": "Guest", "kind": "light"}
    yield Feature("`world/add`", partial(control, "world/add", entry=guest), remove)
    yield Feature(
        "`fault/start`",
        partial(control, "fault/start", name="offline", device=LAMP),
        lambda fault: control("fault/end", id=fault["id"])["faults"],
    )
    trace = partial(control, "trace/entries", last=100, decode=True)
    yield Feature("`trace/entries`, last 100", trace, lambda result: result["entries"])
    yield Feature("`hub/save`", save, lambda later: later >= 0)
    yield Feature("`snapshot/save`", partial(control, "snapshot/save"), lambda r: r["snapshot"])
    restore = partial(control, "snapshot/restore", **control("snapshot/save"))
    yield Feature("`snapshot/restore`", restore, stage.has_level)


def dashboard(stage: Stage) -> Features:
    """What its page asks of the hub. The browser's own work is left out."""
    changes = partial(stage.control, "hub/changes")

    def first_view() -> Result:
        stage.control("hub/info")
        stage.control("fault/kinds")
        return changes()

    yield Feature("First view", first_view, lambda view: len(view["devices"]) >= stage.size)
    poll = partial(changes, since=changes()["cursor"])
    yield Feature("Idle poll", poll, lambda news: not news["complete"])


def commands(stage: Stage) -> Features:
    def run(*words: str) -> str:
        command = hubctl("--state", str(stage.state), *words).command
        environment = stage.rig.environment
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        if ended.returncode:
            raise BenchFailed(f"hubctl {words[0]} failed: {ended.stderr.strip()}")
        return ended.stdout

    def is_whole(table: str) -> bool:
        return table.count(" known") >= stage.size

    def set_level(*words: str) -> str:
        return run(*words, LAMP, f"light.brightness={stage.new_level()}")

    _ = stage.address
    yield Feature("`hubctl devices`", partial(run, "devices"), is_whole)
    yield Feature("`hubctl world`", partial(run, "world"), is_whole)
    yield Feature("`hubctl act`", partial(set_level, "act"), stage.has_level)
    yield Feature("`hubctl world set`", partial(set_level, "world", "set"), stage.has_level)
    file = str(stage.folder / "home.snapshot")
    save = partial(run, "snapshot", "save", file)
    yield Feature("`hubctl snapshot save`", save, lambda line: line.startswith("Saved"))
    yield Feature("`hubctl trace`", partial(run, "trace"), lambda lines: LAMP in lines)
