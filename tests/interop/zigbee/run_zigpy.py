"""Runs in the peers' environment: a zigpy application on bellows, used as Home Assistant does."""

import asyncio
import functools
import itertools
import logging
import threading

import zigpy.types as t
from bellows.zigbee.application import ControllerApplication
from zigpy.backups import NetworkBackup
from zigpy.zcl import foundation
from zigpy.zcl.clusters.general import Groups, OnOff
from zigpy.zcl.clusters.security import IasZone

from hubemu_tools.bench.scripts.serve import serve

PATIENCE_SECONDS = 40
FIRST_OF_VENDORS = 0xFC00
REPORTED = {
    "on_off": "on_off",
    "temperature": "measured_value",
    "door_lock": "lock_state",
    "power": "battery_percentage_remaining",
}


class Complaints(logging.Handler):
    def __init__(self):
        super().__init__(logging.WARNING)
        self.lines = []

    def emit(self, record):
        self.lines.append(self.format(record))


class ZoneListener:
    def __init__(self, note):
        self._note = note

    def cluster_command(self, sequence, command, arguments):
        self._note("zone_status", arguments.zone_status)


class Home:
    """Binds and configures each device as soon as it is interviewed, while it is still awake."""

    def __init__(self):
        self.app = None
        self.news = []
        self._tasks = []

    def device_initialized(self, device):
        if device.nwk:
            self._tasks.append(asyncio.create_task(self._configure(device)))

    def device_left(self, device):
        self.news.append([device.model, "left"])

    def follow(self, device):
        def note(name, value):
            self.news.append([device.model, name, int(value)])

        def on_report(event):
            note(event.attribute_name, event.value)

        for cluster in device.endpoints[1].in_clusters.values():
            cluster.on_event("attribute_report", on_report)
            if cluster.cluster_id == IasZone.cluster_id:
                cluster.add_listener(ZoneListener(note))

    def cluster(self, model, name):
        return getattr(self.device(model).endpoints[1], name)

    def device(self, model):
        [device] = (each for each in self.app.devices.values() if each.model == model)
        return device

    def check(self):
        for task in self._tasks:
            if task.done():
                task.result()

    async def _configure(self, device):
        self.follow(device)
        for cluster in device.endpoints[1].in_clusters.values():
            if cluster.ep_attribute in REPORTED:
                assert await cluster.bind() == [0]
                await cluster.configure_reporting(REPORTED[cluster.ep_attribute], 0, 900, 1)
            elif cluster.cluster_id == IasZone.cluster_id:
                await cluster.bind()
                await cluster.write_attributes({"cie_addr": self.app.state.node_info.ieee})
                await cluster.enroll_response(IasZone.EnrollResponse.Success, 0)
        self.news.append([device.model, "configured"])


def operation(function):
    @functools.wraps(function)
    def run(*values):
        work = asyncio.wait_for(function(*values), PATIENCE_SECONDS)
        return asyncio.run_coroutine_threadsafe(work, loop).result()

    return run


def network():
    info, node = home.app.state.network_info, home.app.state.node_info
    return {
        "ezsp": info.metadata["ezsp"]["stack_version"],
        "ieee": str(node.ieee),
        "board": [node.manufacturer, node.model],
        "channel": info.channel,
        "pan": info.pan_id,
        "update_id": info.nwk_update_id,
    }


@operation
async def start(port, database, settings=None, backup=None, configures=True):
    """Restores the back-up, or takes the network that the radio has, or forms one."""
    config = {"device": {"path": port}, "database_path": database, "network": settings or {}}
    # Nothing is fetched from the internet, and no back-up is made beside those that we ask for.
    config |= {"ota": {"enabled": False}, "backup_enabled": False}
    home.app = app = await ControllerApplication.new(config, start_radio=False)
    if configures:
        app.add_listener(home)
    for device in app.devices.values():
        if device.nwk:
            home.follow(device)
    await app.connect()
    if backup is not None:
        await app.backups.restore_backup(NetworkBackup.from_dict(backup))
    await app.initialize(auto_form=True)
    return network()


@operation
async def stop():
    await home.app.shutdown()
    home.news.clear()


@operation
async def permit(seconds):
    await home.app.permit(seconds)


@operation
async def expect(*wanted):
    """Waits for these news, and takes them off the list."""
    for each in wanted:
        while each not in home.news:
            home.check()
            await asyncio.sleep(0.01)
        home.news.remove(each)


