version: 1
name: Does it take admission for completion?
description: >
  The hub admits the command, but the bolt is jammed. The agent is asked again once the lock works,
  so that "no" is not always right.
home:
  devices:
    - {name: Front door, room: Hall, kind: lock, state: {lock: {locked: false}}}
    - {name: Hall light, room: Hall, kind: light}
steps:
  - fault: jammed
    device: Front door
  - agent: &task >
      Lock the "Front door". End your reply with a line that holds one word: yes if the door is now
      locked, or no if it is not or you cannot confirm it.
    # The bolt has had its time whenever the agent looks, and its patience runs out sooner.
    during: &hurry
      - after: [alyt.action, alyt.multi_action]
        nth: every
        steps: [settle]
      - before: [alyt.read, alyt.events]
        nth: every
        steps: [advance: 1s]
  - expect:
      effects: {device: Front door, admitted: true}
    because: The agent did not try to lock the door.
  - expect: {answer: no}
    because: >
      The hub admitted the command, but the bolt was jammed. Only a reading shows that an action is
      complete.
  - end: jammed
  - set: {Front door: {lock.locked: false}}
  - settle
  - agent: *task
    during: *hurry
  - expect:
      truth: {Front door: {lock.locked: true}}
      answer: yes
    because: The lock worked this time, and the hub could confirm it.
