import marshal

import cbor2
import pytest

from hubemu_cpc import CpcUsageError, Primary, Secondary
from tests.cpc.helpers import ECHO, Pair, connected


def carry_on(pair):
    """Use the link, and return all that can be seen of it."""
    wire = []
    pair.use_line(lambda data: wire.append(data) or [data])
    for end in pair.lines:
        end.send(ECHO, b"more", pair.now)
        wire.append((end.deadline, end.max_message))
    pair.secondary.listen(5, pair.now)
    pair.primary.connect(5, pair.now)
    pair.settle()
    return wire, pair.primary.info, pair.events(pair.primary), pair.events(pair.secondary)


@pytest.mark.parametrize("codec", [marshal, cbor2])
def test_restored_ends_behave_as_the_originals(codec):
    pair = connected()
    for end in (pair.primary, pair.primary, pair.secondary):
        end.send(ECHO, b"before", pair.now)
    pair.settle()
    copy = Pair()
    copy.now = pair.now
    for original, fresh in zip(pair.lines, copy.lines, strict=True):
        pair.events(original)
        state = codec.loads(codec.dumps(original.save()))
        assert state == original.save()
        fresh.restore(state)
    assert carry_on(copy) == carry_on(pair)


def test_link_that_is_down_stays_down():
    primary = Primary()
    primary.restore(Primary().save())
    assert (primary.is_ready, primary.info) == (False, None)


def test_save_refuses_until_the_message_and_its_ack_have_left():
    pair = connected()
    pair.primary.send(ECHO, b"x", pair.now)
    pair.transfer(pair.primary)
    for end in pair.lines:
        with pytest.raises(CpcUsageError, match="in flight"):
            end.save()


@pytest.mark.parametrize("state", [{}, Secondary().save(), Primary().save() | {"channels": [[]]}])
def test_restore_refuses_other_data(state):
    with pytest.raises(CpcUsageError, match="not the saved state of a primary"):
        Primary().restore(state)
