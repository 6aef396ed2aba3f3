"""Made-up ZHA downloads, in each layout that Home Assistant has written."""

import json

IEEE, NEIGHBOUR, COORDINATOR = (
    "a4:c1:38:5e:c7:e7:01:aa",
    "54:ef:44:10:00:5e:c7:bb",
    "00:12:4b:00:5e:c7:e7:cc",
)
SHORT_ADDRESS, PIN = 0xB7A3, 80417
SECRETS = (
    *(IEEE, NEIGHBOUR, COORDINATOR),
    *(each.replace(":", "") for each in (IEEE, NEIGHBOUR, COORDINATOR)),
    *("SN-4417-0093", "Secret Street", "Nursery of Zoe", "area-of-zoe", "mesh-of-zoe"),
)
LAYOUTS = ("2022", "2024", "versioned")
UNSUPPORTED = object()

_BASIC = {4: "Acmé", 5: "Thing\0junk", 0x0D: "SN-4417-0093", 0x10: "Secret Street", 0x4000: "1.2"}
_NAMES = {0x0101: "master_pin", 0x0102: "parent_nwk"}


def download(endpoints, layout="2024", sleeps=False, **more):
    """An endpoint is its device type and its servers' values, then maybe a profile."""
    endpoints = {
        n: (kind, {0: _BASIC} | servers, *rest) for n, (kind, servers, *rest) in endpoints.items()
    }
    descriptor = {
        "logical_type": 2 if sleeps else 1,
        "frequency_band": 8,
        "mac_capability_flags": 0x80 if sleeps else 0x8E,
        "manufacturer_code": 0x1234,
        "maximum_buffer_size": 71,
        "server_mask": 0x2C00,
    }
    data = {
        "ieee": IEEE,
        "nwk": SHORT_ADDRESS,
        "manufacturer": "Acmé",
        "model": "Thing",
        "user_given_name": "Nursery of Zoe",
        "area_id": "area-of-zoe",
        "neighbors": [{"ieee": NEIGHBOUR, "extended_pan_id": COORDINATOR, "nwk": "0x0000"}],
        "routes": [{"dest_nwk": "0xB7A3"}],
        **more,
    }
    described = {str(n): _endpoint(layout, *each) for n, each in endpoints.items()}
    if layout == "versioned":
        descriptor["logical_type"] = "EndDevice" if sleeps else "Router"
        data |= {
            "version": 1,
            "nwk": "0xB7A3",
            "node_descriptor": descriptor,
            "endpoints": described,
        }
    else:
        if layout == "2022":
            fields = ", ".join(f"{key}=<Flags.A|B: {value}>" for key, value in descriptor.items())
            descriptor = f"NodeDescriptor({fields}, *is_router=True)"
        data |= {"signature": {"node_descriptor": descriptor}, "cluster_details": described}
    return {"integration_manifest": {"domain": "zha"}, "data": data}


def _endpoint(layout, device_type, servers, profile=0x0104):
    sides = {"in_clusters": servers, "out_clusters": {0x0019: {2: 77}}}
    return {"profile_id": profile, "device_type": {"id": device_type, "name": "?"}} | {
        side: _as_list(clusters) if layout == "versioned" else _as_mapping(clusters, layout)
        for side, clusters in sides.items()
    }


def _as_list(clusters):
    return [
        {
            "cluster_id": f"{cluster:#06x}",
            "attributes": [
                {"id": f"{each:#06x}", "name": _NAMES.get(each, "some")}
                | ({"unsupported": True} if value is UNSUPPORTED else {"value": value})
                for each, value in values.items()
            ],
        }
        for cluster, values in clusters.items()
    ]


def _as_mapping(clusters, layout):
    mapping = {}
    for cluster, values in clusters.items():
        lacking = [each for each, value in values.items() if value is UNSUPPORTED]
        mapping[f"{cluster:#06x}"] = {
            "attributes": {
                f"{each:#06x}": {"attribute_name": _NAMES.get(each, "some"), "value": value}
                for each, value in values.items()
                if each not in lacking
            },
            "unsupported_attributes": [*lacking, "some"]
            if layout == "2022"
            else {f"{each:#06x}": {} for each in lacking},
        }
    return mapping


def strip(layout="2024"):
    """A metered outlet, a plain one, a colour lamp that takes x and y, and a blind."""
    meter = {0x050B: 425, 0x0604: 1, 0x0605: 10, 0x0505: 121, 0x0508: UNSUPPORTED}
    color = {3: 45875, 4: 19660, 7: 250, 8: 1, 0x400A: 0x18, 0x400B: 250, 0x400C: 454}
    private = {0x0100: "mesh-of-zoe", 0x0101: PIN, 0x0102: 0x1357, 0x0103: SHORT_ADDRESS}
    vendor = {0x0009: 1, 0x0010: -300, 0x0104: 0xA4C1385EC7E701AA, 0x0105: [1, 2], **private}
    return download(
        {
            1: (0x0051, {4: {}, 6: {0: 1, 0x4003: 255}, 0x0B04: meter, 0xFCC0: vendor}),
            2: (0x010A, {4: {}, 6: {0: 0}}),
            11: (0x0210, {6: {0: 1}, 8: {0: 127}, 0x0300: color}, 0xC05E),
            12: (0x0202, {0x0102: {8: 70}, 0x0500: {0x10: COORDINATOR}, 0x0B05: {0x011C: 200}}),
        },
        layout,
    )


def save(folder, content):
    path = folder / "zha.json"
    path.write_text(json.dumps(content, ensure_ascii=False, indent=2), "utf-8")
    return path
