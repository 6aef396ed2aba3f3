"""A search of the catalogue, beside a scan of the JSON that its Zigbee half comes from."""

import json
import os
from collections.abc import Callable
from time import process_time
from unittest.mock import patch

from hubemu.catalogue import catalogue
from hubemu.catalogue.store import ZIGBEE_TABLE
from hubemu.config import CONFIG_VARIABLE

from .errors import BenchFailed
from .rig import Rig
from .samplers import Sampler, after_one_unmeasured, cost_of

_SEARCHES = ("ikea e1757", "light", "aqara motion sensor", "tuya switch")


def search(rig: Rig) -> Sampler:
    with patch.dict(os.environ, {CONFIG_VARIABLE: str(rig.config)}):
        known = catalogue()
    return _sampler(rig, lambda text: known.search(text).total)


def scan(rig: Rig) -> Sampler:
    return _sampler(rig, _scan)


def _scan(text: str) -> int:
    words, found = text.split(), 0
    for line in ZIGBEE_TABLE.read_text("utf-8").splitlines()[1:]:
        row = json.loads(line)
        name = f"{row['brand']} {row['model']} {row['description']}".casefold()
        found += all(word in name for word in words)
    return found


def _sampler(rig: Rig, count_matches: Callable[[str], int]) -> Sampler:
    def search_all() -> None:
        if not all(map(count_matches, _SEARCHES)):
            raise BenchFailed("A search of the catalogue found nothing.")

    return after_one_unmeasured(lambda: cost_of(search_all, process_time, rig) / len(_SEARCHES))
