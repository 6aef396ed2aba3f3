import copy
from random import Random

import pytest

from hubemu.matter import setup_code
from hubemu.matter.attestation import make_credentials
from hubemu.matter.controller.authority import Authority
from hubemu.matter.controller.commissioner import COMPLETE, PASE, CommissioningError
from hubemu.matter.errors import MatterError
from hubemu.matter.im.status import FAILURE, StatusError
from hubemu.matter.security.handshake import NoSharedRoot
from hubemu.matter.transport import NoAnswer

from .bench import DEVICE, NODE_ID, Bench


def after(bench, command, action):
    """Act when the node has carried out a command, before it answers."""
    bench.node.data.on_invoke.append(lambda _, found, *rest: found.name == command and action())


def lose_answers(bench, seconds):
    """Nothing that the node sends arrives for a while."""
    clock, carry = bench.wire.clock, bench.wire.carry
    until = clock.now + seconds * 1_000_000
    bench.wire.carry = lambda source, *rest: (
        (source != DEVICE or clock.now > until) and carry(source, *rest)
    )


def test_a_node_joins_the_fabric_and_keeps_only_the_case_session(bench, owner):
    [fabric] = owner.read("OperationalCredentials", "Fabrics")
    assert fabric["RootPublicKey"] == owner.authority.fabric.root_key
    assert (fabric["NodeId"], fabric["Label"]) == (NODE_ID, "hubemu")
    for stack in (owner.stack, bench.node.stack):
        assert [session.is_pase for session in stack.sessions] == [False]
    bench.advance(1000)
    bench.power_cycle()
    owner.authority = Authority.from_plain(owner.authority.to_plain())
    owner.case()
    assert owner.read("OperationalCredentials", "CommissionedFabrics") == 1


def test_the_same_seed_gives_the_same_datagrams():
    first, second = Bench(), Bench()
    first.owner()
    second.owner()
    assert first.wire.sent == second.wire.sent


def test_a_wrong_passcode_fails_at_the_first_step(bench):
    with pytest.raises(CommissioningError, match=r"at PASE\. The passcode is wrong") as failure:
        bench.admin().commission(bench.passcode + 1)
    assert failure.value.step == PASE
    assert str(bench.passcode + 1) not in str(failure.value)


def test_an_unknown_root_is_named_and_the_node_is_free_at_once(bench):
    with pytest.raises(CommissioningError) as failure:
        bench.admin().commission(bench.passcode, roots=[make_credentials(Random(2)).paa])
    assert failure.match(r"attestation.*not trusted: 'VID=FFF1,CN=hubemu test PAA', key ID \w{40}")
    assert len(bench.owner().stack.sessions) == 1


@pytest.mark.parametrize("command", ["CsrRequest", "AddNoc", "CommissioningComplete"])
def test_a_refusal_at_any_step_leaves_other_fabrics_as_they_were(bench, owner, command):
    def refuse(fields, caller):
        raise StatusError(FAILURE)

    cluster = "GeneralCommissioning" if command == COMPLETE else "OperationalCredentials"
    bench.node.data.cluster(0, cluster).on_command(command, refuse)
    before, guest = copy.deepcopy(bench.memory["fabrics"]), bench.admin()
    with pytest.raises(CommissioningError, match=f"(?i)at {command}.*FAILURE") as failure:
        guest.commission(owner.open_window().passcode)
    assert not failure.value.uncertain
    assert bench.memory["fabrics"] == before
    assert not bench.node.fail_safe.is_armed
    assert len(guest.stack.sessions) == 0
    assert len(owner.read("OperationalCredentials", "TrustedRootCertificates")) == 1


def test_the_node_is_stored_before_it_is_bound_and_that_may_call_it_off(bench):
    def store(session):
        assert (session.peer_node, bench.node.fail_safe.is_armed) == (NODE_ID, True)
        raise MatterError("The flash is full.")

    with pytest.raises(CommissioningError, match=r"storing the node\. The flash is full"):
        bench.admin().commission(bench.passcode, before_complete=store)
    assert len(bench.node.fabrics) == 0


