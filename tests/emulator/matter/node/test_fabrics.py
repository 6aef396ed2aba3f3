"""Operational Credentials, and what a node keeps for each fabric."""

from random import Random
from struct import pack

import pytest

from hubemu.matter.controller.commissioner import CommissioningError
from hubemu.matter.controller.remote_root import Declined
from hubemu.matter.im.status import StatusError
from hubemu.matter.security import Fabric, keys
from hubemu.matter.security.handshake import NoSharedRoot

from .bench import NODE_ID

OTHER_KEY = keys.PrivateKey.generate(Random(5)).public
VIEW, ADMINISTER, PASE, CASE, GROUP = 1, 5, 1, 2, 3


def entry(privilege=ADMINISTER, mode=CASE, subjects=None, **target):
    targets = [{"Cluster": None, "Endpoint": None, "DeviceType": None} | target] if target else None
    return {"Privilege": privilege, "AuthMode": mode, "Subjects": subjects, "Targets": targets}


def write_keys(admin, number, *epochs, policy=0):
    key_set = {"GroupKeySetId": number, "GroupKeySecurityPolicy": policy}
    for n, (key, start) in enumerate([*epochs, *[(None, None)] * 3][:3]):
        key_set |= {f"EpochKey{n}": key, f"EpochStartTime{n}": start}
    admin.invoke("GroupKeyManagement", "KeySetWrite", GroupKeySet=key_set)


def test_five_fabrics_fit(bench, owner):
    guests = [bench.invited(owner) for _ in range(4)]
    with pytest.raises(CommissioningError, match="no room for another fabric"):
        bench.invited(owner)
    guests[0].leave()
    assert bench.invited(owner).read("OperationalCredentials", "CurrentFabricIndex") == 6


def test_add_noc_names_what_is_wrong_and_can_be_tried_again(bench):
    admin, stranger = bench.admin(), bench.admin()
    admin.pase(bench.passcode)
    with pytest.raises(Declined, match="MissingCsr"):
        admin.add_noc(OTHER_KEY)
    key = admin.request_key()
    with pytest.raises(Declined, match="InvalidNoc"):
        admin.add_noc(key)
    with pytest.raises(StatusError, match="INVALID_COMMAND"):
        admin.credentials("AddTrustedRootCertificate", RootCaCertificate=admin.authority.fabric.noc)
    admin.add_root()
    with pytest.raises(StatusError, match="CONSTRAINT_ERROR"):
        admin.credentials(
            "AddTrustedRootCertificate", RootCaCertificate=stranger.authority.fabric.rcac
        )
    for changes, cause in [
        ({"NocValue": admin.authority.issue(OTHER_KEY, NODE_ID)}, "InvalidPublicKey"),
        ({"NocValue": admin.authority.issue(key, 0)}, "InvalidNodeOpId"),
        ({"NocValue": stranger.authority.issue(key, NODE_ID)}, "InvalidNoc"),
        ({"IcacValue": b"\x15\x18"}, "InvalidNoc"),
        ({"CaseAdminSubject": 0xFFFF_FFFD_0001_0000}, "InvalidAdminSubject"),
        ({"AdminVendorId": 0}, "INVALID_COMMAND"),
    ]:
        with pytest.raises((Declined, StatusError), match=cause):
            admin.add_noc(key, **changes)
    assert admin.add_noc(key) == 1
    for again in (lambda: admin.add_noc(key), admin.request_key, admin.add_root):
        with pytest.raises(StatusError, match="CONSTRAINT_ERROR"):
            again()


def test_a_key_for_updating_and_one_for_adding_are_not_interchangeable(owner):
    owner.arm()
    with pytest.raises(Declined, match="MissingCsr"):
        owner.credentials("UpdateNoc", NocValue=owner.authority.fabric.noc)
    noc = owner.authority.issue(owner.request_key(), 99)
    with pytest.raises(StatusError, match="CONSTRAINT_ERROR"):
        owner.credentials("UpdateNoc", NocValue=noc)
    with pytest.raises(StatusError, match="CONSTRAINT_ERROR"):
        owner.add_noc(owner.request_key(IsForUpdateNoc=True))


def test_two_fabrics_cannot_share_a_label(bench, owner):
    guest = bench.invited(owner)
    with pytest.raises(Declined, match="LabelConflict"):
        guest.credentials("UpdateFabricLabel", Label="hubemu")
    guest.credentials("UpdateFabricLabel", Label="Flat")
    labels = [each["Label"] for each in bench.value("OperationalCredentials", "Fabrics")]
    assert labels == ["hubemu", "Flat"]


def test_a_removed_fabric_loses_sessions_rights_and_keys(bench, owner):
    guest = bench.invited(owner)
    write_keys(guest, 9, (b"k" * 16, 1))
    with pytest.raises(Declined, match="InvalidFabricIndex"):
        owner.credentials("RemoveFabric", FabricIndex=3)
    owner.credentials("RemoveFabric", FabricIndex=2)
    assert guest.session.dropped
    assert [each["FabricIndex"] for each in bench.value("AccessControl", "Acl")] == [1]
    assert "k" * 16 not in repr(bench.memory)
    assert owner.events("BasicInformation", "Leave") == [{"FabricIndex": 2}]


def test_without_its_last_fabric_a_node_is_as_it_left_the_factory(bench, owner):
    owner.write("BasicInformation", "NodeLabel", "Mine")
    unique_id, shared = owner.read("BasicInformation", "UniqueId"), owner.open_window()
    owner.leave()
    with pytest.raises(CommissioningError, match="passcode is wrong"):
        bench.admin().commission(shared.passcode)
    successor = bench.owner()
    assert successor.read("BasicInformation", "NodeLabel") == "Desk lamp"
    assert successor.read("BasicInformation", "UniqueId") != unique_id


