"""The names of CPC's endpoints."""

ZIGBEE, OPENTHREAD, SPINEL, HCI = 5, 9, 12, 14
SPINEL_ENDPOINTS = (OPENTHREAD, SPINEL)
FIRST, LAST = 2, 255  # 0 and 1 are the link's own.

_NAMES = {
    2: "bgapi",
    3: "rail-down",
    4: "rail-up",
    ZIGBEE: "zigbee",
    6: "zwave",
    7: "connect",
    8: "gpio",
    OPENTHREAD: "openthread",
    10: "wisun",
    11: "wifi",
    SPINEL: "spinel",
    13: "cli",
    HCI: "hci",
    15: "acp",
    16: "secure-engine",
    17: "nvm3",
}


def name_of(endpoint: int) -> str:
    return _NAMES.get(endpoint, str(endpoint))


def number_of(text: str) -> int | None:
    numbers = range(FIRST, LAST + 1)
    return next((each for each in numbers if text.lower() in (str(each), name_of(each))), None)


def listed(endpoints: tuple[int, ...]) -> str:
    names = (f"{each} ({_NAMES[each]})" if each in _NAMES else str(each) for each in endpoints)
    return ", ".join(names) or "none"
