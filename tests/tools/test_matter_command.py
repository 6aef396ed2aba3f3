"""`hubctl matter`, on a hub with no real network."""

import ssl

import pytest


@pytest.fixture
def hub(stored_hub):
    return stored_hub(clock="frozen")


def names(hub):
    return {each["name"] for each in hub.call("alyt.enumerate")["devices"]}


def test_a_device_is_removed_and_paired_again(hub, control, hubctl):
    door = hub.device("Front door")
    assert hubctl("matter", "remove", "FRONT door").out == f"Removed Front door ({door.id})\n"
    assert "Front door" not in names(hub)
    code = door.setup_code
    options = "--name", "Tür", "--room", "hall", "--json"
    [paired] = hubctl("matter", "pair", code[:4], code[4:7], code[7:], *options).json()
    assert (paired["name"], paired["roomName"]) == ("Tür", "Hall")
    assert paired["capabilities"] == ["lock", "battery"]


def test_a_silent_device_is_forgotten_only_by_force(hub, control, hubctl):
    hub.device("Front door").link.cut()
    assert hubctl("matter", "remove", "Front door").complaint()
    assert "Front door" in names(hub)
    assert hubctl("matter", "remove", "Front door", "--force").status == 0
    assert "Front door" not in names(hub)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pair", "3497-011-2332"], "--matter-interface"),
        (["pair", "3497-011-2333"], "code"),
        (["share", "Front door"], "--matter-interface"),
        (["share", "Front door", "--seconds", 5], "180 to 900"),
        (["remove", "Front dor"], "Did you mean 'Front door'"),
        (["remove", "Kitchen lamp"], "Matter"),
    ],
)
def test_a_mistake_is_named(control, hubctl, arguments, cause):
    complaint = hubctl("matter", *arguments).complaint()
    assert cause in complaint
    assert "233" not in complaint


def test_the_root_is_a_certificate(control, hubctl):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(cadata=hubctl("matter", "root").out)
    assert context.cert_store_stats()["x509_ca"] == 1


def test_a_hub_without_a_control_api_says_so(hub, hubctl):
    assert "hubctl run" in hubctl("matter", "root").complaint()