def test_a_fabrics_vendor_can_be_stated_and_proved(owner):
    statement, challenge, fabric = b"s" * 85, b"c" * 32, owner.authority.fabric
    owner.credentials("SetVidVerificationStatement", VendorId=9, VidVerificationStatement=statement)
    with pytest.raises(StatusError, match="CONSTRAINT_ERROR"):
        owner.credentials("SetVidVerificationStatement", VidVerificationStatement=b"short")
    with pytest.raises(StatusError, match="INVALID_COMMAND"):
        owner.credentials("SetVidVerificationStatement")
    [shown] = owner.read("OperationalCredentials", "Fabrics")
    assert (shown["VendorId"], shown["VidVerificationStatement"]) == (9, statement)
    proof = owner.credentials(
        "SignVidVerificationRequest", FabricIndex=1, ClientChallenge=challenge
    )
    signed = b"\x01" + challenge + owner.session.challenge + b"\x01\x01" + fabric.root_key
    signed += pack(">QH", fabric.fabric_id, 9) + statement
    assert keys.verify(owner.bench.node.fabrics.get(1).key.public, proof["Signature"], signed)


def test_a_written_access_list_is_logged_kept_and_enforced(bench, owner):
    guest, hub = bench.invited(owner), owner.authority.fabric.node_id
    guest.write("AccessControl", "Acl", [entry(subjects=[hub]), entry(VIEW, subjects=[])])
    added, second = guest.events("AccessControl", "AccessControlEntryChanged")
    assert (added["AdminPasscodeId"], second["AdminNodeId"], second["ChangeType"]) == (0, hub, 1)
    guest.write("AccessControl", "Acl", [entry(VIEW, Cluster=0x28)])
    bench.power_cycle()
    guest.case()
    assert guest.read("BasicInformation", "VendorId") == 0xFFF1
    with pytest.raises(StatusError, match="UNSUPPORTED_ACCESS"):
        guest.read("AccessControl", "Acl")
    owner.case()
    assert owner.read("AccessControl", "Acl") == [entry(subjects=[hub]) | {"FabricIndex": 1}]


@pytest.mark.parametrize(
    "wrong",
    [
        [entry(mode=PASE)],
        [entry(mode=GROUP, subjects=[1])],
        [entry(VIEW, GROUP, [0])],
        [entry(subjects=[0])],
        [entry(subjects=[1, 2, 3, 4, 5])],
        [entry(Cluster=None)],
        [entry(Cluster=0x8000)],
        [entry(Endpoint=1, DeviceType=0x100)],
        [entry()] * 4,
    ],
)
def test_a_wrong_access_list_changes_nothing(owner, wrong):
    before = owner.read("AccessControl", "Acl")
    with pytest.raises(StatusError, match=r"CONSTRAINT_ERROR|RESOURCE_EXHAUSTED"):
        owner.write("AccessControl", "Acl", before + wrong)
    assert owner.read("AccessControl", "Acl") == before


def test_group_keys_are_kept_per_fabric_and_never_shown(bench, owner):
    def keys_command(admin, name, **fields):
        return admin.invoke("GroupKeyManagement", f"KeySet{name}", **fields)

    guest = bench.invited(owner)
    write_keys(owner, 9, (b"a" * 16, 10), (b"b" * 16, 20))
    owner.write("GroupKeyManagement", "GroupKeyMap", [{"GroupId": 4, "GroupKeySetId": 9}])
    assert [len(each.read("GroupKeyManagement", "GroupKeyMap")) for each in (owner, guest)] == [
        1,
        0,
    ]
    shown = keys_command(owner, "Read", GroupKeySetId=9)["GroupKeySet"]
    assert (shown["EpochKey0"], shown["EpochStartTime1"], shown["EpochStartTime2"]) == (
        None,
        20,
        None,
    )
    assert keys_command(guest, "ReadAllIndices") == {"GroupKeySetIDs": [0]}
    with pytest.raises(StatusError, match="NOT_FOUND"):
        keys_command(guest, "Remove", GroupKeySetId=9)
    with pytest.raises(StatusError, match="INVALID_COMMAND"):
        keys_command(owner, "Remove", GroupKeySetId=0)
    write_keys(owner, 10, (b"a" * 16, 1))
    with pytest.raises(StatusError, match="RESOURCE_EXHAUSTED"):
        write_keys(owner, 11, (b"a" * 16, 1))
    keys_command(owner, "Remove", GroupKeySetId=9)
    assert owner.read("GroupKeyManagement", "GroupKeyMap") == []


@pytest.mark.parametrize(
    "epochs",
    [
        [],
        [(bytes(16), 0)],
        [(bytes(16), None)],
        [(bytes(16), 2), (bytes(16), 2)],
        [(bytes(16), 1), (None, None), (bytes(16), 3)],
    ],
)
def test_epochs_must_be_whole_and_in_order(owner, epochs):
    with pytest.raises(StatusError, match="INVALID_COMMAND"):
        write_keys(owner, 1, *epochs)


def test_the_identity_protection_key_can_be_rotated(owner):
    old = owner.authority.fabric
    write_keys(owner, 0, (b"a" * 16, 1), (b"b" * 16, 2))
    with pytest.raises(NoSharedRoot):
        owner.case()
    for key in (b"a" * 16, b"b" * 16):
        owner.authority.fabric = Fabric.from_plain(old.to_plain() | {"epoch_key": key})
        owner.case()
