"""Windows, advertising, the other root clusters, and copies."""

import marshal
from contextlib import suppress

import cbor2
import pytest

from hubemu.clock import Clock
from hubemu.matter import model, setup_code
from hubemu.matter.controller.remote_root import Declined
from hubemu.matter.im.status import StatusError
from hubemu.matter.network.port import COMMISSIONABLE, OPERATIONAL
from hubemu.matter.security.handshake import Refused
from hubemu.matter.security.pase import WrongPasscode
from hubemu_firmware import tlv

from .bench import NODE_ID, Bench

OUTSIDE = "udp:[fd00::2]:5540"
WINDOW = "AdministratorCommissioning"


def window_state(admin):
    return [admin.read(WINDOW, n) for n in ("WindowStatus", "AdminFabricIndex", "AdminVendorId")]


def guess(bench, times):
    admin = bench.admin()
    for _ in range(times):
        with pytest.raises(WrongPasscode):
            admin.pase(1)


def test_a_fresh_node_advertises_its_factory_code_inside_only(bench):
    [record] = bench.port.records
    code, long = setup_code.parse(bench.node.setup_code), int(record.text["D"])
    assert record.service == COMMISSIONABLE
    assert code.matches(record.text)
    assert record.subtypes == (f"_L{long}", f"_S{long >> 8}", "_V65521", "_CM", "_T256")
    assert [record.text[key] for key in ("CM", "VP", "DN")] == ["1", "65521+32768", "Desk lamp"]
    assert not bench.port.outside
    bench.power_cycle()
    assert bench.port.records == [record]


def test_a_commissioned_node_advertises_its_place_and_refuses_its_factory_code(bench, owner):
    [record], fabric = bench.port.records, owner.authority.fabric
    assert record[:2] == (OPERATIONAL, fabric.instance_name(NODE_ID))
    assert record.subtypes == ("_I" + fabric.compressed_id.hex().upper(),)
    with pytest.raises(Refused):
        bench.admin().pase(bench.passcode)


def test_the_factory_code_never_works_from_a_real_network(bench):
    outsider = bench.admin(OUTSIDE)
    for _ in range(25):
        with pytest.raises(Refused):
            outsider.pase(bench.passcode)
    bench.owner().open_window()
    with pytest.raises(WrongPasscode):
        outsider.pase(bench.passcode)


def test_a_node_shows_outside_for_a_window_and_for_an_outside_fabric(bench, owner):
    assert not bench.port.outside
    code = owner.open_window()
    [record] = bench.advertised(COMMISSIONABLE)
    assert (record.text["CM"], code.matches(record.text), bench.port.outside) == ("2", True, True)
    bench.admin().commission(code.passcode)
    assert not bench.port.outside
    outsider = bench.invited(owner, OUTSIDE)
    bench.power_cycle()
    assert bench.port.outside
    assert not bench.advertised(COMMISSIONABLE)
    outsider.case()
    outsider.leave()
    assert not bench.port.outside


@pytest.mark.parametrize("ending", ["time", "revoking", "guessing", "power cycle"])
def test_a_window_closes(bench, owner, ending):
    code = owner.open_window(200)
    guess(bench, 19 if ending == "guessing" else 0)
    bench.advance(195)
    assert window_state(owner) == [1, 1, 0xFFF1]
    {
        "time": lambda: bench.advance(5),
        "revoking": lambda: owner.invoke(WINDOW, "RevokeCommissioning"),
        "guessing": lambda: guess(bench, 1),
        "power cycle": lambda: bench.power_cycle() or owner.case(),
    }[ending]()
    assert window_state(owner) == [0, None, None]
    assert (bench.advertised(COMMISSIONABLE), bench.port.outside) == ([], False)
    with pytest.raises(Refused):
        bench.admin().pase(code.passcode)
    with pytest.raises(StatusError, match="cluster status 4"):
        owner.invoke(WINDOW, "RevokeCommissioning")


def test_twenty_guesses_shut_a_fresh_node_until_its_next_boot(bench):
    guess(bench, 20)
    assert bench.port.records == []
    with pytest.raises(Refused):
        bench.admin().pase(bench.passcode)
    bench.power_cycle()
    assert bench.owner().session


def test_revoking_sends_away_a_commissioner_that_is_halfway(bench, owner):
    bench.admin().join_halfway(owner.open_window().passcode)
    owner.invoke(WINDOW, "RevokeCommissioning")
    assert len(bench.node.fabrics) == 1


@pytest.mark.parametrize(
    ("seconds", "cause"), [(180, "cluster status 3"), (179, "INVALID_C"), (901, "INVALID_C")]
)
def test_a_window_needs_a_real_verifier_and_a_proper_time(owner, seconds, cause):
    fields = {"Discriminator": 1, "Iterations": 1000, "Salt": bytes(16)}
    fields |= {"CommissioningTimeout": seconds, "PakePasscodeVerifier": bytes(97)}
    with pytest.raises(StatusError, match=cause):
        owner.invoke(WINDOW, "OpenCommissioningWindow", **fields)


