"""Each kind of file, past each limit: one line names the cause, in little time and memory."""

import struct
from hashlib import sha256

import pytest

from hubemu import snapshot_file
from hubemu.firmware_image.sources import STOCK_FOLDER
from tests.emulator.served_radio.support import PROGRAM, gbl_of, tag
from tests.interop.capped import MIB, start_capped
from tests.tools.support import finish

pytestmark = pytest.mark.interop

ENDLESS = None  # Stands for a file of 8 GiB, which takes no room on the disk.
RUN = "run --temp --port 0 --exit-with-stdin"
RUN_STORED = "run --port 0 --exit-with-stdin"
GATEWAY = "gateway check --auth auth.yaml"
NO_PORT = "./no-such-port"
DEEP = "[" * 100_000
DEEP_YAML = "- " * 100_000
AUTH = "api_keys: [{key: '${KEY}', name: me, permissions: [admin]}]\n"
WASHER = "{name: W, matter_type: Laundry Washer, "
BESIDE = {
    "auth.yaml": AUTH,
    "firmware/board.py": (STOCK_FOLDER / "board.py").read_text(),
    "firmware/app.py": "",
}


def times(text, count):
    return ", ".join([text] * count)


def numbered(text, count):
    return ", ".join(text.replace("#", str(number)) for number in range(count))


def laughs(first="x", form="[%s]"):
    """Nine times as much at each of 30 levels."""
    levels = (f"&a{n + 1} " + form % times(f"*a{n}", 9) for n in range(30))
    return f"[&a0 {first}, {', '.join(levels)}]"


def square(first, count=20_000):
    """A long list, and as many uses of it."""
    return f"[&long [{times(first, count)}], {times('*long', count)}]"


def sealed(cbor):
    rest = b"\x67content" + cbor
    start = snapshot_file.encode({}).partition(b"\x58\x20")[0]
    return start + b"\x58\x20" + sha256(rest).digest() + rest


def cbor_laughs():
    """A key that is made of shared references, 2^60 of them."""
    levels = [b"\xd8\x1c\x81\x00"]
    levels += [b"\xd8\x1c\x82" + (b"\xd8\x1d\x18" + bytes([n])) * 2 for n in range(60)]
    return b"\xa1\x98\x3d" + b"".join(levels) + b"\x00"


