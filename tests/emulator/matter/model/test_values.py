import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu.matter import model
from hubemu.matter.model import BadValue, OutOfRange, WrongType
from hubemu.matter.model.containers import data_type
from hubemu_firmware import tlv
from hubemu_firmware.tlv import Members, Signed, Single


def plan_of(cluster, *features):
    return model.compose("Aggregator", {cluster: features}).server(cluster)


def attribute(cluster, name):
    return model.cluster(cluster).attribute(name).type


def command(cluster, name):
    return model.cluster(cluster).command(name).type


def every_type():
    for cluster in model.clusters():
        yield from (each.type for each in [*cluster.elements, *cluster.responses.values()])


@pytest.mark.parametrize(
    ("name", "quality", "least", "most"),
    [
        ("uint8", "", 0, 255),
        ("uint8", "X", 0, 254),
        ("uint24", "X", 0, 0xFFFFFE),
        ("uint64", "", 0, 2**64 - 1),
        ("int8", "", -128, 127),
        ("int16", "X", -32767, 32767),
        ("int40", "", -(2**39), 2**39 - 1),
        ("enum16", "X", 0, 0xFFFE),
        ("map32", "", 0, 2**32 - 1),
    ],
)
def test_an_integer_has_its_width_less_the_place_of_null(name, quality, least, most):
    of = data_type({"type": name, "quality": quality}, {})
    for value in (least, most):
        assert of.from_tlv(tlv.decode(tlv.encode(of.to_tlv(value)))) == value
    for value in (least - 1, most + 1):
        for convert in (of.to_tlv, of.check, of.from_user):
            with pytest.raises(OutOfRange):
                convert(value)
        with pytest.raises(OutOfRange):
            of.from_tlv(Signed(value) if of.signed else value)


@pytest.mark.parametrize(
    ("cluster", "name", "decoded"),
    [
        ("OnOff", "OnOff", 1),
        ("OnOff", "OnOff", None),
        ("OnOff", "OnTime", True),
        ("OnOff", "OnTime", Signed(1)),
        ("TemperatureMeasurement", "MeasuredValue", 2100),
        ("BasicInformation", "NodeLabel", b"text"),
        ("OzoneConcentrationMeasurement", "MeasuredValue", 1.5),
        ("Descriptor", "PartsList", Members([(None, 1)])),
        ("GeneralCommissioning", "BasicCommissioningInfo", {0: 60}),
    ],
)
def test_another_type_of_element_is_refused(cluster, name, decoded):
    with pytest.raises(WrongType):
        attribute(cluster, name).from_tlv(decoded)


def test_signedness_and_precision_reach_the_wire():
    assert tlv.encode(attribute(0x402, "MeasuredValue").to_tlv(5)).hex() == "0005"
    assert tlv.encode(attribute(0x415, "MeasuredValue").to_tlv(1)).hex() == "0a0000803f"
    with pytest.raises(OutOfRange):
        attribute(0x415, "MeasuredValue").to_tlv(1e39)


def test_a_percentage_ends_at_a_hundred():
    lift = command("WindowCovering", "GoToLiftPercentage")
    lift.check({"LiftPercent100thsValue": 10_000})
    with pytest.raises(OutOfRange, match="LiftPercent100thsValue must be from 0 to 10000"):
        lift.check({"LiftPercent100thsValue": 10_001})


def test_a_constraint_follows_the_present_values_of_siblings():
    plan = plan_of("LevelControl")
    values = dict(plan.defaults)
    context = plan.context(values.__getitem__)
    plan.attribute("OnLevel").type.check(200, context)
    values[plan.attribute("MaxLevel").id] = 100
    with pytest.raises(OutOfRange, match="MinLevel to MaxLevel"):
        plan.attribute("OnLevel").type.check(200, context)


def test_enum_members_depend_on_features():
    mode = attribute("Thermostat", "SystemMode")
    mode.check(mode.members["Cool"], plan_of("Thermostat", "COOL").context())
    with pytest.raises(OutOfRange, match=r"Off \(0\), Heat \(4\)"):
        mode.check(mode.members["Cool"], plan_of("Thermostat", "HEAT").context())
    with pytest.raises(OutOfRange):
        mode.check(2)


def test_a_bitmap_has_only_its_own_bits():
    options = attribute("LevelControl", "Options")
    options.check(3)
    with pytest.raises(OutOfRange, match="0x3"):
        options.check(4)


def test_a_field_may_be_bound_by_the_attribute_of_its_own_name():
    plan = plan_of("Thermostat", "MSCH")
    context = plan.context({**plan.defaults, plan.attribute("NumberOfSchedules").id: 3}.get)
    entry = plan.attribute("ScheduleTypes").type.entry
    least = entry.fit(None, context)
    entry.check({**least, "NumberOfSchedules": 3}, context)
    with pytest.raises(OutOfRange, match="max NumberOfSchedules"):
        entry.check({**least, "NumberOfSchedules": 4}, context)


def test_a_derived_cluster_adds_to_its_bases_enums_and_makers_have_a_range():
    state = attribute("RvcOperationalState", "OperationalState")
    assert state.members["Stopped"] == 0 and state.members["Docked"] == 0x42
    state.check(0x80)
    with pytest.raises(OutOfRange):
        attribute("OperationalState", "OperationalState").check(0x42)


def test_entries_have_constraints_of_their_own():
    locales = attribute("LocalizationConfiguration", "SupportedLocales")
    locales.check(["x" * 35] * 32)
    with pytest.raises(OutOfRange, match=r"^\[1\] breaks the constraint 'max 35'"):
        locales.check(["en", "x" * 36])
    with pytest.raises(OutOfRange, match="max 32"):
        locales.check(["en"] * 33)


