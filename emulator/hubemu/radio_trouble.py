"""What can go wrong with a radio on a serial port: one line each, with its likely cause."""

import errno
import re

ORDINARY_RESETS = (112, 114)

_RESET_CAUSES = {
    112: ("power-on", "If nobody plugged it in just now, suspect its power supply or USB hub."),
    113: ("reset pin", "Its button was pressed, or a program moved the port's RTS or DTR."),
    114: ("software", "Another host asked for that, or its image did."),
    115: ("fault", "That is a bug in its image."),
    116: ("crash", "That is a bug in its image."),
    117: ("assert", "That is a bug in its image, or it ran out of memory."),
    120: ("watchdog", "Its image hung, as it may under heavy load."),
}
_POWER_CYCLE = "Unplug it and plug it in again."
# By the library's `Cause`.
_LINK_CAUSES = {
    "no_answer": f"It is at another baud rate, in its bootloader, or hung. {_POWER_CYCLE}",
    "no_announcement": "Its reset announcement was lost in noise, or it stopped in its bootloader."
    " Try again; `hubctl cpc probe` tells which.",
    "bad_answer": "The line is noisy, or another program is using the port.",
    "protocol_mismatch": "Its image is too old or too new: flash one with CPC 4.3 to 4.8.",
    "silent": f"Endpoint 0 went silent, which a hung image does. If it stays so: {_POWER_CYCLE}",
    "rejected": "It restarted without announcing it, or another program is using the port.",
    "not_bound": "It encrypts its link and has no key yet. `hubctl cpc bind` gives it one.",
    "no_key": "It is bound to another host. Give that host's key to `hubctl cpc bind --key-file`.",
    "wrong_key": "It was bound again since, or this is another board."
    " Give its key to `hubctl cpc bind --key-file`.",
    "not_encrypted": "Its image was built without security.",
    "session_failed": "Its image refused the session. Try again, and then another image.",
    "port_lost": "It was unplugged or lost power, or another program is reading the port.",
}
_OPEN_CAUSES = {
    errno.ENOENT: "there is no such port. Is the board plugged in?"
    " `python -m serial.tools.list_ports` lists the ports.",
    errno.EACCES: "permission denied. On Linux, join the group that owns it (often `dialout`)"
    " and log in again; on Windows, close the program that has it open.",
    errno.EAGAIN: "another program is using it. Stop that one first.",
    errno.EBUSY: "another program is using it. Stop that one first.",
    errno.ENOTTY: "it is not a serial port.",
    errno.EISDIR: "it is a folder, not a serial port.",
    errno.ECONNREFUSED: "nothing listens there.",
}


def cannot_open(port: str, error: BaseException) -> str:
    """pyserial wraps the system's error, at times twice."""
    inner: BaseException | None = error
    while inner is not None:
        number = inner.args[0] if inner.args else None
        if isinstance(number, int) and number in _OPEN_CAUSES:
            return f"Cannot open {port}: {_OPEN_CAUSES[number]}"
        inner = inner.__cause__ or inner.__context__
    return f"Cannot open {port}: {str(error).removesuffix('.')}."


def silent(port: str) -> str:
    return (
        f"Nothing answers on {port}. It is the wrong port or baud rate, or the radio or its"
        f" endpoint 0 has hung, which only a power cycle clears. {_POWER_CYCLE}"
    )


def noise(port: str) -> str:
    return (
        f"Only noise comes from {port}. The baud rate is wrong (give the image's with --baud),"
        " another program reads the port, or the image speaks neither CPC nor EZSP nor Spinel."
    )


def second_reader(port: str, program: str | None = None) -> str:
    return (
        f"{program or 'Another program'} is also using {port}, and two readers steal each other's"
        " bytes. Stop it first; ModemManager, ZHA and Zigbee2MQTT are the usual ones."
    )


def unplugged(port: str) -> str:
    return f"Lost {port}. {_LINK_CAUSES['port_lost']}"


def in_bootloader(port: str) -> str:
    return (
        f"The radio on {port} waits in its bootloader. If a power cycle leaves it there, it has no"
        " application, as after an interrupted upload: `hubctl cpc flash` gives it one."
    )


def plain_ezsp(port: str) -> str:
    return (
        f"The radio on {port} speaks plain EZSP and no CPC, as retail Zigbee dongles do. Zigbee"
        " software can use the port as it is; hubemu needs an image with CPC."
    )


def plain_spinel(port: str) -> str:
    return (
        f"The radio on {port} speaks plain Spinel and no CPC, as retail Thread dongles do. A border"
        " router can use the port as it is; hubemu needs an image with CPC."
    )


def link_down(port: str, reason: str, cause: str | None = None) -> str:
    """Takes the reason and the cause of a `LinkDown`."""
    if cause == "reset" and (number := re.search(r"\d+", reason)):
        return restarted(int(number[0]))
    if cause == "port_lost":
        return unplugged(port)
    return f"No link to the radio on {port}: {reason}. {_LINK_CAUSES.get(cause or '', '')}".rstrip()


def restarted(cause: int) -> str:
    name, advice = _RESET_CAUSES.get(cause, (f"cause {cause}", "It does not say why."))
    return f"The radio restarted ({name}). {advice}"


def flow_control_blocked(port: str) -> str:
    return (
        f"The radio on {port} answers only without flow control, so RTS and CTS are probably not"
        " wired. Bytes may be lost under load."
    )


def stray_bytes() -> str:
    return (
        "Bytes that are no frame came from the radio. A few around a restart do no harm; more"
        " mean a bad cable, log output on the same UART, or another program that reads the port."
    )


def bad_checksums() -> str:
    return (
        "Frames were damaged on the line and sent again. Suspect the cable, missing flow control"
        " or a baud rate that is too high."
    )


def lost_acks() -> str:
    return (
        "Frames were sent again because no acknowledgement came in time. The line loses bytes,"
        " or the radio or this computer is busy."
    )


def out_of_memory() -> str:
    return (
        "The radio turned frames away for lack of memory, and they were sent again. A client sends"
        " faster than the radio can work, or its image has too few buffers."
    )


def transmit_result(is_missing: bool) -> str:
    return (
        f"The radio gave {'no' if is_missing else 'a malformed'} result for a transmission, which"
        " makes a Thread host give up. Its image hung, or is not of the host's version."
    )


def different_channels(zigbee: int, thread: int) -> str:
    return (
        f"Zigbee is on channel {zigbee} and Thread on channel {thread}. One radio hears one"
        " channel at a time, so both lose frames: put them on the same one."
    )
