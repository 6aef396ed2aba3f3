"""The newest aioesphomeapi, which has an environment of its own."""

import os
import subprocess

import pytest

from tests.emulator.lan.support import KEY_TEXT, Rig
from tests.interop import peers

pytestmark = pytest.mark.interop

SESSION = """
import asyncio, sys
from aioesphomeapi import APIClient

async def main():
    client = APIClient("127.0.0.1", int(sys.argv[1]), noise_psk=input())
    await client.connect(login=True)
    info, [entity], [service] = await client.device_info_and_list_entities()
    states = asyncio.Queue()
    client.subscribe_states(states.put_nowait)
    state = await states.get()
    reply = await client.execute_service(service, {"request": "a"}, return_response=True)
    print(info.name, entity.object_id, state.missing_state, reply.response_data.decode())
    await client.disconnect()

asyncio.run(main())
"""


def run_peer(script, *args, **options):
    command = [peers.require(peers.PEER_PYTHON), "-c", script, *args]
    return subprocess.check_output(command, text=True, timeout=60, **options).strip()


def test_every_id_and_field_matches():
    script = "from tests.emulator.lan.tables import differences; print(differences())"
    path = os.pathsep.join([str(peers.ROOT), str(peers.ROOT / "emulator")])
    assert run_peer(script, env={**os.environ, "PYTHONPATH": path}) == "[]"


def test_a_whole_session():
    with Rig() as rig:
        rig.backend.add("switch", 1, {"missing_state": True})
        assert run_peer(SESSION, str(rig.port), input=KEY_TEXT) == "test-hub switch_1 True re:a"
