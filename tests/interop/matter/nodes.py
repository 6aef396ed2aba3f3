"""Matter peers, each in a process of its own. All but the export need the private network.

Values are JSON, with bytes as `{"hex": ...}` and fields named as the peer names them. matter.js
shows a bitmap as a dict of its bits, and CHIP as a number. `MATTER_LOG_LEVEL=debug` makes
matter.js tell all.
"""

import shutil
import time
from contextlib import ExitStack
from pathlib import Path

from hubemu_tools.bench.namespace import in_private_root
from tests.interop import peers
from tests.interop.matter import namespace

VENDOR, PRODUCT = 0xFFF1, 0x8000
EVERYTHING = (None, None, None)

_HERE = Path(__file__).parent


def eventually(condition, seconds=30):
    """Wait for a true result, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.02)
    return result


def export_attestation(folder, vendor=VENDOR, product=PRODUCT):
    """Write paa, pai, dac, dac-key and declaration, each as `.der`. CHIP accepts this set."""
    with _matter_js("ask_attestation.mjs", folder) as ask:
        for name, content in ask("credentials", vendor, product).items():
            (folder / f"{name}.der").write_bytes(bytes.fromhex(content["hex"]))
    return folder


def _matter_js(script, folder):
    peers.require(peers.NODE_MODULES / "@matter/main")
    return peers.conversation(peers.NODE, _HERE / script, peers.NODE_MODULES, folder)


class _Peer(ExitStack):
    def _talk(self, conversation):
        namespace.require()
        self._ask = self.enter_context(conversation)


class MatterJsDevice(_Peer):
    """A "light", "lock" or "bridge" on endpoint 1, open to `code` and `qr` until commissioned.

    Clusters and attributes have matter.js's names, such as "levelControl" and "currentLevel".
    """

    def __init__(self, kind, folder, passcode=20202021, discriminator=3840, bridged=()):
        super().__init__()
        self._kind, self._folder, self._bridged = kind, folder, dict(bridged)
        self._secrets = {"passcode": passcode, "discriminator": discriminator}
        self.start()

    def start(self, port=0):
        """After `kill` or `stop`: the same device, on any free port unless one is given."""
        self._talk(_matter_js("ask_device.mjs", self._folder))
        try:
            started = self._ask("start", self._kind, self._secrets | {"port": port}, self._bridged)
        except BaseException:
            self.kill()
            raise
        self.code, self.qr = started["manualPairingCode"], started["qrPairingCode"]
        self.port = started["port"]

    def kill(self):
        """Cut the power."""
        self.close()

    def stop(self):
        """Shut down in good order, which ends sessions and says goodbye on mDNS."""
        self._ask("stop")
        self.close()

    def state(self, cluster, endpoint=1):
        return self._ask("state", endpoint, cluster)

    def set(self, cluster, endpoint=1, **values):
        self._ask("set", endpoint, cluster, values)

    def mistype(self, cluster_id, attribute_id, schema):
        """From now on encode this attribute of endpoint 1 wrongly, for example as "TlvInt16"."""
        self._ask("mistype", cluster_id, attribute_id, schema)

    def commands(self):
        """`endpoint`, `name` ("OnOff.On") and `fields` of each since `start`, but the root's."""
        return self._ask("commands")

    def fabrics(self):
        return self._ask("fabrics")

    def add(self, name, kind):
        """Bridge a "light", "lock", "plug", "contact" or "temperature". Returns its endpoint."""
        self._bridged[name] = kind
        return self._ask("add", name, kind)

    def remove(self, name):
        del self._bridged[name]
        self._ask("remove", name)

    def complaints(self):
        """The warnings that it has logged since the last call."""
        return self._ask("complaints")


class Controller(_Peer):
    """A path is (endpoint, cluster, element), by ID or by name, with None as a wildcard.

    A report has `endpoint`, `cluster`, `element`, `name` ("OnOff.OnOff"), an event's `number`, and
    one of `value`, `status` and `problem`: why the peer's own model does not accept the value.
    """

    def discover(self, seconds=3, **wanted):
        """By one of `longDiscriminator`, `shortDiscriminator` and `vendorId`."""
        return self._ask("discover", wanted, seconds)

    def commission(self, code):
        """From a manual or QR code. Returns the `node` that the other methods take."""
        return self._ask("commission", code)

    def instance(self, node_id):
        """The DNS-SD name that a node would have on this controller's fabric."""
        return self._ask("instance", node_id)

    def seek(self, node_id):
        """Start to look for that node and to open a session with it, without waiting."""
        self._ask("seek", node_id)

    def read(self, node, *attributes, events=()):
        return self._ask("read", node, attributes, events)

    def value(self, node, *path):
        (report,) = self.read(node, path)
        assert "value" in report, report
        return report["value"]

    def problems(self, node):
        """Read everything. Returns what was refused, did not decode, or is listed but absent."""
        reports = self.read(node, EVERYTHING)
        assert reports, "the node reported nothing"
        reported = {(each["endpoint"], each["cluster"], each["element"]) for each in reports}
        return [each for each in reports if "value" not in each] + [
            each | {"problem": f"attribute {attribute} is listed, and was not reported"}
            for each in reports
            if each["name"].endswith(".AttributeList")
            for attribute in each.get("value", ())
            if (each["endpoint"], each["cluster"], attribute) not in reported
        ]

    def write(self, node, path, value, timed_ms=0):
        """Returns the status."""
        return self._ask("write", node, path, value, timed_ms)["status"]

    def invoke(self, node, path, fields=None, timed_ms=0):
        """Returns `status`, and a response's `fields`. It is timed only if asked to be."""
        return self._ask("invoke", node, path, fields, timed_ms)

    def subscribe(self, node, *attributes, events=(), max_seconds=10):
        return self._ask("subscribe", node, attributes, events, max_seconds)

    def reports(self, subscription):
        """Those since the last call, from the priming ones on. The last may be named "lapsed"."""
        return self._ask("reports", subscription)

    def remove(self, node):
        """Take the node off the fabric."""
        self._ask("remove", node)

    def forget(self, node):
        """Stop talking to a node that has gone."""
        self._ask("forget", node)


class MatterJs(Controller):
    def __init__(self, folder):
        super().__init__()
        self._talk(_matter_js("ask_matter_js.mjs", folder))

    def complaints(self):
        """The warnings that it has logged since the last call."""
        return self._ask("complaints")


class Chip(Controller):
    def __init__(self, folder, *trusted_roots):
        super().__init__()
        root, roots = folder / "root", folder / "roots"
        root.mkdir()
        roots.mkdir()
        for each in trusted_roots:
            shutil.copy(each, roots)
        unshare, *options = in_private_root(root)
        python = [peers.require(peers.CHIP_PYTHON), "-P"]
        script = [*python, _HERE / "ask_chip.py", folder / "storage.json", roots]
        self._talk(peers.conversation(Path(shutil.which(unshare) or unshare), *options, *script))
