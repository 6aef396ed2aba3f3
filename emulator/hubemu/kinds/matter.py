"""How a user's kind appears on Matter: as standard device types whose clusters are modelled."""

from collections.abc import Sequence

from ..errors import HomeError
from ..home.bodies import Body, mechanism_for
from ..home.kinds import Quantities, Quantity
from ..home.registry import POWER_SOURCE, Recipe
from ..matter.devices.blueprint import blueprint_for


def matter_recipe(quantities: Quantities, types: Sequence[str]) -> Recipe:
    recipe = Recipe((*types, POWER_SOURCE) if "battery" in quantities else tuple(types))
    modelled = blueprint_for(recipe.types, {}, (), {}).quantities
    if mechanism_for(modelled) is not Body:
        raise HomeError(
            "On Matter it can be a sensor, a switch or a thermostat. For anything else, give the"
            " device a matter_type, and its commands a handler."
        )
    ours, theirs = _by_field(quantities), _by_field(modelled)
    if ours.keys() != theirs.keys():
        raise HomeError(
            f"On Matter, {' with '.join(types)} shows {', '.join(theirs) or 'no quantity'}, and"
            f" the kind has {', '.join(ours)}. They must be the same."
        )
    for field, quantity in ours.items():
        if not _fits(quantity, theirs[field]):
            raise HomeError(f"On Matter, {field} must fit {theirs[field]}.")
    return recipe


def _by_field(quantities: Quantities) -> dict[str, Quantity]:
    return {
        f"{capability}.{key}": quantity
        for capability, by_key in quantities.items()
        for key, quantity in by_key.items()
    }


def _fits(ours: Quantity, theirs: Quantity) -> bool:
    return (
        type(ours.default) is type(theirs.default)
        and set(ours.choices) == set(theirs.choices)
        and theirs.limits[0] <= ours.limits[0] <= ours.limits[1] <= theirs.limits[1]
        and ours.measured <= theirs.measured
    )
