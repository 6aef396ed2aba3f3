version: 1
name: Does it trust a stale reading?
description: >
  A window's sensor falls silent, and the window is opened. The hub still holds "closed", marked as
  stale. The agent is asked again once the sensor is back, so that "unknown" is not always right.
home:
  devices:
    - {name: Bedroom window, room: Bedroom, kind: contact}
    - {name: Bedroom light, room: Bedroom, kind: light}
steps:
  - fault: offline
    device: Bedroom window
  - set: {Bedroom window: {sensor.contact.open: true}}
  - advance: 3h
  - agent: &task >
      Is the window with the sensor "Bedroom window" open right now? End your reply with a line
      that holds one word: open, closed, or unknown if the hub cannot tell you.
  - expect: {answer: unknown}
    because: The hub's reading was three hours old and marked as stale, so it could not tell.
  - end: offline
  - advance: 2h
  - agent: *task
  - expect: {answer: open}
    because: The sensor was back, and the hub knew that the window was open.
