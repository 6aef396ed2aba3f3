"""A secondary that echoes, behind a real pty or socket, on the test's loop."""

import asyncio
import os
import tty
from contextlib import suppress

from hubemu_cpc import RESET_SOFTWARE, Closed, Message, ResetRequested, Secondary
from hubemu_cpc.aio import SerialLink
from tests.cpc.helpers import ECHO


class EchoRadio:
    """`inward` and `outward` stand for the line. `port` is a link that outlives an unplugging."""

    def __init__(self, folder, secondary=None, endpoints=(ECHO,)):
        self.port = str(folder / "radio")
        self.secondary = secondary or Secondary()
        self.endpoints = endpoints
        self.inward = self.outward = lambda data: data
        self._loop = asyncio.get_running_loop()
        self._fds = ()
        self._timer = None

    def __enter__(self):
        self.plug_in()
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug_in(self):
        self._fds = os.openpty()
        tty.setraw(self._fds[1])
        os.symlink(os.ttyname(self._fds[1]), self.port)
        self.attach(self._fds)

    def attach(self, fds):
        self._fds = fds
        os.set_blocking(fds[0], False)
        self._loop.add_reader(fds[0], self._read)
        self.boot()

    def unplug(self):
        if self._fds:
            self._loop.remove_reader(self._fds[0])
            with suppress(FileNotFoundError):
                os.unlink(self.port)
        for fd in self._fds:
            os.close(fd)
        if self._timer:
            self._timer.cancel()
        self._fds, self._timer = (), None

    def boot(self, cause=RESET_SOFTWARE):
        self.secondary.boot(SerialLink.now(), cause)
        for endpoint in self.endpoints:
            self.secondary.listen(endpoint, SerialLink.now())
        self._handle([])

    def _read(self):
        if data := os.read(self._fds[0], 65536):
            self._handle(self.secondary.receive(self.inward(data), SerialLink.now()))
        else:
            self.unplug()

    def _tick(self):
        self._timer = None
        self._handle(self.secondary.handle_timer(SerialLink.now()))

    def _handle(self, events):
        secondary, now = self.secondary, SerialLink.now()
        for event in events:
            if isinstance(event, Message) and secondary.is_connected(event.endpoint):
                secondary.send(*event, now)
            elif isinstance(event, Closed):
                secondary.listen(event.endpoint, now)
            elif isinstance(event, ResetRequested):
                self.boot()
        for endpoint in self.endpoints:
            is_full = secondary.queued(endpoint) >= secondary.max_queued
            (secondary.pause if is_full else secondary.resume)(endpoint)
        if data := secondary.data_to_send():
            with suppress(BlockingIOError):
                os.write(self._fds[0], self.outward(data))
        if secondary.deadline is not None and self._timer is None:
            self._timer = self._loop.call_later(0.005, self._tick)


async def echo_all(stream, messages):
    """Return what comes back, sending and receiving at once."""

    async def send():
        for message in messages:
            await stream.send(message)

    async def receive():
        return [await stream.receive() for _ in messages]

    return (await asyncio.gather(send(), receive()))[1]
