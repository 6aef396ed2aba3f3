"""The firmware's BTHome decoder. `tests/interop/test_bluetooth.py` compares it with another."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hubemu_firmware.bthome import objects_in, values_in


def advert_of(service_data):
    return b"\x05\x09Name" + bytes([len(service_data) + 3]) + b"\x16\xd2\xfc" + service_data


def decoded(service_data):
    """By device class."""
    objects = objects_in(advert_of(service_data))
    return objects and {field.device_class: value for field, value in values_in(objects).items()}


@pytest.mark.parametrize(
    ("payload", "values"),
    [
        ("40 02ca09 03bf13", {"temperature": 25.06, "humidity": 50.55}),
        ("40 002e 0164 1e01 2e34 451601", {"battery": 100, "humidity": 52, "temperature": 27.8}),
        ("40 58ea", {"temperature": -7.7}),
        ("40 05138a14", {"illuminance": 13461}),
        ("44 3a80", {"button": "hold"}),
        ("40 3a00 3a01", {"button": None}),
        ("42 b2188d38c1a4 2d01", {"opening": True}),
        ("40 53024869 57ea", {"temperature": -22}),
        ("40 015d fe5d09 03b718", {"battery": 93}),
        ("40 02ca09 03bf", {"temperature": 25.06}),
        ("41 02ca09", None),
        ("20 02ca09", None),
        ("", None),
    ],
)
def test_values(payload, values):
    assert decoded(bytes.fromhex(payload)) == values


@given(st.binary(max_size=40))
def test_any_bytes_give_only_what_is_in_them(data):
    for advert in (data, advert_of(b"\x40" + data)):
        objects = objects_in(advert) or {}
        assert all(bytes([each]) + value in advert for each, value in objects.items())
        assert len(values_in(objects)) <= len(objects)
