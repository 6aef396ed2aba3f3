import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubemu.matter.controller.remote_root import Declined
from hubemu.matter.errors import MatterError
from hubemu.matter.im.status import StatusError
from hubemu.matter.network.port import COMMISSIONABLE, OPERATIONAL
from hubemu.matter.security.handshake import NoSharedRoot, Refused

from .bench import NODE_ID, Bench

ENDINGS = {
    "expiry": lambda bench, admin: bench.advance(61),
    "disarming": lambda bench, admin: admin.arm(0),
    "power cycle": lambda bench, admin: bench.power_cycle(),
}


def set_country(admin, code):
    fields = {"NewRegulatoryConfig": 0, "CountryCode": code, "Breadcrumb": 5}
    admin.invoke("GeneralCommissioning", "SetRegulatoryConfig", **fields)


def update_noc(admin, node_id):
    key = admin.request_key(IsForUpdateNoc=True)
    admin.credentials("UpdateNoc", NocValue=admin.authority.issue(key, node_id))


@pytest.mark.parametrize("ending", ENDINGS)
def test_all_that_a_commissioner_did_is_undone(bench, owner, ending):
    set_country(owner, "IT")
    before, guest = copy.deepcopy(bench.memory["fabrics"]), bench.admin()
    guest.join_halfway(owner.open_window().passcode)
    set_country(guest, "FR")
    guest.case()
    guest.write("Binding", "Binding", [{"Node": 5, "Endpoint": 1}], endpoint=1)
    assert len(bench.advertised(OPERATIONAL)) == 2

    ENDINGS[ending](bench, guest)
    assert bench.memory["fabrics"] == before
    assert "undo" not in bench.memory
    assert bench.node.data.cluster(1, "Binding").get("Binding") == []
    assert bench.value("BasicInformation", "Location") == "IT"
    assert bench.value("GeneralCommissioning", "Breadcrumb") == 0
    assert len(bench.advertised(OPERATIONAL)) == 1
    assert {session.fabric_index for session in bench.node.stack.sessions} <= {1}
    with pytest.raises(NoSharedRoot):
        guest.case()


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_first_commissioning_that_is_undone_leaves_the_factory_code(bench, ending):
    admin = bench.admin()
    admin.join_halfway(bench.passcode)
    ENDINGS[ending](bench, admin)
    assert [record.service for record in bench.port.records] == [COMMISSIONABLE]
    assert len(bench.owner().read("OperationalCredentials", "TrustedRootCertificates")) == 1


def test_closing_the_pase_session_undoes_at_once(bench):
    admin = bench.admin()
    admin.join_halfway(bench.passcode)
    admin.stack.close_session(admin.session)
    bench.wire.settle()
    assert len(bench.node.fabrics) == 0


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_updated_certificate_is_undone_too(bench, owner, ending):
    owner.arm()
    update_noc(owner, 99)
    assert owner.session.dropped
    assert bench.advertised(OPERATIONAL)[0].instance.endswith("-0000000000000063")
    owner.case(99)
    owner.credentials("SetVidVerificationStatement", VendorId=9, Vvsc=b"for the new one")
    ENDINGS[ending](bench, owner)
    owner.case(NODE_ID)
    [fabric] = owner.read("OperationalCredentials", "Fabrics")
    assert (fabric["NodeId"], fabric["VendorId"]) == (NODE_ID, 0xFFF1)
    assert "Vvsc" not in owner.read("OperationalCredentials", "Nocs")[0]


def test_an_updated_certificate_stays_once_completed(bench, owner):
    owner.arm()
    update_noc(owner, 99)
    owner.case(99)
    owner.complete()
    bench.power_cycle()
    owner.case(99)
    with pytest.raises(NoSharedRoot):
        owner.case(NODE_ID)


def test_it_belongs_to_one_administrator(bench, owner):
    guest = bench.invited(owner)
    owner.arm(breadcrumb=3)
    for seconds in (60, 0):
        with pytest.raises(Declined, match="BusyWithOtherAdmin"):
            guest.arm(seconds)
    with pytest.raises(Declined, match="InvalidAuthentication"):
        guest.complete()
    with pytest.raises(StatusError, match="FAILSAFE_REQUIRED"):
        guest.request_key()
    assert guest.read("GeneralCommissioning", "Breadcrumb") == 3
    owner.complete()
    with pytest.raises(Declined, match="NoFailSafe"):
        owner.complete()
    guest.arm()


def test_an_open_window_keeps_it_for_the_one_commissioner_who_comes_first(bench, owner):
    passcode, first = owner.open_window().passcode, bench.admin()
    with pytest.raises(Declined, match="BusyWithOtherAdmin"):
        owner.arm()
    first.pase(passcode)
    with pytest.raises(Refused):
        bench.admin().pase(passcode)
    bench.advance(61)
    assert first.session.dropped
    bench.admin().pase(passcode)


def test_commissioning_cannot_be_completed_under_pase(bench):
    admin = bench.admin()
    admin.join_halfway(bench.passcode)
    with pytest.raises(Declined, match="InvalidAuthentication"):
        admin.complete()


def test_it_cannot_be_extended_past_fifteen_minutes(bench, owner):
    owner.arm(600)
    bench.advance(500)
    owner.arm(600)
    bench.advance(399)
    assert bench.node.fail_safe.is_armed
    bench.advance(2)
    assert not bench.node.fail_safe.is_armed


def test_removing_the_fabric_that_holds_it_disarms_it(bench, owner):
    guest = bench.admin()
    index = guest.join_halfway(owner.open_window().passcode)
    owner.credentials("RemoveFabric", FabricIndex=index)
    assert not bench.node.fail_safe.is_armed
    assert guest.session.dropped
    assert owner.events("BasicInformation", "Leave") == [{"FabricIndex": index}]


STEPS = {
    **ENDINGS,
    "pase": lambda bench, admin: admin.pase(bench.known),
    "join": lambda bench, admin: admin.join_halfway(bench.known),
    "case": lambda bench, admin: admin.case(),
    "arm": lambda bench, admin: admin.arm(),
    "root": lambda bench, admin: admin.add_root(),
    "noc": lambda bench, admin: admin.add_noc(admin.request_key()),
    "update": lambda bench, admin: update_noc(admin, NODE_ID),
    "complete": lambda bench, admin: admin.complete(),
    "open": lambda bench, admin: setattr(bench, "known", admin.open_window().passcode),
    "revoke": lambda bench, admin: admin.invoke(0x3C, "RevokeCommissioning"),
    "remove first": lambda bench, admin: admin.credentials("RemoveFabric", FabricIndex=1),
    "remove second": lambda bench, admin: admin.credentials("RemoveFabric", FabricIndex=2),
}


@settings(max_examples=settings().max_examples * 2 // 5)
@given(st.lists(st.tuples(st.sampled_from(list(STEPS)), st.booleans()), min_size=4, max_size=12))
def test_no_order_of_steps_leaves_a_node_that_nobody_can_reach(steps):
    bench = Bench()
    admins = [bench.owner(), bench.admin()]
    bench.known = admins[0].open_window().passcode
    admins[1].pase(bench.known)
    for step, who in steps:
        try:
            STEPS[step](bench, admins[who])
        except MatterError:
            continue
    bench.advance(901)
    assert "undo" not in bench.memory
    assert not any(session.is_pase for session in bench.node.stack.sessions)
    roots = [fabric.rcac for fabric in bench.node.fabrics]
    members = [admin for admin in admins if admin.authority.fabric.rcac in roots]
    for admin in members or [bench.owner()]:
        admin.case()
        assert len(admin.read("AccessControl", "Acl")) == 1