def cbor_fraction():
    """Of two numbers with millions of digits, which takes minutes to reduce."""
    digits = (sha256(bytes([n])).digest() * (MIB // 16) for n in range(2))
    return b"\xd8\x1e\x82" + b"".join(struct.pack(">BBI", 0xC2, 0x5A, 2 * MIB) + d for d in digits)


# The command, the file, what makes its content, and what the refusal says.
# fmt: off
CASES = {
    "home size": (f"{RUN} f", "f", ENDLESS, "larger than 4 MiB"),
    "home depth": (f"{RUN} f", "f", lambda: DEEP_YAML, "more than 16 deep"),
    "home devices": (f"{RUN} f", "f",
        lambda: f"devices: [{numbered('{name: D#, kind: plug}', 2001)}]", "at most 2000"),
    "home thread": (f"{RUN} f", "f",
        lambda: f"devices: [{numbered('{name: D#, kind: plug, via: thread}', 501)}]", "500"),
    "home name": (f"{RUN} f", "f",
        lambda: f"devices: [{{kind: plug, name: {'é' * MIB}}}]", "120"),
    "home number": (f"{RUN} f", "f",
        lambda: "devices: [{name: A, kind: light, state: {light: {brightness: " + "9" * MIB
        + "}}}]", "brightness"),
    "home laughs": (f"{RUN} f", "f", lambda: f"devices: {laughs('{name: A}')}", "aliases"),
    "home merges": (f"{RUN} f", "f",
        lambda: f"devices: {laughs('{name: A}', '{<<: [%s]}')}", "aliases"),
    "home merges, squared": (f"{RUN} f", "f",
        lambda: f"devices: [&e {{}}, &m [{times('*e', 20_000)}], {times('{<<: *m}', 20_000)}]",
        "aliases"),
    "home values, squared": (f"{RUN} f", "f",
        lambda: f"devices: [{WASHER}clusters: [Temperature Control], features: [TemperatureLevel],"
        f" attributes: {{TemperatureControl: {{SupportedTemperatureLevels: {square('a')}}}}}}}]",
        "aliases"),
    "home clusters, squared": (f"{RUN} f", "f",
        lambda: f"devices: [&w {WASHER}clusters: [{times('OnOff', 50_000)}]}},"
        f" {numbered('{<<: *w, name: W#}', 1999)}]", "aliases"),
    "home clusters": (f"{RUN} f", "f",
        lambda: f"devices: [{WASHER}features: {{OnOff: [Lighting]}},"
        f" elements: [{times('CountdownTime', 20_000)}, OffOnly]}}]", "at most 1000"),
    "home clone, laughs": (f"{RUN} f", "f",
        lambda: f"devices: [{{name: A, clone: {{protocol: matter, x: {laughs()}}}}}]", "aliases"),
    "radio's home": ("cpc serve --exit-with-stdin f", "f", ENDLESS, "larger than 4 MiB"),
    "embedded home": ("mcp --embedded f", "f", ENDLESS, "larger than 4 MiB"),

    "scenario size": ("scenario --check f", "f", ENDLESS, "larger than 4 MiB"),
    "scenario depth": ("scenario --check f", "f", lambda: DEEP_YAML, "more than 16 deep"),
    "scenario steps": ("scenario --check f", "f",
        lambda: f"version: 1\nsteps: [{times('settle', 10_001)}]", "10"),
    "scenario laughs": ("scenario --check f", "f",
        lambda: f"version: 1\nsteps: [{{call: alyt.read, arguments: {{x: {laughs()}}}}}]",
        "aliases"),
    "scenario results, squared": ("scenario --check f", "f",
        lambda: f"version: 1\nsteps: [&s {{call: alyt.memory, result: {{x: [{times('1', 900)}]}}}},"
        f" {times('*s', 9999)}]", "aliases"),
    "scenario text, squared": ("scenario --check f", "f",
        lambda: f"version: 1\nsteps: [&s {{agent: {'a ' * MIB}}}, {times('*s', 9000)}]",
        "aliases"),

    "snapshot size": (f"{RUN} --snapshot f", "f", ENDLESS, "snapshot"),
    "snapshot, sealed size": (f"{RUN} --snapshot f", "f",
        lambda: sealed(bytes(64 * MIB)), "at most 64 MiB"),
    "snapshot depth": (f"{RUN} --snapshot f", "f", lambda: sealed(b"\x81" * MIB), "snapshot"),
    "snapshot length": (f"{RUN} --snapshot f", "f",
        lambda: sealed(b"\x9b" + (2**40).to_bytes(8)), "snapshot"),
    "snapshot laughs": (f"{RUN} --snapshot f", "f", lambda: sealed(cbor_laughs()), "snapshot"),
    "snapshot fraction": (f"{RUN} --snapshot f", "f", lambda: sealed(cbor_fraction()), "snapshot"),

    "state world": (RUN_STORED, "state/world.cbor", ENDLESS, "world.cbor"),
    "state world, laughs": (RUN_STORED, "state/world.cbor", cbor_laughs, "world.cbor"),
    "state identity": (RUN_STORED, "state/identity.json", ENDLESS, "identity.json"),
    "state identity, depth": (RUN_STORED, "state/identity.json", lambda: DEEP, "identity.json"),
    "state address": ("env", "state/address.json", ENDLESS, "address.json"),
    "state radio": ("cpc serve --exit-with-stdin --state state", "state/world.radio.cbor", ENDLESS,
        "world.radio.cbor"),

    "image size": ("image-info f", "f", ENDLESS, "no app image"),
    "image to boot": (f"{RUN} --firmware f", "f", ENDLESS, "no app image"),
    "firmware source": ("build firmware", "firmware/app.py", ENDLESS, "16 MiB"),
    "firmware depth": ("build firmware", "firmware/app.py", lambda: "x = " + "-" * MIB + "1",
        "app.py"),
    "flash dump": ("nvs list --file f", "f", ENDLESS, "dump"),
    "signing key": ("trust list", "keys/signing-key", ENDLESS, "signing-key"),
    "binding key": (f"cpc bind -y --key-file f {NO_PORT}", "f", ENDLESS, "no binding key"),
    "attestation root": (f"{RUN} --matter-root f", "f", ENDLESS, "large"),

    "gbl size": (f"cpc flash -y {NO_PORT} f", "f",
        lambda: gbl_of(tag(PROGRAM, bytes(4 * MIB))), "more than 4 MiB"),
    "gbl tags": (f"cpc flash -y {NO_PORT} f", "f",
        lambda: gbl_of(tag(PROGRAM, bytes(4)) * 4096), "more than 4096 tags"),
    "gbl, endless": (f"cpc flash -y {NO_PORT} f", "f", ENDLESS, "header"),

    "diagnostics size": ("clone f", "f", ENDLESS, "larger than 64 MiB"),
    "diagnostics depth": ("clone f", "f", lambda: DEEP, "more than 32 deep"),
    "diagnostics number": ("clone f", "f", lambda: "9" * MIB, "digits"),

    "ledger size": ("catalogue update f.json", "f.json", ENDLESS, "larger than 256 MiB"),
    "ledger depth": ("catalogue update f.json", "f.json", lambda: DEEP, "too deeply"),
    "ledger rows": ("catalogue update f.json", "f.json",
        lambda: '{"model": [' + times('{"vid": 1, "pid": 1}', 3_000_000) + "]}",
        "more than 500,000 rows"),
    "survey size": ("catalogue update f.yaml", "f.yaml", lambda: "#" * 5 * MIB, "than 4 MiB"),
    "survey, squared": ("catalogue update f.yaml", "f.yaml",
        lambda: "[&p {vendorId: 1, productId: 1, certifiedSoftwareVersions:"
        f" [{times('1', 20_000)}]}}, {times('*p', 20_000)}]", "aliases"),
    "stored ledger": ("catalogue search a", "keys/catalogue/ledger.json", ENDLESS, "256 MiB"),

    "auth size": (GATEWAY, "auth.yaml", ENDLESS, "larger than 4 MiB"),
    "auth laughs": (GATEWAY, "auth.yaml", lambda: f"{AUTH}roles: {{a: {laughs()}}}", "aliases"),
    "settings size": (GATEWAY, "settings.yaml", ENDLESS, "larger than 4 MiB"),
    "settings text, squared": (GATEWAY, "settings.yaml",
        lambda: f"timezone: UTC\nallowed_hosts: [&h {'H' * MIB}, {times('*h', 20_000)}]",
        "aliases"),
    "rule size": (GATEWAY, "rules/r.yaml", ENDLESS, "larger than 4 MiB"),
    "rule depth": (GATEWAY, "rules/r.json", lambda: DEEP, "depth"),
    "rule steps": (GATEWAY, "rules/r.yaml",
        lambda: f"name: R\nsteps: [{times('{signal: S}', 51)}]", "50"),
    "voice access": ("gateway voice --auth auth.yaml", "gateway-data/voice.json", ENDLESS,
        "voice.json"),
}
# fmt: on


@pytest.mark.parametrize("case", CASES)
def test_it_is_refused(case, tmp_path):
    command, name, make, cause = CASES[case]
    for each, content in (BESIDE | {name: make() if make else b""}).items():
        (tmp_path / each).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / each).write_bytes(content.encode() if isinstance(content, str) else content)
    if make is ENDLESS:
        with open(tmp_path / name, "wb") as file:
            file.truncate(8 << 30)
    with start_capped(tmp_path, *command.split(), KEY="k" * 32) as process:
        outcome = finish(process)
    (tmp_path / name).unlink(missing_ok=True)
    assert outcome.status > 0, "the system ended it, or it took the file"
    assert cause in outcome.complaint() and len(outcome.err) < 1000


def test_the_caps_hold(tmp_path):
    (tmp_path / "greedy.py").write_text("hoard = bytearray(2**30)")
    with start_capped(tmp_path, *RUN.split(), "--plugin", "greedy.py") as process:
        assert "MemoryError" in finish(process).complaint()