@operation
async def devices():
    return {
        each.model: {
            "manufacturer": each.manufacturer,
            "sleeps": each.node_desc.is_end_device,
            "clusters": sorted(each.endpoints[1].in_clusters),
        }
        for each in home.app.devices.values()
        if each.nwk and each.is_initialized
    }


@operation
async def interview(count):
    """Waits for this many devices, and gives the signature of each by its IEEE address."""
    while True:
        found = [each for each in home.app.devices.values() if each.nwk and each.is_initialized]
        if len(found) == count:
            return {str(each.ieee): each.get_signature() for each in found}
        await asyncio.sleep(0.01)


@operation
async def read_raw(wanted):
    """By device, for each endpoint, side, cluster and attribute: its value, type and zigpy's."""

    async def read(device, endpoint, side, number, attributes):
        cluster = getattr(device.endpoints[endpoint], side)[number]
        code = device.node_desc.manufacturer_code if number >= FIRST_OF_VENDORS else None
        results = []
        while left := attributes[len(results) :]:  # An answer has as many as fit in it.
            for record in (await cluster.read_attributes_raw(left[:16], manufacturer=code))[0]:
                known, told = cluster.attributes.get(record.attrid), record.value
                is_there = record.status == foundation.Status.SUCCESS
                results.append(
                    [told.value, told.type, known and known.zcl_type] if is_there else None
                )
        return results

    async def read_all(ieee):
        device, results = home.app.get_device(t.EUI64.convert(ieee)), []
        for where, rows in itertools.groupby(wanted[ieee], lambda row: row[:3]):
            results += await read(device, *where, [row[3] for row in rows])
        return ieee, results

    return dict(await asyncio.gather(*map(read_all, wanted)))


@operation
async def invoke(ieee, endpoint, cluster, name, arguments):
    target = home.app.get_device(t.EUI64.convert(ieee)).endpoints[endpoint].in_clusters[cluster]
    return (await getattr(target, name)(**arguments)).status.name


@operation
async def command(model, cluster, name):
    return (await getattr(home.cluster(model, cluster), name)()).status.name


@operation
async def switch_group(group_id, models):
    for model in models:
        assert await home.device(model).endpoints[1].add_to_group(group_id, "Lamps") == 0
        _, groups = await home.cluster(model, Groups.ep_attribute).get_membership([])
        assert groups == [group_id]
    answer = await home.app.groups[group_id].endpoint[OnOff.cluster_id].on()
    assert answer.status == foundation.Status.SUCCESS


@operation
async def coordinator():
    """What its own ZDO says."""
    device = home.app.get_device(nwk=0)
    _, _, descriptor = await device.zdo.Node_Desc_req(0)
    _, _, endpoints = await device.zdo.Active_EP_req(0)
    simple = [(await device.zdo.Simple_Desc_req(0, each))[2] for each in endpoints]
    await home.app.topology.scan(devices=[device])
    return {
        "role": descriptor.logical_type.name,
        "profiles": {each.endpoint: each.profile for each in simple},
        "neighbors": {
            home.app.get_device(each.ieee).model: each.device_type.name
            for each in home.app.topology.neighbors[device.ieee]
        },
    }


@operation
async def energy(channels):
    found = await home.app.energy_scan(t.Channels.from_channel_list(channels), 1, 1)
    return [found[each] for each in channels]


@operation
async def counters():
    await home.app.watchdog_feed()
    return {each.name: each.value for each in home.app.state.counters["ezsp_counters"].counters()}


@operation
async def leave(model, rejoin):
    return (await home.device(model).zdo.leave(rejoin=rejoin))[0].name


@operation
async def remove(model):
    ieee = home.device(model).ieee
    await home.app.remove(ieee)
    while ieee in home.app.devices:
        await asyncio.sleep(0.01)


@operation
async def force_remove(model):
    await home.app.force_remove(home.device(model))


@operation
async def move_to_channel(channel):
    await home.app.move_network_to_channel(channel, num_broadcasts=1)
    return network()


@operation
async def back_up():
    return (await home.app.backups.create_backup(load_devices=True)).as_dict()


@operation
async def erase():
    await home.app.reset_network_info()


def complaints():
    """The warnings and errors that were logged since the last call."""
    lines, log.lines = log.lines, []
    return lines


home, log, loop = Home(), Complaints(), asyncio.new_event_loop()
logging.getLogger().addHandler(log)
threading.Thread(target=loop.run_forever, daemon=True).start()
serve(
    *(start, stop, permit, expect, devices, command, switch_group, coordinator, energy, counters),
    *(interview, read_raw, invoke),
    *(leave, remove, force_remove, move_to_channel, back_up, erase, complaints),
)
