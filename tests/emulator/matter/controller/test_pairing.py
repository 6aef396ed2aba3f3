import subprocess
import sys
from random import Random

import pytest

from hubemu.clock import SECOND
from hubemu.matter import setup_code
from hubemu.matter.attestation import make_credentials
from hubemu.matter.errors import MatterError
from hubemu_firmware.board import ACKNOWLEDGED, ATTRIBUTE, COMMAND, DROPPED, REJECTED, UNPROVEN

from .bench import HUB, ON_OFF, Bench


def with_discriminator(device, discriminator):
    device.memory["factory"]["discriminator"] = discriminator
    device.restart()
    return setup_code.SetupCode(device.memory["factory"]["passcode"], discriminator)


def test_the_fabric_is_made_on_first_use_and_outlasts_a_reboot(bench):
    assert bench.storage.names() == []
    first = bench.pair()
    bench.reboot()
    second = bench.pair()
    assert bench.host.nodes() == [first.id, second.id]
    assert len(first.id) == 16
    assert bench.outcomes([bench.read(first), bench.read(second)]) == [ACKNOWLEDGED] * 2
    assert bench.heap_is_free


def test_records_of_another_format_are_not_misread(bench):
    device = bench.pair()
    bench.reboot()
    for name in bench.storage.names():
        bench.storage.put(name, b"\x02" + bench.storage.get(name)[1:])
    bench.read(device)
    with pytest.raises(MatterError, match="format 2"):
        bench.settle()


