"""Our TLV against that of the official Matter SDK."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu_firmware.tlv import Members, Signed, Single, decode, encode
from tests.firmware.test_tlv import TAGS, values
from tests.interop import peers

pytestmark = pytest.mark.interop


@pytest.fixture(scope="module")
def ask():
    with peers.conversation(peers.CHIP_PYTHON, "-m", "tests.interop.matter.ask_chip_tlv") as ask:
        yield ask


def test_we_read_every_type_and_tag_form(ask):
    numbers = [0, 2**64 - 1, Signed(-129), Signed(5), Single(1.5), 0.1]
    assert decode(bytes.fromhex(ask("written"))) == {
        1: [*numbers, "é" * 200, b"\0", None, True],
        2: Members([(3, 1), (None, False)]),
        (0, 70_000): 1,
        (None, 7): 2,
        (0xFFF1DEED, 1): 3,
    }


@given(tag=TAGS)
def test_the_sdk_reads_every_tag(ask, tag):
    assert ask("tags", encode({tag: 1}).hex()) == [tag if isinstance(tag, int) else list(tag)]


# Its writer fails on the longest tag form, and its lists take no profile tags.
@given(value=values(st.integers(0, 255)))
def test_the_sdk_reads_what_we_write(ask, value):
    assert decode(bytes.fromhex(ask("rewritten", encode(value).hex()))) == value
