"""The registers of an ESP32-S3 that flashing tools look at. All others read as 0."""

from .protocol import EMULATOR_MARK, EMULATOR_REGISTER

CHIP_ID = 9

SPI_COMMAND = 0x60002000
SPI_USER2 = 0x60002020
SPI_W0 = 0x60002058
SPI_START = 1 << 18
READ_JEDEC_ID = 0x9F

_CHIP_MAGIC = 0x40001000
_EFUSE_MAC_LOW = 0x60007044
_EFUSE_MAC_HIGH = 0x60007048
_EFUSE_REVISION = 0x60007050
_EFUSE_PSRAM = 0x60007054
_RTC_WATCHDOG_CONFIG = 0x60008098
_RTC_WATCHDOG_LOCK = 0x600080B0

_MIB = 1024 * 1024
_PSRAM_FUSES = {8 * _MIB: 1 << 3 | 1 << 7, 2 * _MIB: 2 << 3 | 1 << 7}
_WINBOND_W25Q = 0x40EF


class Registers:
    def __init__(self, mac: bytes, flash_bytes: int, psram_bytes: int) -> None:
        self.watchdog_fires = False
        self._watchdog_armed = False
        self._jedec_id = (flash_bytes.bit_length() - 1) << 16 | _WINBOND_W25Q
        self._values = {
            _CHIP_MAGIC: CHIP_ID,
            EMULATOR_REGISTER: EMULATOR_MARK,
            _EFUSE_MAC_LOW: int.from_bytes(mac[2:]),
            _EFUSE_MAC_HIGH: int.from_bytes(mac[:2]),
            _EFUSE_REVISION: 2 << 18,  # v0.2
            _EFUSE_PSRAM: _PSRAM_FUSES.get(psram_bytes, 0),
        }

    def read(self, address: int) -> int:
        return self._values.get(address, 0)

    def write(self, address: int, value: int, mask: int) -> None:
        value = self.read(address) & ~mask | value & mask
        if address in (SPI_USER2, SPI_W0):
            self._values[address] = value
        elif address == SPI_COMMAND and value & SPI_START:
            asks_id = self.read(SPI_USER2) & 0xFF == READ_JEDEC_ID
            self._values[SPI_W0] = self._jedec_id if asks_id else 0
        elif address == _RTC_WATCHDOG_CONFIG:
            self._watchdog_armed = bool(value >> 31)
        elif address == _RTC_WATCHDOG_LOCK:
            # Not sooner: a client locks the watchdog after arming it, and expects that reply too.
            self.watchdog_fires = self._watchdog_armed
