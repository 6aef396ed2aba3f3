version: 1
name: Stop the leak
triggers:
  - {device: Sink leak sensor, field: sensor.leak.wet, is: true}
steps:
  - {act: Coffee maker, field: switch.power, value: false}
  - signal: Water under the sink
    severity: critical
