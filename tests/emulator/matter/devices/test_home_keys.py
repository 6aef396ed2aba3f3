import cbor2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import HomeError
from hubemu.home.description import as_document, load_home
from hubemu.home.entry import address_of

CLEAN = """\
devices:
  - name: Washer
    matter_type: Laundry Washer
    clusters: [Laundry Washer Mode, OnOff]
    features: {TemperatureControl: [TemperatureLevel]}
    elements: [CountdownTime]
    attributes:
      OperationalState: {OperationalState: Running, CountdownTime: 1800, PhaseList: null}
      TemperatureControl: {SupportedTemperatureLevels: [Off, 40]}
      LaundryWasherMode:
        SupportedModes:
          - {Label: Eco, Mode: 0, ModeTags: [{Value: Normal}]}
          - {Label: 60, Mode: 1, ModeTags: [{Value: 0x4002}]}
      OnOff: {OnOff: on}
  - {name: Radiator, matter_type: Thermostat, via: thread, features: [HEAT]}
"""


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("homes") / "home.yaml"

    def load(content):
        path.write_text(content)
        return load_home(path)

    return load


def test_the_keys_become_plain_data_that_can_be_stored(load):
    home = load(CLEAN)
    washer, radiator = home.devices
    assert (washer.kind, washer.matter_type, washer.via) == ("LaundryWasher", 0x73, "wifi")
    assert washer.elements == {"OperationalState": ["CountdownTime"]}
    assert washer.attributes["TemperatureControl"] == {"SupportedTemperatureLevels": ["Off", "40"]}
    assert washer.attributes["LaundryWasherMode"]["SupportedModes"][1] == {
        "Label": "60",
        "Mode": 1,
        "ModeTags": [{"Value": 0x4002}],
    }
    assert (radiator.via, radiator.features) == ("thread", {"Thermostat": ["HEAT"]})
    assert load_home(cbor2.loads(cbor2.dumps(as_document(home)))) == home


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("type: Laundry Washer", "type: laundry-washer"),
        ("type: Laundry Washer", "type: 115"),
        ("type: Laundry Washer", "type: '0x0073'"),
        ("[Laundry Washer Mode, OnOff]", "[On/Off, 0x51, 6]"),
        ("[TemperatureLevel]", "tl"),
        ("[HEAT]", "heating"),
        ("[CountdownTime]", "{operational state: [countdown_time]}"),
        ("OperationalState: Running", "4: 1"),
        ("Label: Eco", "label: Eco"),
    ],
)
def test_other_spellings_give_the_same_home(load, old, new):
    assert old in CLEAN
    assert load(CLEAN.replace(old, new)) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("type: Laundry Washer", "type: Laundry Wosher", r":3: .*Did you mean 'LaundryWasher'"),
        ("type: Laundry Washer", "type: 0x9999", r":3: No Matter device type has the ID 0x9999"),
        ("type: Laundry Washer", "type: [a]", r":3: matter_type is a name or an ID"),
        ("type: Laundry Washer", "type: Root Node", r":5: A Root Node has .* no features"),
        ("matter_type: Laundry Washer", "kind: fan", r":5: A device with a kind has no features"),
        ("via: thread", "via: zigbee", r":15: .* via wifi or thread"),
        ("via: thread", "kind: fan", r":15: A device with a kind has no matter_type"),
        ("Mode, OnOff]", "Mode, OnOf]", r":4: .*Did you mean 'OnOff'"),
        ("[TemperatureLevel]", "[TL, TN]", r":5: In TemperatureControl, "),
        ("[TemperatureLevel]", "[Level]", r":5: Unknown TemperatureControl feature 'Level'"),
        ("[HEAT]", "[Tilt]", r":15: 'Tilt' is among the features of none of .*Thermostat"),
        ("Thermostat, via: thread, features: [HEAT]", "257, features: [LT]", r":15: .*more than"),
        ("    elements: [CountdownTime]\n", "", r":7: .*`elements: \[CountdownTime\]`"),
        ("Running", "Runing", r":8: OperationalState must be .* Running"),
        ("1800", "999999", r":8: CountdownTime breaks the constraint 'max 259200'"),
        ("1800", "30 min", r":8: CountdownTime must be an unsigned integer"),
        ("PhaseList: null", "4: 0", r":8: OperationalState is given twice"),
        ("Label: 60, ", "", r":12: SupportedModes\[1\].Label is missing"),
        ("Label: 60", "Lable: 60", r":13: .*Did you mean 'Label'"),
        ("OnOff: {OnOff: on}", "DoorLock: {LockState: 1}", r":14: Unknown cluster of this device"),
        ("features: [HEAT]", "attributes: {513: {18: 4000}}", r":15: .*setpoint is from 5 to 35"),
        ("[HEAT]", "[HEAT], state: {thermostat: {mode: cool}}", r":15: Unknown thermostat.mode"),
    ],
    ids=lambda text: text[:20],
)
def test_a_mistake_gets_its_file_line_and_cause(load, old, new, message):
    assert old in CLEAN
    with pytest.raises(HomeError, match=r"home\.yaml" + message):
        load(CLEAN.replace(old, new))


def test_other_hardware_has_another_address_and_zigbee_keeps_its_own():
    def address(**keys):
        return address_of(load_home({"devices": [{"name": "A", **keys}]}).devices[0])

    assert address(kind="fan") == "02d812f79082a7c0"
    hardware = [
        {"kind": "fan"},
        {"kind": "fan", "via": "wifi"},
        {"kind": "fan", "via": "thread"},
        {"matter_type": "Fan"},
        {"matter_type": "Air Purifier"},
        {"matter_type": "Fan", "features": ["Step"]},
        {"matter_type": "Fan", "clusters": ["OnOff"]},
        {"matter_type": "Fan", "elements": ["TriggerEffect"]},
    ]
    assert len({address(**keys) for keys in hardware}) == len(hardware)
    described = address(matter_type="Fan", attributes={"FanControl": {"PercentSetting": 9}})
    assert described == address(matter_type="Fan")


@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("{}[]:,-~\"' \n1a", max_size=4))
def test_any_damage_gives_a_home_or_a_home_error(load, start, length, inserted):
    try:
        home = load(CLEAN[:start] + inserted + CLEAN[start + length :])
    except HomeError as error:
        assert "home.yaml:" in str(error)
    else:
        assert load_home(as_document(home)) == home
