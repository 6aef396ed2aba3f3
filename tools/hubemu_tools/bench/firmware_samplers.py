"""The firmware developer's loop, with each command a process, as it is when typed."""

import shutil
from pathlib import Path
from tempfile import mkdtemp
from time import perf_counter, sleep

from hubemu.errors import HubError
from hubemu.firmware_image import Trust, verify
from hubemu.firmware_image.sources import STOCK_FOLDER
from hubemu.mcp_client import McpClient
from hubemu_tools.lan_client import LanClient

from .errors import BenchFailed
from .rig import Rig, address_of, hubctl
from .samplers import Sampler, after_one_unmeasured

_POLL_SECONDS = 0.02
_PATIENCE_SECONDS = 30


class _Checkout:
    """A copy of the firmware. Each edit gives one tool a title that it never had."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.top = Path(mkdtemp(dir=rig.scratch))
        self.folder = shutil.copytree(STOCK_FOLDER, self.top / "firmware")
        self.image = self.top / "firmware.bin"
        self.title = ""
        self._stock = (self.folder / "tools.py").read_text("utf-8")
        self._edits = 0

    def edit(self) -> None:
        self._edits += 1
        self.title = f"Edit {self._edits} in {self.top.name}"
        source = f"{self._stock}\nTOOLS[0].title = {self.title!r}\n"
        (self.folder / "tools.py").write_text(source, "utf-8")

    def build(self) -> None:
        _run(self._rig, "build", str(self.folder), "-o", str(self.image))


class _Target:
    def __init__(self, rig: Rig, checkout: _Checkout) -> None:
        self.state = ("--state", str(checkout.top / "state"))
        self._rig, self._checkout = rig, checkout
        options = ("--port", "0", "--json", "--exit-with-stdin")
        self._address = address_of(rig.keep(hubctl("run", *self.state, *options)))

    def shows_edit(self) -> bool:
        try:
            with LanClient(*self._address, self._rig.key) as client:
                tools = McpClient(client.exchange).request("tools/list")["tools"]
        except HubError:
            return False  # It is off the LAN while it is flashed.
        return bool(tools[0]["title"] == self._checkout.title)

    def check_reply(self) -> None:
        if not self.shows_edit():
            raise BenchFailed("The hub does not run the firmware that was flashed.")


def build(rig: Rig) -> Sampler:
    checkout = _Checkout(rig)

    def sample() -> float:
        checkout.edit()
        began = perf_counter()
        checkout.build()
        spent = perf_counter() - began
        image = verify(checkout.image.read_bytes(), Trust(rig.config))
        if checkout.title.encode() not in image.modules["tools"]:
            raise BenchFailed("The image that was built lacks the edit.")
        return spent

    return after_one_unmeasured(sample)


def flash(rig: Rig) -> Sampler:
    checkout = _Checkout(rig)
    hub = _Target(rig, checkout)

    def sample() -> float:
        checkout.edit()
        checkout.build()
        began = perf_counter()
        _run(rig, "flash", str(checkout.image), *hub.state)
        spent = perf_counter() - began
        hub.check_reply()
        return spent

    return after_one_unmeasured(sample)


def edit_to_reply(rig: Rig) -> Sampler:
    checkout = _Checkout(rig)
    hub = _Target(rig, checkout)

    def sample() -> float:
        began = perf_counter()
        checkout.edit()
        with rig.start(hubctl("flash", str(checkout.folder), *hub.state, "--json")) as command:
            while not hub.shows_edit() and perf_counter() < began + _PATIENCE_SECONDS:
                sleep(_POLL_SECONDS)
            spent = perf_counter() - began
            command.read_line()
        hub.check_reply()
        return spent

    return after_one_unmeasured(sample)


def _run(rig: Rig, *arguments: str) -> None:
    with rig.start(hubctl(*arguments, "--json")) as command:
        command.read_line()  # One that fails prints no result.
