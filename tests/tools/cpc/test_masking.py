import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu_tools.cpc.capture import Capture
from hubemu_tools.cpc.display import Display, frame_line
from hubemu_tools.cpc.watcher import Watcher
from tests.tools.cpc.samples import EZSP_13, HARMLESS, SECRET, SECRETS


class Lines(Display):
    def __init__(self):
        super().__init__(shows_frames=True, may_draw=False, on_broken=None)
        self.lines, self.packets = [], []

    def frame(self, *details):
        self.lines.append(frame_line(*details))
        self.packets.append(details[2].packet)

    def news(self, line):
        self.lines.append(line)


def watched(*frames, capture=None):
    watcher = Watcher(shown := Lines())
    watcher.capture = capture
    for endpoint, frame in frames:
        watcher.frame(endpoint, True, frame)
    return shown


@pytest.mark.parametrize("start", [[], [(5, EZSP_13)]], ids=["version unknown", "EZSP 13"])
@pytest.mark.parametrize("name", SECRETS)
def test_no_part_of_a_secret_is_shown_or_captured(name, start, tmp_path):
    assert SECRET in SECRETS[name][1]
    capture = Capture(tmp_path / "capture")
    line = watched(*start, SECRETS[name], capture=capture).lines[-1]
    capture.close()
    assert "bytes masked)" in line
    for at in range(len(SECRET) - 2):
        assert SECRET[at : at + 3].hex() not in line
        assert SECRET[at : at + 3] not in (tmp_path / "capture").read_bytes()


@pytest.mark.parametrize("words", HARMLESS)
def test_a_harmless_frame_is_shown_whole(words):
    line = watched((5, EZSP_13), HARMLESS[words]).lines[-1]
    assert line.endswith(f"to-radio   {words}  {HARMLESS[words][1].hex()}")


@given(st.sampled_from([*SECRETS.values(), *HARMLESS.values()]), st.integers(0, 30), st.binary())
def test_any_bytes_can_be_put_into_words(sample, cut, more):
    endpoint, frame = sample[0], sample[1][:cut] + more
    packet = watched((5, EZSP_13), (endpoint, frame)).packets[-1]
    assert frame.startswith(packet.shown) and packet.size == len(frame)


def test_a_capture_that_cannot_go_on_says_so_once(tmp_path):
    capture = Capture(tmp_path / "capture")

    def fail(*_):
        raise OSError(28, "No space left on device")

    capture._writer.packet = fail
    lines = watched((90, b"a"), (90, b"b"), capture=capture).lines
    assert [("No space left" in line) for line in lines] == [False, True, False]
