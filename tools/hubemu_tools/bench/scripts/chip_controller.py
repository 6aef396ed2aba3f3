"""The CHIP controller. `Ends` in matter_ends.py is the other end."""
# mypy: disable-error-code="import-not-found"

from typing import Any

import chip.logging
from chip.clusters import OnOff

from .chip_sdk import commission_by_code, run, sole_controller
from .serve import serve

_POWER = OnOff.Attributes.OnOff


def commission(code: str) -> Any:
    return commission_by_code(controller, code)


def read(node: int, count: int) -> Any:
    async def one_at_a_time() -> list[Any]:
        return [
            (await controller.ReadAttribute(node, [(1, _POWER)]))[1][OnOff][_POWER]
            for _ in range(count)
        ]

    return run(one_at_a_time())


def remove(node: int) -> None:
    run(controller.UnpairDevice(node))


if __name__ == "__main__":
    with sole_controller() as controller:
        # By default it would pay for logging each message.
        chip.logging.SetLogFilter(chip.logging.LOG_CATEGORY_ERROR)
        serve(commission, read, remove)
