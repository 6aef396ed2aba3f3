"""Reads attributes with the SDK's cluster library, and writes them as Home Assistant does."""

from base64 import b64encode

from chip.clusters import ClusterObjects, Objects  # noqa: F401 (it fills the tables)
from chip.tlv import TLVReader

from hubemu_tools.bench.scripts.serve import serve


def as_json(value):
    if isinstance(value, dict):
        return {str(tag): as_json(each) for tag, each in value.items()}
    if isinstance(value, list):
        return [as_json(each) for each in value]
    return b64encode(value).decode() if isinstance(value, bytes) else value


def decoded(reports):
    """Each path's value, and the paths whose value is not of the type that the library has."""
    values, mistyped = {}, []
    for path, text in reports.items():
        _, cluster, attribute = map(int, path.split("/"))
        raw = TLVReader(bytes.fromhex(text)).get()["Any"]
        values[path] = as_json(raw)
        if known := ClusterObjects.ALL_ATTRIBUTES.get(cluster, {}).get(attribute):
            try:
                known.FromTagDictOrRawValue(raw)
            except ValueError:
                mistyped.append(path)
    return values, mistyped


serve(decoded)
