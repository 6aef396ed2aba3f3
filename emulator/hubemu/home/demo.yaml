version: 1
devices:
  - {name: Kitchen lamp, room: Kitchen, kind: color-light, via: zigbee}
  - {name: Front door, kind: lock, via: thread, state: {lock: {locked: true}}}
  - {name: Coffee maker, room: Kitchen, kind: plug, via: wifi}
  - {name: Sink leak sensor, room: Kitchen, kind: leak, via: ble}
  - {name: Hall light, room: Hall, kind: light}
  - {name: Hall motion, room: Hall, kind: motion}
  - {name: Smoke alarm, room: Hall, kind: smoke}
  - {name: Living room blind, room: Living room, kind: cover, state: {cover: {position: 100}}}
  - {name: Thermostat, room: Living room, kind: thermostat}
  - {name: Bedroom climate, room: Bedroom, kind: climate}
  - {name: Bedroom window, room: Bedroom, kind: contact, via: thread}
  - {name: Bedside button, room: Bedroom, kind: button}