def test_a_window_outlasts_the_fabric_that_opened_it(bench, owner):
    guest = bench.invited(owner)
    guest.open_window()
    guest.leave()
    assert window_state(owner) == [1, None, 0xFFF1]


@pytest.mark.parametrize("via", ["wifi", "thread"])
def test_every_root_attribute_obeys_the_model_and_every_command_has_a_handler(via):
    bench = Bench(via)
    owner = bench.owner()
    reports = owner.run(owner.client.read(owner.session, [(0, None, None)]))
    values = {(each.cluster, each.element): each.tlv for each in reports}
    for cluster, plan in bench.node.data.endpoints[0].plan.servers.items():
        server = bench.node.data.cluster(0, cluster)
        assert server.handlers.keys() == plan.commands.keys()
        for number, attribute in plan.attributes.items():
            value = attribute.type.from_tlv(tlv.decode(values[cluster, number]))
            attribute.type.check(value, server.context)
    feature = model.cluster("NetworkCommissioning").feature("TH" if via == "thread" else "WI")
    assert tlv.decode(values[0x31, 0xFFFC]) == 1 << feature.bit


def test_a_node_stays_on_its_network(owner):
    def ask(command, **fields):
        return owner.invoke("NetworkCommissioning", command, **fields)["NetworkingStatus"]

    [network] = before = owner.read("NetworkCommissioning", "Networks")
    with pytest.raises(StatusError, match="FAILSAFE_REQUIRED"):
        ask("ScanNetworks")
    owner.arm()
    assert ask("ScanNetworks") == ask("RemoveNetwork", NetworkId=network["NetworkId"]) == 12
    assert ask("AddOrUpdateWiFiNetwork", Ssid=b"other", Credentials=b"secret") == 12
    assert ask("ConnectNetwork", NetworkId=b"other") == 3
    assert ask("ConnectNetwork", NetworkId=network["NetworkId"]) == 0
    assert ask("ReorderNetwork", NetworkId=network["NetworkId"], NetworkIndex=1) == 1
    with pytest.raises(StatusError, match="INVALID_ACTION"):
        owner.write("NetworkCommissioning", "InterfaceEnabled", False)
    assert owner.read("NetworkCommissioning", "Networks") == before


def test_a_power_cycle_is_counted_and_keeps_settings(bench, owner):
    owner.write("BasicInformation", "NodeLabel", "Mine")
    bench.advance(500)
    bench.power_cycle()
    bench.advance(20)
    owner.case()
    assert owner.read("BasicInformation", "NodeLabel") == "Mine"
    assert [owner.read("GeneralDiagnostics", n) for n in ("RebootCount", "UpTime")] == [1, 20]
    assert owner.invoke("GeneralDiagnostics", "TimeSnapshot")["SystemTimeMs"] // 1000 == 20
    assert owner.events("BasicInformation", "StartUp") == [{"SoftwareVersion": 1}]
    assert owner.events("GeneralDiagnostics", "BootReason") == [{"BootReason": 1}]


def test_a_closed_node_sends_nothing_more(bench, owner):
    bench.admin().join_halfway(owner.open_window().passcode)
    bench.wire.sent.clear()
    bench.node.close()
    bench.advance(1000)
    assert (bench.wire.sent, bench.port.records) == ([], [])


@pytest.mark.parametrize("codec", [marshal, cbor2])
def test_a_copy_goes_on_exactly_like_its_original(bench, owner, codec):
    guest = bench.admin()
    guest.join_halfway(owner.open_window().passcode)
    guest.arm(breadcrumb=4)
    parts = [bench.memory, bench.node.save(), bench.wire.clock.save(), owner.stack.save()]
    memory, ram, clock, stack = codec.loads(codec.dumps(parts))
    twin = Bench(memory=memory, clock=Clock(clock["now"]))
    twin.node.restore(ram)
    twin.random.setstate(bench.random.getstate())
    twin_owner = twin.admin()
    twin_owner.stack.restore(stack)
    twin_owner.stack.random.setstate(owner.stack.random.getstate())
    twin_owner.session = twin_owner.stack.sessions.get(owner.session.id)
    twin.wire.clock.restore_timers(clock)
    assert (twin.port.records, twin.port.outside) == (bench.port.records, True)

    for each, admin in ((bench, owner), (twin, twin_owner)):
        each.wire.sent.clear()
        for _ in range(3):
            admin.run(admin.client.read(admin.session, [(None, None, None)], [(0, None, None)]))
            with suppress(Declined):
                admin.arm()
            each.advance(100)
        assert len(each.node.fabrics) == 1
    assert twin.wire.sent == bench.wire.sent
    assert twin.memory == bench.memory
