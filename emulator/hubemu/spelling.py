"""Matches what users type against known names, and words the error when nothing matches."""

from collections.abc import Collection
from unicodedata import normalize

from .errors import HomeError


def choose(what: str, given: object, choices: Collection[str]) -> str:
    """The choice that `given` spells, in any letter case. Else an error with a suggestion."""
    if isinstance(given, str) and given in choices:
        return given
    by_folded = {folded(choice): choice for choice in choices}
    wanted = folded(given[:200]) if isinstance(given, str) else ""
    if wanted in by_folded:
        return by_folded[wanted]
    from difflib import get_close_matches

    if close := get_close_matches(wanted, by_folded, n=1):
        hint = f"Did you mean {by_folded[close[0]]!r}?"
    elif choices:
        hint = f"Choose from {', '.join(list(choices)[:20])}{', ...' if len(choices) > 20 else '.'}"
    else:
        hint = "There are none."
    raise HomeError(f"Unknown {what} {shown(given)}. {hint}")


def folded(name: str) -> str:
    """The same for names that differ only in case, spacing or the encoding of accents."""
    return normalize("NFC", " ".join(name.split()).casefold())


def shown(value: object) -> str:
    if isinstance(value, dict | list):
        return "(a mapping)" if isinstance(value, dict) else "(a list)"
    text = repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
