import click

from hubemu.errors import ToolError

from .. import options
from ..adapter.jsonrpc import Json
from ..assignments import parse_write
from ..capabilities import writable_fields, writable_in
from ..output import field_name, print_json, say, value_text
from ..refusals import with_effect_ids
from ..remote_hub import RemoteHub, find_device
from ..target import choose_target

_CAUTION = "Admission is not completion. `hubctl devices` shows what the device then reports."


@click.command()
@click.argument("name_or_id", metavar="DEVICE")
@click.argument("assignments", metavar="CAPABILITY.KEY[=VALUE]...", nargs=-1, required=True)
@options.hub_options
@options.json_option
def act(
    name_or_id: str, assignments: tuple[str, ...], host: str | None, port: int | None, as_json: bool
) -> None:
    """Operate DEVICE, given by name or ID. It stops at the first action that is not admitted.

    \b
    hubctl act "kitchen lamp" light.power=on light.color=120,80
    hubctl act thermostat thermostat.mode=off
    hubctl act "living room blind" cover.open
    """
    with RemoteHub(choose_target(host, port)) as hub:
        device = find_device(name_or_id, hub.devices())
        readings = hub.fields(device["deviceId"])
        writable = writable_fields()
        if any(each.partition("=")[0] not in writable for each in assignments):
            # Firmware of the user's own may have more.
            writable = writable_in(hub.describe(device.get("capabilities", []))) | writable
        writes = [parse_write(each, readings, writable) for each in assignments]
        results: list[Json] = []
        try:
            for write in writes:
                result = hub.call("alyt.action", {"deviceId": device["deviceId"], "write": write})
                results.append({"write": write} | result)
                if not as_json:
                    say(f"admitted: {device['name']} {_describe(write)}")
        except ToolError as refusal:
            results.append({"write": write, **refusal.details})
            raise with_effect_ids(refusal.details) from None
        finally:
            if as_json and results:
                print_json({"deviceId": device["deviceId"], "results": results})
    if not as_json:
        say(_CAUTION)


def _describe(write: Json) -> str:
    return field_name(write) + (f"={value_text(write)}" if "value" in write else "")
