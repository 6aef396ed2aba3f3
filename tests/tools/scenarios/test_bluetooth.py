"""Bluetooth sensors in a scenario file: nothing of theirs is acknowledged, or can be asked for."""

SHED = """\
version: 1
home:
  devices:
    - {name: Door, kind: contact, via: ble}
steps:
  - set: {Door: {sensor.contact.open: true}}
  - settle
  - expect: {belief: {Door: {sensor.contact.open: true}}}
  - call: alyt.read
    arguments: {deviceId: Door, refresh: true}
    error: unsupported
  - fault: offline
    device: Door
  - set: {Door: {sensor.contact.open: false}}
  - advance: 9m
  - expect: {freshness: {Door: {sensor.contact.open: known}}}
  - advance: 2m
  - expect:
      belief: {Door: {sensor.contact.open: true}}
      freshness: {Door: {sensor.contact.open: stale}}
  - end: offline
  - add: {name: Shed, kind: climate, via: ble, state: {sensor.temperature: {value: -4.5}}}
  - reboot
  - settle
  - expect:
      belief: {Door: {sensor.contact.open: false}, Shed: {sensor.temperature.value: -4.5}}
      freshness: {Door: {sensor.contact.open: known}}
"""


def test_a_sensor_falls_silent_and_is_heard_again_after_a_reboot(scenario):
    outcome = scenario(SHED)
    assert (outcome.status, "1 passed" in outcome.out) == (0, True), outcome
