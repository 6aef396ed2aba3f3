"""Each `cloud/` operation of the control API, used once."""

from uuid import uuid4


def use_cloud(api):
    assert not api("cloud/home", request=True)["offline"]
    assert len(api("cloud/contract")["contract"]["tools"]) == 7
    assert api("cloud/controller", bootstrap=True)["status"]["fabricId"]
    room = api("cloud/rooms")["rooms"][0]["id"]
    code = api("matter/unbox", entry={"name": "Boxed", "kind": "plug", "via": "wifi"})["setupCode"]
    wishes = {"code": code, "network": "wifi", "name": "Boxed", "roomId": room}
    first, second, removal = (str(uuid4()) for _ in range(3))
    api("cloud/commission", jobId=first, **wishes)
    assert api("cloud/cancel", jobId=first)["job"]["phase"] == "CLEANUP"
    api("cloud/commission", jobId=second, **wishes)
    api("clock/settle")
    [device] = api("cloud/jobs", jobId=second)["jobs"][0]["endpointIds"]
    assert device in [each["deviceId"] for each in api("cloud/devices")["devices"]]
    assert api("cloud/readings", deviceIds=[device])["fields"][device]
    assert api("cloud/profile", deviceId=device)["endpoint"]["id"] == 1
    assert api("cloud/refresh", jobId=second)["job"]["phase"] == "INTERVIEWING"
    api("cloud/remove", removalId=removal, jobId=second)
    api("clock/settle")
    assert api("cloud/removal", removalId=removal)["job"]["phase"] == "CLEANED"
    api("world/remove", device="Boxed")