def test_unknown_tags_are_ignored_and_missing_fields_are_not():
    identify = command("Identify", "Identify")
    assert identify.from_tlv({0: 5, 9: "new", (0xFFF10001, 1): 2}) == {"IdentifyTime": 5}
    with pytest.raises(WrongType, match="IdentifyTime is missing"):
        identify.from_tlv({9: 5})


def test_which_fields_are_mandatory_depends_on_features_and_on_other_fields():
    target = command("EnergyEvse", "SetTargets").fields[0].type.entry.fields[1].type.entry
    by_energy = {"TargetTimeMinutesPastMidnight": 0, "AddedEnergy": 1}
    target.check(by_energy, plan_of("EnergyEvse").context())
    with pytest.raises(WrongType, match="TargetSoC is missing"):
        target.check(by_energy, plan_of("EnergyEvse", "SOC").context())
    with pytest.raises(WrongType, match="needs at least 1 of: Position, Latch, Speed"):
        command("ClosureControl", "MoveTo").check({})
    changed = model.cluster("RvcRunMode").command("ChangeToMode").response.type
    changed.check({"Status": 0})
    with pytest.raises(WrongType, match="StatusText is missing"):
        changed.check({"Status": 2})


def test_a_fabric_scoped_entry_may_lack_its_index_or_its_sensitive_fields():
    extension = attribute("AccessControl", "Extension")
    assert extension.entry.fabric_scoped
    assert extension.to_tlv([{"Data": b"x", "FabricIndex": 2}]) == [{1: b"x", 254: 2}]
    assert extension.from_tlv([{254: 2}]) == [{"FabricIndex": 2}]
    extension.check([{"Data": b"x"}])
    with pytest.raises(WrongType, match=r"\[0\].Data is missing"):
        extension.check([{"FabricIndex": 2}])


def test_users_may_spell_fields_members_and_bits_loosely():
    given_fields = {"move mode": "down", "rate": None, 2: ["execute-if-off"], "options_override": 0}
    assert command("LevelControl", "Move").from_user(given_fields) == {
        "MoveMode": 1,
        "Rate": None,
        "OptionsMask": 1,
        "OptionsOverride": 0,
    }
    lock = command("DoorLock", "LockDoor")
    assert (
        lock.from_user({"PINCode": "12"}) == lock.from_user({0: "hex:3132"}) == {"PinCode": b"12"}
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"MoveMode": "sideways"}, "MoveMode must be a number or name one of: Up, Down"),
        ({"Speed": 1}, "has no field 'Speed'. Its fields: MoveMode, Rate, "),
        ({"Rate": "fast"}, "Rate must be an unsigned integer or null"),
        ({"Rate": 1, "rate": 2}, "Rate is given twice"),
        ([], "must be a mapping of fields"),
    ],
)
def test_a_users_mistake_is_explained(fields, message):
    with pytest.raises(BadValue, match=message):
        command("LevelControl", "Move").from_user(fields)


@pytest.mark.parametrize("secret", ["86420", b"86420" * 20_000, 86420, ["86420"], "hex:86420"])
def test_errors_do_not_quote_values(secret):
    with pytest.raises(BadValue) as caught:
        command("DoorLock", "UnlockDoor").check({"PinCode": secret})
    assert "86420" not in f"{caught.value} {caught.value!r}"


def test_the_least_value_of_every_type_is_legal_and_survives_the_wire():
    count = 0
    for of in every_type():
        value = of.fit(None)
        of.check(value)
        assert of.from_tlv(tlv.decode(tlv.encode(of.to_tlv(value)))) == value, of
        count += 1
    assert count > 1600


def near(of):
    """Values that mostly have the right shape, so that the checks deep inside are reached."""
    stray = st.sampled_from(
        [None, True, -1, 2**64, 0.5, "x", "\ud800", b"x", [], {}, [{}], {"a": 1}]
    )
    if of.kind == "list":
        fitting = st.lists(near(of.entry), max_size=2)
    elif of.kind == "struct":
        fields = {name: near(field.type) for name, field in of.by_name.items()}
        fitting = st.fixed_dictionaries(fields) | st.fixed_dictionaries({}, optional=fields)
    else:
        fitting = st.integers(0, 3) if hasattr(of, "bits") else st.just(of.fit(None))
    return st.integers(0, 9).flatmap(lambda roll: fitting if roll < 9 else stray)


@given(st.data())
def test_a_plain_value_is_refused_or_else_survives_the_wire(data):
    of = data.draw(st.sampled_from([t for t in every_type() if t.kind in ("list", "struct")]))
    value = data.draw(near(of))
    try:
        of.check(value)
    except BadValue:
        return
    assert of.from_user(value) == value
    assert of.from_tlv(tlv.decode(tlv.encode(of.to_tlv(value)))) == value


decoded_elements = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(0, 300)
    | st.integers(-3, 3).map(Signed)
    | st.sampled_from([0.5, Single(0.5), "x", b"x", Members([])]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.integers(0, 3), inner),
    max_leaves=6,
)


@given(decoded_elements)
def test_any_element_is_refused_or_else_can_be_sent_back(decoded):
    for name in ("AccessControl", "DoorLock", "OzoneConcentrationMeasurement"):
        plan = plan_of(name)
        context = plan.context()
        for element in [*plan.attributes.values(), *plan.commands.values()]:
            try:
                value = element.type.from_tlv(decoded)
                element.type.check(value, context)
            except BadValue:
                continue
            assert element.type.from_tlv(element.type.to_tlv(value)) == value
