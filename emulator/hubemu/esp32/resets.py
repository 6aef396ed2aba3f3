"""Why the chip starts. The ROM prints one numbering, and the app sees another."""

from typing import NamedTuple


class Reason(NamedTuple):
    name: str
    number: int  # As `esp_reset_reason` gives it.
    rom_code: str


_POWER_ON_CODE = "0x1 (POWERON)"
_SOFTWARE_CODE = "0xc (RTC_SW_CPU_RST)"

POWER_ON = Reason("power-on", 1, _POWER_ON_CODE)
RESET_PIN = Reason("reset pin", 1, _POWER_ON_CODE)
SOFTWARE = Reason("software", 3, _SOFTWARE_CODE)
PANIC = Reason("panic", 4, _SOFTWARE_CODE)
WATCHDOG = Reason("task watchdog", 6, _SOFTWARE_CODE)
RTC_WATCHDOG = Reason("RTC watchdog", 7, "0x10 (RTCWDT_RTC_RST)")
