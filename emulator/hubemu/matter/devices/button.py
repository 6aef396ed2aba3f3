"""Switch, for a momentary one: each gesture is the sequence of events that a finger would cause."""

from .behaviour import Behaviour
from .facet import Facet

_PRESSES = {"single": 1, "double": 2, "triple": 3}
_RELEASED, _PRESSED = 0, 1


def _gesture(facet: Facet) -> None:
    """A hold leaves the button down, until `long` or the next gesture lets go of it."""
    gesture = facet.body.state["button"]["gesture"]
    if facet.get("CurrentPosition") == _PRESSED and facet.has_feature("MSL"):
        _release(facet, "LongRelease")
        if gesture == "long":
            return
    if gesture in _PRESSES:
        _tap(facet, _PRESSES[gesture])
        return
    _press(facet)
    facet.emit("LongPress", NewPosition=_PRESSED)
    if gesture == "long":
        _release(facet, "LongRelease")


def _tap(facet: Facet, presses: int) -> None:
    # An action switch tells only of the first press and of the count.
    for count in range(1, 2 if facet.has_feature("AS") else presses + 1):
        _press(facet)
        if count > 1:
            facet.emit(
                "MultiPressOngoing", NewPosition=_PRESSED, CurrentNumberOfPressesCounted=count
            )
        _release(facet, "ShortRelease")
    counted = presses if presses <= facet.get_or("MultiPressMax", 0) else 0
    facet.emit("MultiPressComplete", PreviousPosition=_PRESSED, TotalNumberOfPressesCounted=counted)


def _press(facet: Facet) -> None:
    facet.server.set("CurrentPosition", _PRESSED)
    facet.emit("InitialPress", NewPosition=_PRESSED)


def _release(facet: Facet, event: str) -> None:
    facet.server.set("CurrentPosition", _RELEASED)
    facet.emit(event, PreviousPosition=_PRESSED)


BUTTON = Behaviour(needs="button", on_occurrence=_gesture)
