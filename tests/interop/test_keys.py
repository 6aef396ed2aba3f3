"""No key is in any output, file, answer or command line but those that the docs name."""

import base64
import json
import os
from fnmatch import fnmatch

import pytest

from tests.interop.keys.day import live
from tests.interop.keys.search import found_in
from tests.interop.keys.witness import Witness

pytestmark = pytest.mark.interop

ENV = "the output of env --json"
WORLDS = ["state/world.cbor", "day.snapshot"]
# Each key must be found in each of these, which shows that the search had the right one.
PLACES = {
    "LAN key": [ENV, "state/identity.json", "state/rotation.json"],
    "control token": [ENV, "state/control.json"],
    "dashboard secret": ["the answer of /dashboard/sign-in", "state/dashboard.json"],
    "cloud secret": ["state/cloud.json"],
    "cloud token": [ENV, "the output of cloud token *"],
    "gateway key": ["config/keys.env"],
    "voice token": ["config/gateway-data/voice.json"],
    "signing key": ["keys/signing-key"],
    "binding key": ["keys/binding-keys/*", "radio/world.radio.cbor"],
    "Zigbee key": WORLDS,
    "Zigbee key of the board": ["radio/world.radio.cbor"],
    "Matter key of a device": WORLDS,
    "Matter key of the hub": [*WORLDS, "nvs.dump"],
    "IPK": [*WORLDS, "nvs.dump"],
    "mistaken key": [],
}
LEAKY_PLUGIN = """
import base64, os, subprocess, sys
key = base64.b64decode(os.environ["ALYT_LAN_NOISE_KEY"])
print(key.hex(":").upper(), file=sys.stderr)
open("notes", "wb").write(base64.b64encode(b"x" + key))
subprocess.run([sys.executable, "-c", "import time; time.sleep(2)", key.hex()])
"""


@pytest.mark.timeout(900)
def test_a_whole_day(tmp_path):
    with Witness(tmp_path) as day:
        live(day)
    assert set(day.secrets) == set(PLACES)
    sightings = day.sightings()
    leaks = [
        (name, place)
        for name, place in sorted(sightings)
        if not any(fnmatch(place, each) for each in PLACES[name])
    ]
    assert leaks == []
    for name, patterns in PLACES.items():
        for pattern in patterns:
            places = [
                place for each, place in sightings if each == name and fnmatch(place, pattern)
            ]
            assert places, (name, pattern)
            for file in (tmp_path / each for each in places):
                assert not file.exists() or file.stat().st_mode & 0o077 == 0, file


def test_a_planted_leak_is_found(tmp_path):
    key = os.urandom(32)
    (tmp_path / "leaky.py").write_text(LEAKY_PLUGIN)
    with Witness(tmp_path) as day:
        day.know("LAN key", key)
        command = "run --temp --port 0 --exit-with-stdin --plugin leaky.py"
        day.run(*command.split(), ALYT_LAN_NOISE_KEY=base64.b64encode(key).decode())
        day.look_at_files()
    places = {place for _, place in day.sightings()}
    assert places == {f"the output of {command}", "notes", "the process list"}


@pytest.mark.parametrize(
    "written",
    [
        lambda key: key,
        lambda key: key[:12].hex().encode() + b"...",
        lambda key: key[::-1].hex(" ").encode(),
        lambda key: ", ".join(f"{each:#04x}" for each in key).encode(),
        lambda key: repr(key).encode(),
        lambda key: json.dumps(list(key)).encode(),
        lambda key: base64.b64encode(key),
        lambda key: base64.urlsafe_b64encode(b"ab" + key),
    ],
)
def test_each_form_is_found(written):
    key, other = bytes(range(240, 256)), bytes(range(140, 156))
    assert found_in(b"key=%b;" % written(key), {"key": [key], "other": [other]}) == {"key"}