def test_a_home_without_matter_loads_none_of_it():
    script = """
import sys
from hubemu.clock import Clock
from hubemu.esp32.storage import Storage, mount
from hubemu.esp32.stored_flash import factory_flash
from hubemu.matter.controller.host import MatterHost
from tests.emulator.matter.wire import Wire
host = MatterHost(Clock(), Wire().port("a"), Storage(mount(factory_flash()), "matter"), *[None] * 5)
host.boot(), host.nodes(), host.restore(host.save())
host.cancel("a"), host.forget("1"), host.close()
heavy = ("hubemu.matter.model", "hubemu.matter.transport", "cryptography", "cbor2")
print([name for name in heavy if name in sys.modules])
host.access(6, "command", 0)
print([name for name in heavy if name in sys.modules])
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["[]", "['hubemu.matter.model']"]


@pytest.mark.parametrize(
    ("cluster", "sort", "element", "expected"),
    [
        (ON_OFF, COMMAND, 2, {"administer": False, "timed": False}),
        (0x101, COMMAND, 1, {"administer": False, "timed": True}),
        (0x101, COMMAND, 0x1A, {"administer": True, "timed": True}),
        (0x1F, ATTRIBUTE, 0, {"administer": True, "timed": False}),
        (ON_OFF, ATTRIBUTE, 0x4003, {"administer": False, "timed": False}),
        (ON_OFF, COMMAND, 0xFFF1_0001, None),
        (0xFFF1_FC00, ATTRIBUTE, 0, None),
    ],
)
def test_access_follows_the_standard(bench, cluster, sort, element, expected):
    assert bench.host.access(cluster, sort, element) == expected


def test_a_long_discriminator_picks_one_node(bench):
    other, meant = bench.place(), bench.place()
    with_discriminator(other, 0x301)
    code = setup_code.qr(with_discriminator(meant, 0x302))
    assert bench.end_of(bench.ask("commission", code, ""))[0] == ACKNOWLEDGED
    assert len(meant.node.fabrics) == 1
    assert other.address not in {destination for _, destination, _ in bench.wire.sent}


def test_codes_that_share_a_short_discriminator_each_find_their_node(bench):
    devices = [bench.place() for _ in range(4)]
    codes = [with_discriminator(each, 0x300 + n) for n, each in enumerate(devices)]
    tickets = [bench.ask("commission", setup_code.manual(code), "") for code in reversed(codes)]
    assert bench.outcomes(tickets) == [ACKNOWLEDGED] * 4
    assert [len(each.node.fabrics) for each in devices] == [1] * 4


def test_each_address_of_a_candidate_is_tried(bench):
    device = bench.place()
    [record] = bench.wire.ports[device.address].records
    bench.wire.ports[device.address].records = []
    ticket = bench.ask("commission", device.node.setup_code, "")
    bench.advance(1)
    bench.wire.ports[HUB].on_record(record._replace(addresses=("wifi:nobody", device.address)))
    assert bench.end_of(ticket)[0] == ACKNOWLEDGED


def test_a_node_that_appears_during_the_search_is_found(bench):
    device = bench.place()
    bench.wire.cut.add(device.address)
    ticket = bench.ask("commission", device.node.setup_code, "")
    bench.advance(20)
    bench.wire.cut.clear()
    assert bench.end_of(ticket)[0] == ACKNOWLEDGED


def test_a_search_gives_up_and_says_what_it_looked_for(bench):
    code = setup_code.SetupCode(20202021, 3840)
    long, short = (bench.ask("commission", f(code), "") for f in (setup_code.qr, setup_code.manual))
    error = "No device with discriminator 3840 was ready to pair within 30 s."
    assert bench.end_of(long) == (DROPPED, {"error": error})
    assert "short discriminator 15" in bench.end_of(short)[1]["error"]
    assert bench.clock.now == 30 * SECOND
    assert bench.storage.names() == []


def test_a_wrong_passcode_is_not_repeated_in_the_error(bench):
    code = with_discriminator(bench.place(), 3840)._replace(passcode=20202021)
    outcome, result = bench.end_of(bench.ask("commission", setup_code.qr(code), ""))
    assert outcome == REJECTED
    assert "discriminator 3840 took the code" in result["error"]
    assert "20202021" not in result["error"]
    assert bench.host.nodes() == []


def test_a_mistyped_code_sends_nothing(bench):
    assert bench.end_of(bench.ask("commission", "1234", ""))[0] == DROPPED
    assert bench.wire.sent == []
    assert bench.heap_is_free


def test_an_untrusted_device_is_left_as_it_was(bench):
    device, trusted = bench.place(), bench.roots
    bench.roots = [make_credentials(Random(9)).paa]
    outcome, result = bench.end_of(bench.commission(device))
    assert (outcome, bench.host.nodes(), len(device.node.fabrics)) == (REJECTED, [], 0)
    assert "attestation" in result["error"]
    bench.roots = trusted
    assert bench.end_of(bench.commission(device))[0] == ACKNOWLEDGED


def test_whenever_the_power_goes_no_node_is_left_on_a_fabric_that_forgot_it():
    whole = Bench()
    whole.pair()
    for instant in range(whole.clock.now - 16_000, whole.clock.now + 1, 2_000):
        bench = Bench()
        device = bench.place()
        bench.commission(device)
        bench.clock.run_until(instant)
        bench.reboot()
        bench.advance(61)
        assert len(device.node.fabrics) <= len(bench.host.nodes())
        for node in bench.host.nodes():
            assert bench.end_of(bench.ask("remove", node))[0] == ACKNOWLEDGED
        assert (len(device.node.fabrics), bench.host.nodes()) == (0, [])


def test_a_node_that_may_have_joined_unheard_stays_stored_until_it_has_left(bench):
    device = bench.place()
    ticket = bench.commission(device)
    bench.run_until(bench.host.nodes)
    bench.wire.cut.add(device.address)
    bench.run_until(lambda: ticket in bench.firmware.finished)
    assert bench.firmware.finished[ticket][0] == UNPROVEN
    assert len(device.node.fabrics) == len(bench.host.nodes()) == 1
    bench.wire.cut.clear()
    bench.settle()
    assert len(device.node.fabrics) == len(bench.host.nodes()) == 0
    assert bench.heap_is_free


@pytest.mark.parametrize("stored_already", [False, True])
def test_a_cancelled_pairing_leaves_nothing_behind(bench, stored_already):
    device = bench.place()
    ticket = bench.commission(device)
    bench.run_until(bench.host.nodes if stored_already else lambda: len(device.node.fabrics))
    bench.call("cancel", ticket)
    bench.settle()
    assert (len(device.node.fabrics), bench.host.nodes(), bench.firmware.calls) == (0, [], [])
    assert bench.heap_is_free


def test_a_shared_node_joins_a_second_hub(bench):
    device = bench.pair()
    outcome, codes = bench.end_of(bench.ask("share", device.id, 180))
    assert outcome == ACKNOWLEDGED
    assert setup_code.parse(codes["code"]).passcode == setup_code.parse(codes["qr"]).passcode
    bench.flash.erase(0x10000, bench.flash.size - 0x10000)
    bench.reboot()
    assert bench.end_of(bench.ask("commission", codes["qr"], ""))[0] == ACKNOWLEDGED
    assert len(device.node.fabrics) == 2


def test_removal_ends_all_that_concerns_the_node(bench):
    device = bench.followed()
    tickets = [bench.subscribe(device), *(bench.ask("remove", device.id) for _ in range(2))]
    assert bench.outcomes(tickets) == [UNPROVEN, ACKNOWLEDGED, DROPPED]
    assert (len(device.node.fabrics), bench.host.nodes()) == (0, [])
    bench.wire.sent.clear()
    bench.advance(600)
    assert bench.wire.sent == []
    assert bench.heap_is_free
    assert bench.end_of(bench.commission(device))[1]["node"] != device.id


def test_a_node_that_does_not_answer_is_kept_until_it_is_forgotten(bench):
    device = bench.followed()
    bench.wire.cut.add(device.address)
    assert bench.end_of(bench.ask("remove", device.id))[0] == DROPPED
    assert bench.host.nodes() == [device.id]
    waiting = bench.toggle(device)
    bench.call("forget", device.id)
    assert bench.host.nodes() == []
    assert bench.end_of(waiting)[0] == DROPPED
    bench.advance(10)
    bench.wire.sent.clear()
    bench.advance(600)
    assert HUB not in {source for source, _, _ in bench.wire.sent}
