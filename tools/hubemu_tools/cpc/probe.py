"""What `hubctl cpc probe` learns about a radio, and how it puts that."""

import asyncio
from typing import Any

from hubemu import radio_trouble
from hubemu.errors import HubError
from hubemu.gecko.menu import version_text
from hubemu.real_radio.search import NOT_CPC, Found, has_baud_rate
from hubemu_cpc import Cause, SecondaryInfo
from hubemu_cpc.aio import CpcLinkError, SerialLink

from . import endpoints
from .radio_link import explained, offered_by, watched_link
from .symptoms import LineWatch

SETTLE_SECONDS = 0.2  # A radio's stacks may open their endpoints some time after it boots.
MOST_LOOKS = 10

_BINDINGS = {
    Cause.NOT_BOUND: "not bound",
    Cause.NO_KEY: "bound to another host",
    Cause.WRONG_KEY: "bound with another key",
}


def examine(port: str, found: Found, may_restart: bool) -> dict[str, Any]:
    """`problem` is what keeps a CPC host from using the radio."""
    report: dict[str, Any] = {"serial": port, "kind": found.kind, "baud": found.baud}
    report |= found.details | {"problem": None, "warnings": list(found.warnings)}
    # A retail Zigbee dongle answers nothing but a reset.
    report["restarted"] = found.kind == "ezsp" or (found.kind == "cpc" and may_restart)
    if found.kind != "cpc":
        return report | {"advice": NOT_CPC[found.kind](port)}
    report |= {"rtscts": found.rtscts} | dict.fromkeys(("binding", "bootloader", "endpoints"))
    if may_restart:
        watch = LineWatch()
        try:
            with explained(port, watch):
                asyncio.run(_start_link(watched_link(port, found, watch), report))
        except HubError as error:
            report["problem"] = str(error)
        report["warnings"] += watch.findings()
    return report


async def _start_link(link: SerialLink, report: dict[str, Any]) -> None:
    try:
        info = await link.open()
        report |= _from_info(info, "bound to this host")
        offered = await offered_by(link)
        for _ in range(MOST_LOOKS):
            await asyncio.sleep(SETTLE_SECONDS)
            earlier, offered = offered, await offered_by(link)
            if offered and offered == earlier:
                break
        report["endpoints"] = [{"id": each, "name": endpoints.name_of(each)} for each in offered]
        if info.reset_cause not in radio_trouble.ORDINARY_RESETS:
            report["warnings"].append(radio_trouble.restarted(info.reset_cause))
    except CpcLinkError as error:
        if error.down.info is not None:
            report |= _from_info(error.down.info, _BINDINGS.get(error.down.cause))
        raise
    finally:
        await link.close()


def _from_info(info: SecondaryInfo, binding: str | None) -> dict[str, Any]:
    version = info.bootloader_version
    gecko = None if version is None else version_text(version)
    return {"binding": binding if info.security else None, "bootloader": gecko}


def in_words(report: dict[str, Any]) -> list[str]:
    port = report["serial"]
    if has_baud_rate(port):
        port += f" at {report['baud']} baud"
        if "rtscts" in report:
            port += ", RTS/CTS" if report["rtscts"] else ", no flow control"
    rows: dict[str, Any]
    if report["kind"] == "cpc":
        offered = report["endpoints"]
        security = ", ".join(filter(None, ("encrypts", report["binding"])))
        rows = {
            "port": port,
            "speaks": f"CPC {report['cpc_version']}, protocol {report['protocol']}",
            "application": report["app_version"],
            "bootloader": report["bootloader"] and f"Gecko {report['bootloader']}",
            "messages": f"up to {report['largest_message']} bytes",
            "security": security if report["security"] else "none",
            "endpoints": None
            if offered is None
            else endpoints.listed(tuple(each["id"] for each in offered)),
        }
    elif report["kind"] == "ezsp":
        speaks = f"EZSP {report.get('ezsp_version', '(version unknown)')} over ASH"
        rows = {"port": port, "speaks": speaks, "stack": report.get("stack_version")}
    else:
        speaks = "Spinel over HDLC-lite" if report["kind"] == "spinel" else "a bootloader's menu"
        rows = {"port": port, "speaks": speaks, "version": report["version"]}
    rows["restarted"] = "yes, by this probe" if report["restarted"] else None
    lines = [f"{name:<12} {value}" for name, value in rows.items() if value is not None]
    return [*lines, *filter(None, [report.get("advice")]), *report["warnings"]]
