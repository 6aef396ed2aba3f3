"""Spinel as a radio with no Thread stack speaks it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu import ServedRadio
from hubemu.clock import SECOND, Clock
from hubemu.mg24.raw_radio import RawRadio
from tests.emulator.served_radio.support import HOME, Host

TRANSMIT = "830371 0500 {}88010000 0b"


class Bench:
    def __init__(self):
        self.clock, self.sent = Clock(), []
        self.radio = RawRadio(self.clock, "0102030405060708", self.sent.append, lambda: False)

    def __call__(self, request):
        self.sent.clear()
        self.radio.receive(bytes.fromhex(request))
        self.clock.run_until(self.clock.now + SECOND)
        assert all(int.from_bytes(each[:2]) == len(each) - 2 for each in self.sent)
        return "|".join(each[2:].hex() for each in self.sent)


@pytest.mark.parametrize(
    "dialogue",
    [
        {"810205": "810605 22 8104 40 41", "82028b24": "82068b24 6f", "8302b001": "8306b001 0a"},
        {"910321 0f": "910621 0f", "920221": "920621 0f", "a20221": "a20621 0b"},
        {"910321 0f": "910621 0f", "9001 02": "900600 72", "920221": "920621 0b"},
        {"810321 05": "810600 03", "810321": "810600 09", "81027f": "810600 0d"},
        {"81038010 0101": "810600 00", "81028010": "810600 0d"},
        {"81048426 3412": "81078426 3412", "82058426 3412": "82088426 3412"},
        {"83058426 3412": "830600 14", "83048526 3412": "830600 09"},
        {"810331 0f": "810631 0f", "820330 02": "820630 02|800639 0f9c|800630 00"},
        {TRANSMIT.format("41"): "830600 04"},
        {"810320 01": "810620 01", TRANSMIT.format("61"): "830600 11 0000"},
        {
            "810320 01": "810620 01",
            TRANSMIT.format("41"): f"830600 00 0000 0000 00 80 0000 0a00{'00' * 10}"
            f" 0100 00 0500{'00' * 5}",
        },
    ],
)
def test_it_answers(dialogue):
    ask = Bench()
    assert list(map(ask, dialogue)) == [each.replace(" ", "") for each in dialogue.values()]


PROPERTIES = ["", "20", "21", "30", "31", "32", "71", "8426", "8526", "8210", "ffffff"]


@given(st.lists(st.tuples(st.integers(0, 8), st.sampled_from(PROPERTIES), st.binary(max_size=9))))
def test_no_request_upsets_it(requests):
    ask = Bench()
    for command, wanted, value in requests:
        ask(value.hex())
        assert ask(f"91{command:02x}{wanted}{value.hex()}").startswith(("91", "90"))


def test_a_transmits_result_can_be_lost():
    with ServedRadio(HOME, image="rcp") as radio, Host(radio.port) as host:
        host.start(12)
        host.ask(12, bytes.fromhex("81032001"))
        fault = radio.fault("result-lost", count=1)
        host.do("send", 12, bytes.fromhex(TRANSMIT.format("41")))
        assert host.ask(12, bytes.fromhex("8400")).hex() == "000484060000"
        assert fault.hits == 1
