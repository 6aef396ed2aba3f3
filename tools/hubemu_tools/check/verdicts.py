"""How a rule ends other than by passing. Each text goes into the report, so none quotes a hub."""


class Broken(Exception):
    """The hub does not keep the rule."""


class Skipped(Exception):
    """The rule could not be tried."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Broken(otherwise)
