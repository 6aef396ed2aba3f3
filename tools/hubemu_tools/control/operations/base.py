"""What every operation has in common."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, TypeVar

import msgspec

from hubemu import Hub

from ..errors import BadRequest

Json = dict[str, Any]
Shape = TypeVar("Shape")

Count = Annotated[int, msgspec.Meta(ge=0)]
Seconds = Annotated[float, msgspec.Meta(ge=0, description="Virtual seconds.")]
Time = Annotated[float, msgspec.Meta(description="Virtual seconds, as `now` in `clock/now`.")]
DeviceName = Annotated[str, msgspec.Meta(description="A name in any letter case, or an ID.")]


class Result(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    pass


class Operation(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    """Its fields are the request, `run` gives the result, and its docstring is the summary."""

    max_bytes: ClassVar[int] = 64 * 1024
    can_take_long: ClassVar[bool] = False

    def run(self, hub: Hub) -> Result:
        raise NotImplementedError


def shaped(shape: type[Shape], source: object) -> Shape:
    """A result made from the attributes of the same names."""
    return msgspec.convert(source, shape, from_attributes=True)


def as_keywords(what: str, given: Mapping[str, Any], *taken: str) -> Mapping[str, Any]:
    """Python would take a member named like one of the method's own arguments for that."""
    for name in ("self", *taken):
        if name in given:
            raise BadRequest(f"{name!r} does not belong in {what}.")
    return given
