import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import HomeError
from hubemu.home.description import as_document, load_home
from tests.support import big_home

CLEAN = """\
version: 1
devices:
  - name: Café lamp
    room: Küche
    kind: color-light
    state: {light: {power: true, color: {h: 120, s: 50}}}
  - {name: Heating, room: Küche, kind: thermostat, state: {thermostat: {mode: "off"}}}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("homes") / "home.yaml"

    def load(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_home(path)

    return load


def test_a_file_gives_its_devices(load):
    lamp, heating = load(CLEAN).devices
    assert (lamp.name, lamp.room, lamp.kind, lamp.via) == (
        "Café lamp",
        "Küche",
        "color-light",
        "zigbee",
    )
    assert lamp.state == {"light": {"power": True, "color": {"h": 120, "s": 50}}}
    assert heating.state == {"thermostat": {"mode": "off"}}
    assert load_home(as_document(load(CLEAN))) == load(CLEAN)


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        unicodedata.normalize("NFD", CLEAN),
        CLEAN.replace('"off"', "off").replace("true", "On"),
        CLEAN.replace("kind: color-light", "Kind: Color-Light"),
        CLEAN.replace("room: Küche,", "room: KÜCHE,"),
        CLEAN.replace("Café lamp", "Café\xa0 lamp "),
        CLEAN.replace("120", "'120'").replace("50", "050"),
        CLEAN.replace("version: 1\n", "# My home\n---\n") + "---\n",
        CLEAN.replace("    room: Küche", "    <<: &k {room: Küche, kind: fan}").replace(
            "room: Küche, kind: thermostat", "<<: *k, kind: thermostat"
        ),
    ],
)
def test_a_file_reads_the_same_however_it_was_typed_or_saved(load, variant):
    assert load(variant) == load(CLEAN)


def test_names_that_look_like_other_things_stay_text(load):
    device = load("devices: [{name: 007, room: No, kind: fan}]").devices[0]
    assert (device.name, device.room) == ("007", "No")


def test_an_id_follows_the_name_alone_unless_it_is_given(load):
    first = load("devices: [{name: A, room: X, kind: fan}]").devices[0].id
    assert load("devices: [{name: B, kind: fan}, {name: a, kind: lock}]").devices[1].id == first
    assert load(f"devices: [{{name: B, kind: fan, id: {first.upper()}}}]").devices[0].id == first


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "color-light",
            "colour-light",
            r":5: Unknown kind 'colour-light'. Did you mean 'color-light'",
        ),
        ("    room", "    rom", r":4: .* Did you mean 'room'"),
        ("power: true", "powr: true", r":6: .* Did you mean 'power'"),
        ("power: true", "power: 1", r":6: light.power is true or false"),
        ("power: true", "power: true, power: false", r":6: light.power is given twice"),
        ("h: 120", "h: 400", r":6: light.color.h is from 0 to 360, not 400"),
        ("power: true", "brightness: 50%", r":6: light.brightness is a plain number"),
        ('mode: "off"', "setpoint: 21,5", r":7: Unknown thermostat key '5'"),
        ("    kind: color-light\n", "", r":3: This device needs a kind"),
        ("    room: Küche", "    name: Other", r":4: name is given twice"),
        ("    room: Küche", "\troom: Küche", r":4: Not YAML: .* not tabs"),
        (
            "    room: Küche",
            "    via: zwave",
            r":4: Unknown link 'zwave'. Choose from zigbee, wifi, thread",
        ),
        ("    room: Küche", "    tenant: 12", r":4: tenant is a UUID"),
        ("Heating", "café LAMP", r":7: .* same name as the device at .*:3"),
        ("Heating", "x" * 121, r":7: A name has 1 to 120 characters"),
        ("Heating", '"\\e[31m"', r":7: .* not text"),
        ("version: 1", "version: 2", r":1: This release reads version 1 only"),
        ("devices:", "devices: 5\nx:", r":3: Unknown home key 'x'"),
        ("version: 1", "version: 1\n---", r":3: A second document"),
        (CLEAN, "", r":1: There are no devices"),
        (CLEAN, "devices: {name: A}", r":1: devices is a list"),
        (CLEAN, "devices: " + "[" * 50, r":1: Nested more than 16 deep"),
        (CLEAN, "devices: &a [*a]", r":1: There is no anchor &a"),
        (CLEAN, " " * 5_000_000, r": The file is larger than 4 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_gets_its_file_line_and_cause(load, old, new, message):
    with pytest.raises(HomeError, match=r"home\.yaml" + message):
        load(CLEAN.replace(old, new))


def test_other_sources_of_mistakes_are_named(load, tmp_path):
    with pytest.raises(HomeError, match=r"home\.yaml:3: Not UTF-8"):
        load(CLEAN.encode("cp1252"))
    with pytest.raises(HomeError, match=r"none\.yaml: No such file"):
        load_home(tmp_path / "none.yaml")
    with pytest.raises(HomeError, match=r"home\['devices'\]\[0\]\['kind'\]: .* 'light'"):
        load_home({"devices": [{"name": "A", "kind": "lihgt"}]})
    with pytest.raises(HomeError, match="at most 2000 devices"):
        load_home(big_home(2001))


@pytest.mark.parametrize("level", ["&a{0} [{1}]", "&a{0} {{<<: [{1}]}}"])
def test_aliases_cannot_blow_up(load, level):
    levels = [level.format(n + 1, ", ".join([f"*a{n}"] * 9)) for n in range(40)]
    with pytest.raises(HomeError, match=":1: With its aliases written out, the file is larger"):
        load(f"devices: [&a0 {{name: A}}, {', '.join(levels)}]")


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("{}[]:,-&*!?|<\"' \n1a", max_size=4))
def test_any_damage_gives_a_home_or_a_home_error(load, start, length, inserted):
    try:
        home = load(CLEAN[:start] + inserted + CLEAN[start + length :])
    except HomeError as error:
        assert "home.yaml:" in str(error)
    else:
        assert load_home(as_document(home)) == home
