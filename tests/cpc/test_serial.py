import asyncio
import socket

import pytest

from hubemu_cpc import RESET_WATCHDOG, Cause, CpcUsageError, LinkDown, Primary, Ready, Secondary
from hubemu_cpc.aio import CpcClosed, CpcLinkError, CpcPortError, SerialLine, SerialLink
from hubemu_cpc.aio._stream import MAX_UNREAD
from tests.cpc.helpers import ECHO, KEY, encrypted
from tests.cpc.serial_support import EchoRadio, echo_all

MESSAGES = [b"%d" % number for number in range(1000)]


@pytest.fixture
async def radio(tmp_path):
    with EchoRadio(tmp_path, endpoints=(5, ECHO)) as radio:
        yield radio


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


async def echoes(link):
    return await echo_all(await link.connect(ECHO), MESSAGES[:3]) == MESSAGES[:3]


async def test_endpoints_carry_messages_side_by_side(radio):
    radio.secondary = encrypted().secondary
    radio.boot()
    async with SerialLink(radio.port, Primary(keys=[KEY])) as link:
        assert (link.primary.is_encrypted, await link.list_endpoints()) == (True, (5, ECHO))
        streams = [await link.connect(5), await link.connect(ECHO)]
        assert await asyncio.gather(*(echo_all(s, MESSAGES) for s in streams)) == [MESSAGES] * 2
        with pytest.raises(CpcUsageError, match="in use"):
            await link.connect(5)
        with pytest.raises(CpcClosed, match="refused"):
            await link.connect(6)


async def test_a_slow_reader_holds_the_writer_back(radio):
    radio.secondary = Secondary(max_queued=8)
    radio.boot()
    async with SerialLink(radio.port, Primary(max_queued=8)) as link:
        stream, sent = await link.connect(ECHO), []

        async def send():
            for message in MESSAGES:
                await stream.send(message)
                sent.append(message)

        sending = asyncio.create_task(send())
        await until(lambda: len(sent) > MAX_UNREAD + 8)
        await asyncio.sleep(0.1)
        assert len(sent) <= MAX_UNREAD + 8 + 8
        assert [await stream.receive() for _ in MESSAGES] == MESSAGES
        await sending


async def test_shutdown_delivers_first_and_the_endpoint_opens_again(radio):
    async with SerialLink(radio.port) as link:
        stream = await link.connect(ECHO)
        await stream.send(b"last")
        await stream.shutdown()
        assert await stream.receive() == b"last"
        with pytest.raises(CpcClosed, match="shut down"):
            await stream.receive()
        assert await echoes(link)


@pytest.mark.parametrize("cause", [Cause.RESET, Cause.PORT_LOST, Cause.SILENT])
async def test_each_failure_is_reported_and_outlived(radio, cause):
    events, primary = [], Primary(keep_alive_us=200_000 if cause is Cause.SILENT else None)
    async with SerialLink(radio.port, primary, on_event=events.append) as link:
        stream = await link.connect(ECHO)
        events.clear()
        if cause is Cause.RESET:
            radio.boot(RESET_WATCHDOG)
        elif cause is Cause.PORT_LOST:
            radio.unplug()
        else:
            radio.inward = lambda data: b""
        with pytest.raises(CpcClosed):
            await stream.receive()
        assert (type(events[0]), events[0].cause) == (LinkDown, cause)
        radio.inward = lambda data: data
        if cause is Cause.PORT_LOST:
            radio.plug_in()
        await until(lambda: isinstance(events[-1], Ready))
        assert await echoes(link)


async def test_streams_end_with_a_link_that_the_primary_ends(radio):
    radio.secondary = encrypted().secondary
    radio.boot()
    async with SerialLink(radio.port, Primary(keys=[KEY])) as link:
        for call, words in ((link.primary.start, "restarted"), (link.primary.unbind, "stopped")):
            stream = await link.connect(ECHO)
            call(link.now())
            link.flush()
            with pytest.raises(CpcClosed, match=words):
                await stream.receive()


async def test_a_question_outlasts_a_restart(radio):
    async with SerialLink(radio.port) as link:
        endpoints, _ = await asyncio.gather(link.list_endpoints(), link.restart())
    assert endpoints == (5, ECHO)


async def test_a_port_has_one_user_and_is_free_after_a_failed_start(radio):
    with pytest.raises(CpcLinkError) as failure:
        await SerialLink(radio.port, Primary(keys=[KEY])).open()
    assert failure.value.down.cause is Cause.NOT_ENCRYPTED
    async with SerialLink(radio.port) as link:
        with pytest.raises(CpcPortError, match="exclusively lock"):
            await SerialLink(radio.port).open()
        assert await echoes(link)


@pytest.mark.parametrize("url", ["{}/absent", "{}", "nonsense://", "socket://", "socket://:x"])
async def test_what_is_no_port_is_named(url, tmp_path):
    with pytest.raises(CpcPortError, match=f"cannot open {url.format(tmp_path)}"):
        await SerialLink(url.format(tmp_path)).open()


async def test_a_socket_serves_as_a_port(tmp_path):
    radio = EchoRadio(tmp_path)
    with socket.create_server(("127.0.0.1", 0)) as server:
        link = SerialLink(f"socket://127.0.0.1:{server.getsockname()[1]}", recover=False)
        await link.line.open()
        radio.attach([server.accept()[0].detach()])
    await link.restart()
    assert await echoes(link)
    radio.unplug()
    with pytest.raises(CpcLinkError, match="the port is gone"):
        await link.wait_for(Ready)
    await link.close()


async def test_a_port_without_a_descriptor_is_polled():
    heard = bytearray()
    line = SerialLine("loop://", heard.extend)
    await line.open()
    line.write(b"there and back")
    await until(lambda: heard == b"there and back")
    await line.close()


async def test_an_error_in_the_callback_loses_no_message(radio):
    errors = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
    async with SerialLink(radio.port, on_event=lambda event: 1 / 0) as link:
        assert await echoes(link)
    assert {type(context["exception"]) for context in errors} == {ZeroDivisionError}
