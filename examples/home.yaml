version: 1
devices:
  - {name: Desk lamp, room: Study, kind: light, state: {light: {power: true, brightness: 60}}}
  - {name: Heater, room: Study, kind: plug}
  - {name: Study climate, room: Study, kind: climate, state: {sensor.temperature: {value: 17.5}}}
  - {name: Back door, kind: lock}
