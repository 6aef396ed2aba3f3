"""What travels on a plain serial line: ASH, HDLC-lite, H4, XMODEM, and SLIP with the loader."""

import zlib
from unittest.mock import Mock

from hubemu.clock import SECOND, Clock
from hubemu.esp32.flash.memory import SECTOR, Flash
from hubemu.framing import ash
from hubemu.framing.framings import H4, HdlcLite
from hubemu.gecko import gbl, menu, xmodem
from hubemu.gecko.bootloader import Bootloader
from hubemu.serial_port import protocol, slip
from hubemu.serial_port.loader import Loader
from hubemu.serial_port.protocol import block_request, request, words
from hubemu.serial_port.registers import SPI_COMMAND, Registers
from hubemu_tools.cpc.ash_ncp import WINDOW, AshNcp
from tests.emulator.served_radio.support import application

from .inputs import in_pieces, pick, script, steps

_RAW, _ENCODED, _ACT, _WAIT = range(4)


def ash_frames(data):
    """Only what fits ASH is delivered, its own frames are sound, and a reset always works."""
    ncp, now = AshNcp(), 0.0
    ncp.accept_reset()
    for selector, body in steps(data):
        how = selector & 3
        if how == _ENCODED and body:
            body = ash.Frame(body[0], body[1 : 1 + ash.LONGEST_DATA]).encode()
        if how == _ACT:
            ncp.send(body, now)
        elif how == _WAIT:
            now += selector / 50
            ncp.handle_timer(now)
        else:
            assert in_pieces(ash.Deframer().feed, body, 3) == ash.Deframer().feed(body)
            for frame in ncp.receive(body, now):
                assert ash.SHORTEST_DATA <= len(frame) <= ash.LONGEST_DATA
        assert None not in ash.Deframer().feed(ncp.data_to_send())
        assert len(ncp._in_flight) <= WINDOW
    ncp.receive(ash.CANCEL + ash.Frame(ash.RST).encode(), now)
    ncp.accept_reset()
    assert ncp.receive(ash.Frame(0, b"abc").encode(), now) == [b"abc"]


def ash_seeds():
    yield script((_ENCODED, b"\0abc"), (_ACT, b"\0\x80\1"), (255, b""), (_ENCODED, b"\x81"))
    yield script((_ACT, b"\0\x90\1"), (_ENCODED, b"\xa8"), (_RAW, ash.Frame(ash.RST).encode()))


def hdlc_frames(data):
    """However bytes are cut they give the same, and any message comes through after them."""
    reader = HdlcLite()
    assert in_pieces(reader.feed, data, 7) == HdlcLite().feed(data)
    assert not data or reader.feed(HdlcLite.encode(data))[-1] == data


def hdlc_seeds():
    return [HdlcLite.encode(b"\x81\x02\x7e\x7d\x11") + HdlcLite.encode(b"\x80\x01")]


def h4_packets(data):
    """However bytes are cut they give the same packets, each as long as its header says."""
    packets = [each for each in H4().feed(data) if each]
    assert [each for each in in_pieces(H4().feed, data, 3) if each] == packets
    assert all(H4.packet_size(each) == len(each) and each in data for each in packets)


def h4_seeds():
    return [b"\x01\x03\x0c\0\x04\x0e\x01a\x02\x01\x20\x02\0ab\x05\x01\x20\x01\x40a"]


def xmodem_upload(data):
    """Only a whole GBL file is installed, and the menu always comes back."""
    clock, said, chip = Clock(), [], Mock(bootloader_version=0x02040002)
    bootloader = Bootloader(clock, chip, said.append)
    bootloader.receive(menu.UPLOAD)
    for selector, body in steps(data):
        if selector & 3 == _WAIT:
            clock.run_until(clock.now + selector * SECOND // 32)
        elif selector & 3 == _ENCODED and body:
            bootloader.receive(xmodem.encode(body[0], body[1 : 1 + xmodem.DATA_BYTES]))
        else:
            bootloader.receive(body)
    for call in chip.install.call_args_list:
        assert gbl.read(bytes(call.args[0]._data)).is_complete
    clock.run_until(clock.now + 61 * SECOND)
    said.clear()
    bootloader.receive(menu.INFO)
    assert chip.restart.called or said == [menu.menu(chip.bootloader_version)]


def xmodem_seeds():
    blocks = list(xmodem.blocks_of(application(size=100)))
    yield script(*((_ENCODED, each[1:2] + each[3:-2]) for each in blocks), (_RAW, xmodem.END))
    yield script((_RAW, blocks[0][:50]), (255, b""), (_RAW, blocks[0] + xmodem.CANCEL))


def loader_requests(data):
    """SLIP round-trips, each answer fits a frame, and a client can always start again."""
    flash = Flash(64 * SECTOR)
    loader = Loader(flash, Registers(bytes(6), flash.size, 0))
    decoder = slip.Decoder(protocol.LONGEST_FRAME)
    for selector, body in steps(data):
        if selector & 3 != _RAW and body:
            blocked = block_request(body[0], selector >> 2, body[1:])
            frame = pick((body, request(body[0], body[1:]), blocked, body), selector & 3)
            body = slip.encode(frame)
            assert in_pieces(slip.Decoder(protocol.LONGEST_FRAME).feed, body, 50) == [frame]
        for frame in decoder.feed(body):
            assert all(len(each) <= protocol.LONGEST_FRAME for each in loader.handle(frame))
    *_, sync = decoder.feed(slip.encode(protocol.SYNC_REQUEST))
    assert loader.handle(sync)[0][:2] == bytes((protocol.REPLY, protocol.SYNC))


def loader_seeds():
    def ask(command, *numbers):
        return 1, bytes([command]) + words(*numbers)

    def block(command, data):
        return 2, bytes([command]) + data

    begin, stub = (100, 1, 1024, SECTOR), ask(protocol.MEM_END, 0, 0)
    yield script(ask(protocol.FLASH_BEGIN, *begin), block(protocol.FLASH_DATA, bytes(100)))
    packed = block(protocol.FLASH_DEFL_DATA, zlib.compress(bytes(100)))
    yield script(stub, ask(protocol.FLASH_DEFL_BEGIN, *begin), packed, ask(protocol.FLASH_END, 0))
    yield script(stub, ask(protocol.READ_FLASH, 0, 100, 32, 1), (3, words(32)))
    yield script(stub, ask(protocol.ERASE_REGION, 0, SECTOR), ask(protocol.SPI_FLASH_MD5, 0, 9))
    yield script(ask(protocol.WRITE_REG, SPI_COMMAND, 1 << 18, 2**32 - 1, 0))
    yield script(ask(protocol.READ_REG, SPI_COMMAND), ask(protocol.READ_FLASH_SLOW, 0, 64))
    yield script((_RAW, slip.encode(protocol.SYNC_REQUEST)))
