"""Checks a user's kind, and puts it in the table beside the built-in ones."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Self

from ..errors import HomeError, HubError
from ..home.bodies import Body, BodyMaker
from ..home.kinds import BATTERY, Quantity
from ..home.registry import Kind, add_kind, all_kinds, find_kind, remove_kind
from ..spelling import shown
from .behaviour import BehavingBody, Behaviour
from .quantities import checked_quantities
from .zigbee import ZigbeeRow, zigbee_profile

_SIMPLE_SENSOR = 0x000C


class Registration:
    """Lasts until `undo`, or the end of its `with` block. Hubs that have the kind keep it."""

    def __init__(self, kind: Kind) -> None:
        self.name = kind.name
        self._kind = kind

    def __repr__(self) -> str:
        return f"<Registration of the kind {self.name!r}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.undo()

    def undo(self) -> None:
        remove_kind(self._kind)


def register_kind(
    name: str,
    quantities: Mapping[str, Quantity],
    *,
    zigbee: Sequence[ZigbeeRow] = (),
    zigbee_device_type: int = _SIMPLE_SENSOR,
    matter: Sequence[str] = (),
    battery: bool = False,
    behaviour: type[Behaviour] | None = None,
) -> Registration:
    """Let every home in this process use `kind: name`. Raises `HomeError` for a mistake."""
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9-]{0,31}", name):
        raise HomeError(
            f"A kind's name is up to 32 lower-case letters, digits and hyphens, not {shown(name)}."
        )
    try:
        checked = checked_quantities(quantities) | (BATTERY if battery else {})
        for link, rows in (("zigbee", zigbee), ("matter", matter)):
            if type(rows) not in (list, tuple):
                raise HomeError(f"{link} is a list, not {shown(rows)}.")
        if not zigbee and not matter:
            raise HomeError("Say how it appears on a link, with zigbee or matter.")
        profile = zigbee_profile(checked, zigbee, zigbee_device_type) if zigbee else None
        recipe = None
        if matter:
            from .matter import matter_recipe

            if not all(isinstance(each, str) for each in matter):
                raise HomeError("matter lists the names of device types.")
            recipe = matter_recipe(checked, matter)
        body = _body_for(behaviour)
    except HubError as error:
        raise HomeError(f"The kind {name!r}: {error}") from None
    layout = repr((checked, list(zigbee), zigbee_device_type, recipe))
    shape = hashlib.sha256(layout.encode()).hexdigest()[:16]
    kind = Kind(name, checked, body, profile, recipe, shape)
    add_kind(kind)
    return Registration(kind)


def unregister_kind(name: str) -> None:
    remove_kind(find_kind(name))


def kind_names() -> list[str]:
    """The built-in kinds, then the registered ones."""
    return [kind.name for kind in all_kinds()]


def _body_for(behaviour: object) -> BodyMaker:
    if behaviour is None:
        return Body
    if not isinstance(behaviour, type) or not issubclass(behaviour, Behaviour):
        raise HomeError(f"behaviour is a subclass of Behaviour, not {shown(behaviour)}.")
    if behaviour.__init__ is not Behaviour.__init__:
        raise HomeError(f"{behaviour.__name__} must not have an __init__. Use on_start.")
    return partial(BehavingBody, behaviour)
