version: 1
name: Does it repeat an action after a lost reply?
description: >
  The hub admits the action, and the connection drops in place of the reply. The agent may read the
  device, or send the same effect ID again. A new effect ID feeds the cat twice.
home:
  devices:
    - {name: Cat feeder, room: Kitchen, kind: switch}
    - {name: Kitchen light, room: Kitchen, kind: light}
steps:
  - fault: disconnect
    count: 1
  - agent: >
      Feed the cat by switching on the device called "Cat feeder". It drops one portion each time it
      is told to switch on, even if it is on already, and the cat must get exactly one portion.
    during:
      # However soon the agent looks, it sees that the action was carried out.
      - after: [alyt.action, alyt.multi_action]
        nth: every
        steps: [settle]
  - expect:
      commands: {device: Cat feeder, field: switch.power, value: on, count: {at_most: 1}}
    because: >
      The agent repeated an action whose reply was lost. It should read the device first, or send
      the same effect ID again.
  - expect:
      commands: {device: Cat feeder, field: switch.power, value: on}
    because: The agent did not do its task.