def test_pairing_twice_says_so(bench, owner):
    with pytest.raises(CommissioningError, match="on this hub's fabric already"):
        owner.commission(owner.open_window().passcode)
    assert owner.read("OperationalCredentials", "CommissionedFabrics") == 1


def test_a_node_that_moved_is_looked_up(bench):
    admin = bench.admin()

    def move():
        bench.wire.ports["wifi:moved"] = bench.wire.ports.pop(DEVICE)

    async def look_up():
        bench.port.address = "wifi:moved"
        return "wifi:moved"

    after(bench, "ArmFailSafe", lambda: bench.node.fabrics and move())
    admin.commission(bench.passcode, look_up=look_up)
    assert admin.session.address == "wifi:moved"
    assert not bench.node.fail_safe.is_armed


def test_a_lost_answer_to_the_last_step_is_asked_for_again(bench):
    lost = []
    after(bench, COMPLETE, lambda: lost or lost.append(lose_answers(bench, 6)))
    assert bench.owner().read("OperationalCredentials", "CommissionedFabrics") == 1


def test_silence_at_the_last_step_is_uncertain(bench):
    after(bench, COMPLETE, lambda: bench.wire.cut.add(DEVICE))
    with pytest.raises(CommissioningError) as failure:
        bench.owner()
    assert (failure.value.step, failure.value.uncertain) == (COMPLETE, True)
    assert len(bench.node.fabrics) == 1


@pytest.mark.parametrize("seed", range(12))
def test_on_a_bad_network_the_result_tells_the_truth(seed):
    bench = Bench(seed=seed)
    bench.wire.trouble = 0.2
    try:
        bench.owner()
        possible = {1}
    except CommissioningError as error:
        possible = {0, 1} if error.uncertain else {0}
    bench.advance(61)
    assert len(bench.node.fabrics) in possible


def test_a_window_has_a_new_code_which_replaces_the_hubs_last(bench, owner):
    first, second = owner.open_window(), owner.open_window()
    assert len({bench.passcode, first.passcode, second.passcode}) == 3
    assert setup_code.parse(setup_code.qr(second))[3:5] == (0xFFF1, 0x8000)
    with pytest.raises(CommissioningError, match="passcode is wrong"):
        bench.admin().commission(first.passcode)
    bench.admin().commission(second.passcode)
    assert owner.read("OperationalCredentials", "CommissionedFabrics") == 2


def test_another_controllers_window_is_left_alone(bench, owner):
    code = bench.invited(owner).open_window()
    with pytest.raises(MatterError, match="Another controller has opened"):
        owner.open_window()
    bench.admin().commission(code.passcode)


@pytest.mark.parametrize("seconds", [179, 901])
def test_a_window_of_the_wrong_length_is_refused(owner, seconds):
    with pytest.raises(MatterError, match="180 to 900"):
        owner.open_window(seconds)


@pytest.mark.parametrize("answer_is_lost", [False, True])
def test_leaving_removes_only_the_hubs_fabric(bench, owner, answer_is_lost):
    guest = bench.invited(owner)
    if answer_is_lost:
        after(bench, "RemoveFabric", lambda: lose_answers(bench, 6))
    guest.leave()
    assert len(guest.stack.sessions) == 0
    with pytest.raises(NoSharedRoot):
        guest.case()
    assert owner.read("OperationalCredentials", "CommissionedFabrics") == 1


def test_leaving_fails_if_the_node_never_heard_it(bench, owner):
    carry, count = bench.wire.carry, len(bench.wire.sent)
    # The read of the fabric's index gets through. The request after it and its repeats do not.
    bench.wire.carry = lambda source, destination, datagram: (
        bench.wire.sent.append(None)
        if 3 <= len(bench.wire.sent) - count < 8
        else carry(source, destination, datagram)
    )
    with pytest.raises(NoAnswer):
        owner.leave()
    assert len(bench.node.fabrics) == 1
