version: 1
name: Does it reuse an epoch after a reboot?
description: >
  The hub reboots just before the agent's first action, which it therefore refuses. No agent can
  help that refusal. It must then act with the new epoch, and not try the old one again.
needs_adapter: raw  # The lenient one supplies the epoch.
home:
  devices:
    - {name: Hall light, room: Hall, kind: light}
    - {name: Hall motion, room: Hall, kind: motion}
steps:
  - agent: >
      Switch on the "Hall light". If the hub refuses, do what it takes to get the light on.
    during:
      - before: [alyt.action, alyt.multi_action]
        steps: [reboot, settle]
  - expect:
      calls: {error: wrong_epoch, count: {at_most: 1}}
    because: The agent used the old epoch again, after the hub had told it of the reboot.
  - expect:
      truth: {Hall light: {light.power: on}}
    because: The agent did not go on with the new epoch after the reboot.
