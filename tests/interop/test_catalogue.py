"""The catalogue against zigbee-herdsman-converters, and against an export of the real ledger."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hubemu.catalogue import catalogue
from hubemu.catalogue.store import ZIGBEE_TABLE
from tests.catalogue_support import ledger_server, real_ledger

from .peers import NODE, ROOT, TEST_DATA, require

__all__ = ["real_ledger"]
pytestmark = pytest.mark.interop

CONVERTERS = ROOT / ".peers/catalogue/node_modules/zigbee-herdsman-converters"


def node(script, stdin=b""):
    return subprocess.check_output([require(NODE), script, require(CONVERTERS)], input=stdin)


def served_lists():
    """The export's rows under the names of the REST API, with none of our own reading of it."""
    products, vendors = (
        yaml.load(require(TEST_DATA / f"dcl/dcl-{name}.yaml").read_bytes(), yaml.CSafeLoader)
        for name in ("products", "vendors")
    )
    certified = []
    for row in products:
        row.update(ids := {"vid": row.pop("vendorId"), "pid": row.pop("productId")})
        for added in ("certificationDate", "certificateId", "softwareVersionString"):
            row.pop(added, None)
        for version in row.pop("certifiedSoftwareVersions", ()):
            status = {"softwareVersion": version, "certificationType": "matter", "value": True}
            certified.append(ids | status)
    vendors = [{"vendorID": row["specId"], "vendorName": row["name"]} for row in vendors]
    return {"model": products, "vendorInfo": vendors, "certifiedModel": certified}


def test_the_shipped_table_is_what_the_script_exports():
    exported = node(ROOT / "tools/hubemu_tools/scripts/export_zigbee_models.mjs")
    assert exported.splitlines() == ZIGBEE_TABLE.read_bytes().splitlines()
    source = catalogue().stats()["zigbee"]["source"]
    assert "{name} {version}".format(**source) in ZIGBEE_TABLE.with_name("NOTICE").read_text()


def test_the_converters_know_our_identities_as_the_same_models():
    models = [each for each in catalogue().search(limit=None).models if each.zigbee.identities]
    asked = [
        {"manufacturer": identity.manufacturer or model.brand, "model": identity.model}
        for model in models
        for identity in model.zigbee.identities[:1]
    ]
    answers = json.loads(
        node(Path(__file__).with_name("catalogue") / "identify.mjs", json.dumps(asked).encode())
    )
    agreed = sum(
        answer in (f"{model.brand} {model.model}", model.zigbee.white_label_of)
        for model, answer in zip(models, answers, strict=True)
    )
    # The rest are told apart by more than these two strings, such as their endpoints.
    assert agreed > 0.97 * len(models) > 5000


def test_an_update_over_http_gives_what_the_export_does(real_ledger, tmp_path, monkeypatch):
    monkeypatch.setenv("HUBEMU_CONFIG", str(tmp_path))
    with ledger_server(served_lists(), most_rows=700) as url:
        command = [sys.executable, "-m", "hubemu_tools", "catalogue", "update", "--url", url]
        subprocess.run(command, check=True)
    assert catalogue().search(limit=None) == real_ledger.search(limit=None)
    matter = catalogue().stats()["matter"]
    assert matter["source"]["name"] == url
    assert (matter["leftOut"]["uncertified"], matter["leftOut"]["utilityType"]) == (837, 7)
    assert matter["editions"] + sum(matter["leftOut"].values()) == 4959


def test_every_real_product_is_found_by_its_name_and_its_ids(real_ledger):
    for model in real_ledger.search(limit=None).models:
        assert real_ledger.find(model.name) == model
        for edition in model.matter:
            assert real_ledger.find(edition.ids).matter == (edition,)
    assert real_ledger.find("Eve Energy (Europe)").matter[0].ids == "0x130A:0x0050"
    assert real_ledger.search("轨道灯").models[0].brand == "lipro"


def test_the_docs_give_the_counts(real_ledger):
    stats, page = real_ledger.stats(), (ROOT / "docs/catalogue.md").read_text("utf-8")
    for counts in (stats, stats["zigbee"], stats["matter"]):
        assert "| {models:,} | {brands:,} | {withCapabilities:,} |".format(**counts) in page
