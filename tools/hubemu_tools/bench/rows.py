"""The table of what is measured, beside which peer, and how much better we aim to be."""

from collections.abc import Callable
from typing import NamedTuple

from . import (
    catalogue_samplers,
    cpc_samplers,
    dashboard_samplers,
    day,
    firmware_samplers,
    matter_samplers,
    plugin_samplers,
    samplers,
    scale_samplers,
)
from .rig import Rig

Side = Callable[[Rig], samplers.Sampler]


class Unit(NamedTuple):
    label: str
    scale: float
    more_is_better: bool = False


class Peer(NamedTuple):
    name: str
    side: Side
    target: float | None


class Row(NamedTuple):
    name: str
    work: str
    unit: Unit
    ours: Side
    peers: tuple[Peer, ...] = ()
    limit: float | None = None  # A target for our figure itself, in the row's unit.


_MILLISECONDS = Unit("ms", 1e3)
_MICROSECONDS = Unit("µs", 1e6)
_CPU_MICROSECONDS = Unit("µs CPU", 1e6)
_CPU_MILLISECONDS = Unit("ms CPU", 1e3)
_CALL_RATE = Unit("calls/s", 1, more_is_better=True)
_WITHIN_A_FIFTH = 1 / 1.2

ROWS = (
    Row(
        "fresh-hub",
        "Fresh demo hub inside a test process",
        _MILLISECONDS,
        samplers.fresh_hub,
        (Peer("Python MCP server, start", samplers.python_start, 40),),
    ),
    Row(
        "first-hub",
        "First hub of a process, with imports and template",
        _MILLISECONDS,
        samplers.first_hub,
    ),
    Row(
        "start",
        "hubctl run, process start to first encrypted reply",
        _MILLISECONDS,
        samplers.hub_start,
        (Peer("Python MCP server, start", samplers.python_start, 2),),
    ),
    Row(
        "plugin",
        "A pytest run that uses no hub, with our plugin",
        _CPU_MILLISECONDS,
        plugin_samplers.with_plugin,
        (Peer("Without it, plus 20 ms", plugin_samplers.without_plugin_plus_allowance, 1),),
    ),
    Row("build", "hubctl build, after an edit", _MILLISECONDS, firmware_samplers.build),
    Row("flash", "hubctl flash of an image, over serial", _MILLISECONDS, firmware_samplers.flash),
    Row(
        "edit-to-reply",
        "Saved edit, through hubctl flash, to first reply",
        _MILLISECONDS,
        firmware_samplers.edit_to_reply,
    ),
    Row(
        "lan-read",
        "alyt.read over the encrypted LAN API",
        _CPU_MICROSECONDS,
        samplers.lan_cpu,
        (
            Peer("Python MCP server, one call", samplers.python_cpu, 10),
            Peer("TypeScript MCP server, one call", samplers.typescript_cpu, 1),
        ),
    ),
    Row(
        "adapter-read",
        "alyt.read through hubctl mcp",
        _CALL_RATE,
        samplers.adapter_rate,
        (Peer("Vendor's adapter, same hub", samplers.vendor_adapter_rate, 2),),
    ),
    Row(
        "embedded-read",
        "alyt.read through hubctl mcp --embedded",
        _CPU_MICROSECONDS,
        samplers.embedded_cpu,
        (Peer("TypeScript MCP server, one call", samplers.typescript_cpu, 2),),
    ),
    Row(
        "dashboard",
        "alyt.read over the LAN API, with a dashboard open on 250 devices",
        _CALL_RATE,
        dashboard_samplers.watched_rate,
        # A call may take a fifth longer.
        (Peer("The same hub, with no page open", dashboard_samplers.unwatched_rate, 0.84),),
    ),
    Row(
        "action",
        "Action to device to report",
        _CPU_MICROSECONDS,
        samplers.action_cpu,
        (Peer("Python MCP server, one call", samplers.python_cpu, 2),),
    ),
    Row(
        "matter-read",
        "Matter attribute read, both ends",
        _CPU_MICROSECONDS,
        matter_samplers.our_read,
        (
            Peer("matter.js controller and plug", matter_samplers.matter_js_read, 5),
            Peer("CHIP controller, matter.js plug", matter_samplers.chip_read, 5),
            Peer("Ours, two processes over UDP", matter_samplers.our_udp_read, None),
        ),
    ),
    Row(
        "matter-commission",
        "Matter commissioning, both ends",
        _CPU_MILLISECONDS,
        matter_samplers.our_commissioning,
        (
            Peer("matter.js controller and plug", matter_samplers.matter_js_commissioning, 5),
            Peer("CHIP controller, matter.js plug", matter_samplers.chip_commissioning, 5),
        ),
    ),
    Row(
        "tlv-decode",
        "TLV decode of a 1 KB report",
        _CPU_MICROSECONDS,
        matter_samplers.our_decoding,
        (Peer("chip.tlv", matter_samplers.chip_decoding, 5),),
    ),
    Row(
        "cpc-echo",
        "CPC echo of 256 bytes, CPU of both ends",
        _MICROSECONDS,
        cpc_samplers.plain,
        (Peer("A 921,600-baud line", cpc_samplers.plain_line, 20),),
    ),
    Row(
        "cpc-echo-encrypted",
        "CPC echo of 256 bytes, encrypted, CPU of both ends",
        _MICROSECONDS,
        cpc_samplers.encrypted,
        (Peer("A 921,600-baud line", cpc_samplers.encrypted_line, 20),),
    ),
    Row(
        "day",
        "A day in the demo home: 2,000 reports, 200 actions, keep-alives on",
        _MILLISECONDS,
        day.emulated,
        (Peer("Real time", day.real, 20_000),),
    ),
    Row(
        "many-hubs",
        "1,000 demo hubs in one process, memory of each",
        Unit("MiB", 2**-20),
        scale_samplers.hub_memory,
        (
            Peer(
                "ESPHome's host build, quoted and not measured", scale_samplers.esphome_memory, None
            ),
        ),
        limit=1.5,
    ),
    Row(
        "frozen-hubs",
        "1,000 frozen demo hubs, left alone",
        Unit("µs CPU/s", 1e6),
        scale_samplers.frozen_cpu,
        limit=0,
    ),
    Row(
        "large-read",
        "alyt.read over the encrypted LAN API, with 250 devices",
        _CPU_MICROSECONDS,
        scale_samplers.large_home_read,
        (Peer("The demo hub", samplers.lan_cpu, _WITHIN_A_FIFTH),),
    ),
    Row(
        "large-boot",
        "First boot with 250 devices, for each device",
        _CPU_MILLISECONDS,
        scale_samplers.large_home_boot,
        (Peer("The demo hub", scale_samplers.demo_boot, _WITHIN_A_FIFTH),),
    ),
    Row(
        "catalogue-search",
        "A search of the catalogue",
        _CPU_MICROSECONDS,
        catalogue_samplers.search,
        (Peer("Scan of the Zigbee source JSON", catalogue_samplers.scan, 10),),
    ),
)
