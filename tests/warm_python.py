"""A `python` that starts at once, as a fork of one that has imported our code and the peers'.

The process that a test sees is a relay, which hands over its streams and passes on signals. So
this is not for tests of imports, of starting or of limits. `--thorough` runs use the real Python.
"""

import atexit
import gc
import marshal
import os
import runpy
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

is_wanted = hasattr(os, "fork")

_FIRST_ENVIRONMENT = dict(os.environ)
_PEERS = ("mcp", "mcp.client.stdio", "alyt_sdk.local_mcp", "pytest", "hypothesis", "uvicorn.main")
_RELAY = """
import _signal, _socket, marshal, os, sys
link = _socket.socket(_socket.AF_UNIX)
link.connect(sys.argv[1])
streams = b"".join(each.to_bytes(4, sys.byteorder) for each in range(3))
link.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
link.sendall(marshal.dumps((sys.argv[2:], os.getcwd(), dict(os.environ))))
for number in (_signal.SIGHUP, _signal.SIGINT, _signal.SIGTERM):
    _signal.signal(number, lambda number, _: link.send(bytes([number])))
_signal.signal(_signal.SIGUSR1, lambda *_: link.send(bytes([_signal.SIGKILL])))
status = int(link.recv(8))
if status < 0:
    if status != -_signal.SIGKILL:
        _signal.signal(-status, _signal.SIG_DFL)
    os.kill(os.getpid(), -status)
os._exit(status)
"""


def python():
    """It takes a script, `-m` or `-c`, and no other option."""
    return str(_commands() / "warm-python") if is_wanted else sys.executable


def kill(process):
    """Unlike SIGKILL to a relay, this ends the program before `process.wait()` returns."""
    process.send_signal(signal.SIGUSR1 if is_wanted else signal.SIGKILL)


def search_path():
    """A PATH with `hubctl` and `pytest` that start so."""
    folders = [_commands()] if is_wanted else []
    return os.pathsep.join(map(str, [*folders, Path(sys.executable).parent, os.environ["PATH"]]))


@cache
def _commands():
    import shlex
    import shutil
    import subprocess
    import tempfile

    folder = Path(tempfile.mkdtemp(prefix="warm-", dir="/tmp"))  # A socket's path must be short.
    atexit.register(shutil.rmtree, folder)
    with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener:
        server = subprocess.Popen(
            [sys.executable, "-P", __file__, str(listener.fileno())],
            env=_FIRST_ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[listener.fileno()],
        )
    atexit.register(server.communicate)
    assert server.stdout.readline() == b"ready\n"  # Before a client starts to count the seconds.
    relay = [sys.executable, "-IS", "-c", _RELAY, str(folder / "socket")]
    scripts = {name: [str(Path(sys.executable).with_name(name))] for name in ("hubctl", "pytest")}
    for name, arguments in {"warm-python": [], **scripts}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(relay + arguments)} "$@"\n')
        (folder / name).chmod(0o700)
    return folder


def _warm_up():
    from importlib import import_module

    from hubemu import Hub
    from hubemu_tools.cli import COMMANDS

    for name in (*_PEERS, *(f"hubemu_tools.{module}" for module, _ in COMMANDS.values())):
        import_module(name)
    Hub().close()
    gc.freeze()


def _serve(listener):
    """Until its input ends. It returns in each fork that is to be a program."""
    import select

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while select.select([listener, sys.stdin], [], [])[0] == [listener]:
        link, _ = listener.accept()
        if not os.fork():
            listener.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            try:
                return _supervise(link)
            except (OSError, EOFError):  # The relay was killed.
                os._exit(1)
        link.close()
    os._exit(0)


def _supervise(link):
    streams = socket.recv_fds(link, 1, 3)[1]
    heard = link.makefile("rb")
    request = marshal.load(heard)
    if not (program := os.fork()):
        heard.close(), link.close()
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        return request
    for stream in streams:
        os.close(stream)

    def pass_on_signals():
        with suppress(OSError):
            while number := heard.read(1):
                os.kill(program, number[0])
        with suppress(ProcessLookupError):
            os.kill(program, signal.SIGKILL)

    threading.Thread(target=pass_on_signals).start()
    link.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(program, 0)[1]))
    os._exit(0)


def _run(arguments, folder, environment):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.stdin = sys.__stdin__ = os.fdopen(0, closefd=False)
    sys.stdout = sys.__stdout__ = os.fdopen(1, "w", closefd=False)
    sys.stderr = sys.__stderr__ = os.fdopen(2, "w", 1, errors="backslashreplace", closefd=False)
    match arguments:
        case ["-m", module, *rest]:
            sys.argv, sys.path[:0] = [module, *rest], [folder]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", code, *rest]:
            sys.argv, sys.path[:0] = ["-c", *rest], [""]
            exec(code, {"__name__": "__main__"})
        case [script, *_]:
            sys.argv, sys.path[:0] = arguments, [str(Path(script).resolve().parent)]
            runpy.run_path(script, run_name="__main__")


def _run_and_exit(request):
    """As Python ends, short of freeing every module, which takes longer than most commands."""
    status = 0
    try:
        _run(*request)
    except SystemExit as exit:
        status = exit.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(status)


if __name__ == "__main__":
    _warm_up()
    print("ready", flush=True)
    _run_and_exit(_serve(socket.socket(fileno=int(sys.argv[1]))))
