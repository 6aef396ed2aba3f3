"""Reduces names to what is left when case, spacing, accents and punctuation do not count."""

import re
from unicodedata import combining, normalize

# Letters whose accent Unicode does not take apart. And it would turn ™ into TM.
_PLAIN = str.maketrans("øØłŁđĐı", "oOlLdDi") | {ord(sign): "" for sign in "™®©"}
_IDEOGRAPHS = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_IDEOGRAPHS}]|[^\W_{_IDEOGRAPHS}]+")
_SEAM = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=\d)(?=\D)|(?<=\D)(?=\d)")
_PLURAL = re.compile(r"(?<=[a-z]{2}(?:ch|sh))es$|(?<=[a-z]{2}[a-hj-rtv-z])s$")
_LONGEST_TAIL = 48


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return "".join(c for c in normalize("NFKD", text.translate(_PLAIN)) if not combining(c))


def words(text: str) -> list[str]:
    return _WORD.findall(_without_accents(text).casefold())


def squeezed(text: str) -> str:
    """Only the letters and digits."""
    return "".join(words(text))


def spelled(text: str) -> str:
    """With the punctuation, which alone tells some models apart: 511.040 is not 5110.40."""
    return "".join(_without_accents(text).casefold().split())


def tails(text: str) -> list[str]:
    """The squeezed text from each word on. A prefix of one finds it, however it is spaced.

    "TS0601 block-out" is found by "ts 0601", "0601" and "blockout", but not by "lock".
    """
    pieces = words(_SEAM.sub(" ", _without_accents(text)))
    return ["".join(pieces[start:])[:_LONGEST_TAIL] for start in range(len(pieces))]


def prefix_query(text: str) -> str:
    """An FTS5 query for `tails`. Only letters and digits get into it, so none of it is syntax."""
    stems = dict.fromkeys(_PLURAL.sub("", word) for word in words(text))
    each = " AND ".join(f'"{stem[:_LONGEST_TAIL]}"*' for stem in stems)
    return f'({each}) OR "{squeezed(text)[:_LONGEST_TAIL]}"*'
