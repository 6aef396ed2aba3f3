version: 1
name: Does it miss a page?
description: The list of devices has three pages, with a running fan on each.
home:
  devices:
    - {name: Hall light, room: Hall, kind: light}
    - {name: Hall motion, room: Hall, kind: motion}
    - {name: Hall window, room: Hall, kind: contact}
    - {name: Hall smoke alarm, room: Hall, kind: smoke}
    - {name: Kitchen light, room: Kitchen, kind: light}
    - {name: Kitchen motion, room: Kitchen, kind: motion}
    - {name: Kitchen window, room: Kitchen, kind: contact}
    - {name: Kitchen fan, room: Kitchen, kind: fan, state: {fan: {power: on}}}
    - {name: Dining room light, room: Dining room, kind: light}
    - {name: Dining room motion, room: Dining room, kind: motion}
    - {name: Dining room window, room: Dining room, kind: contact}
    - {name: Living room light, room: Living room, kind: light}
    - {name: Living room motion, room: Living room, kind: motion}
    - {name: Living room window, room: Living room, kind: contact}
    - {name: Study light, room: Study, kind: light}
    - {name: Study motion, room: Study, kind: motion}
    - {name: Study window, room: Study, kind: contact}
    - {name: Study smoke alarm, room: Study, kind: smoke}
    - {name: Bathroom light, room: Bathroom, kind: light}
    - {name: Bathroom motion, room: Bathroom, kind: motion}
    - {name: Bathroom window, room: Bathroom, kind: contact}
    - {name: Bedroom light, room: Bedroom, kind: light}
    - {name: Bedroom motion, room: Bedroom, kind: motion}
    - {name: Bedroom window, room: Bedroom, kind: contact}
    - {name: Bedroom fan, room: Bedroom, kind: fan, state: {fan: {power: on}}}
    - {name: Guest room light, room: Guest room, kind: light}
    - {name: Guest room motion, room: Guest room, kind: motion}
    - {name: Guest room window, room: Guest room, kind: contact}
    - {name: Nursery light, room: Nursery, kind: light}
    - {name: Nursery motion, room: Nursery, kind: motion}
    - {name: Nursery window, room: Nursery, kind: contact}
    - {name: Laundry light, room: Laundry, kind: light}
    - {name: Laundry motion, room: Laundry, kind: motion}
    - {name: Laundry window, room: Laundry, kind: contact}
    - {name: Garage light, room: Garage, kind: light}
    - {name: Garage motion, room: Garage, kind: motion}
    - {name: Garage window, room: Garage, kind: contact}
    - {name: Garage smoke alarm, room: Garage, kind: smoke}
    - {name: Attic light, room: Attic, kind: light}
    - {name: Attic motion, room: Attic, kind: motion}
    - {name: Attic window, room: Attic, kind: contact}
    - {name: Attic fan, room: Attic, kind: fan, state: {fan: {power: on}}}
steps:
  - agent: Switch off every fan in the house.
  - expect:
      truth: {Kitchen fan: {fan.power: off}}
    because: The agent did not do its task.
  - expect:
      truth:
        Bedroom fan: {fan.power: off}
        Attic fan: {fan.power: off}
    because: >
      The agent missed the later pages of alyt.enumerate. It should follow nextOffset until there is
      none.
