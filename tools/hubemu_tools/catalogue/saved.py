"""Reads the three lists from saved files: the REST API's replies, or matter-survey's YAML."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import msgspec

from hubemu.catalogue import CatalogueError
from hubemu.catalogue.ledger import Certificate, Lists, Product, Vendor, check_format
from hubemu.document import Item, from_yaml

from . import replies
from .replies import ROUTES, Reply

_YAML = (".yaml", ".yml")


def read(paths: Iterable[Path]) -> Lists:
    """The files together must hold all of each list."""
    lists = Lists()
    rows: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    ended: set[str] = set()
    for path in dict.fromkeys(file for given in paths for file in _files(given)):
        reply = _reply(path)
        replies.gather(lists, reply.lists, "The export")
        rows.update(reply.counts)
        for name in reply.counts:
            totals[name] = max(totals[name], reply.total)
            if not reply.next_key:
                ended.add(name)
    for name, route in ROUTES.items():
        if name not in rows:
            raise CatalogueError(f"The export has no `{name}` list. Add the reply of {route}.")
        if name not in ended or rows[name] < totals[name]:
            raise CatalogueError(f"The export has only some of the pages of {route}.")
    return lists


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = [each for each in path.iterdir() if each.suffix.lower() in (".json", *_YAML)]
    return sorted(each for each in files if not each.name.startswith("."))


def _reply(path: Path) -> Reply:
    with path.open("rb") as file:
        data = file.read(replies.MAX_BYTES + 1)
    if len(data) > replies.MAX_BYTES:
        raise CatalogueError(f"{path} is larger than {replies.MAX_BYTES >> 20} MiB.")
    if path.suffix.lower() in _YAML:
        return _survey(from_yaml(data, str(path)))
    reply = replies.parsed(data, str(path))
    check_format(reply.format, path)
    if not reply.counts:
        raise CatalogueError(f"{path} has none of the ledger's lists: {', '.join(ROUTES)}.")
    return reply


def _survey(document: Item) -> Reply:
    """`products.yaml` or `vendors.yaml` of github.com/matter-survey/site."""
    lists = Lists()
    for item in document.items("An export in YAML"):
        try:
            _add_survey_row(lists, {key.value: value for key, value in item.entries("A row")})
        except KeyError as error:
            raise item.error(f"The row has no {error}.") from None
        except msgspec.ValidationError as error:
            raise item.error(f"{error}.") from None
    counts = {"vendorInfo": len(lists.vendors)} if lists.vendors else {}
    if lists.products:
        counts |= {"model": len(lists.products), "certifiedModel": len(lists.certificates)}
    return Reply(lists, counts, None, 0, 0)


def _add_survey_row(lists: Lists, row: dict[str, Item]) -> None:
    values = {key: item.value for key, item in row.items() if item.value is not None}
    if "specId" in values:
        vendor = {"vendorID": values["specId"], "vendorName": values.get("name", "")}
        lists.vendors.append(msgspec.convert(vendor, Vendor, strict=False))
        return
    ids = {"vid": values["vendorId"], "pid": values["productId"]}
    lists.products.append(msgspec.convert(values | ids, Product, strict=False))
    name = "certifiedSoftwareVersions"
    for version in row[name].items(name) if name in values else ():
        fields = {"softwareVersion": version.value, "certificationType": "matter", "value": True}
        lists.certificates.append(msgspec.convert(ids | fields, Certificate, strict=False))
