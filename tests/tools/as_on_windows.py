"""`hubctl`, with what Windows lacks hidden from our code. Libraries still see the real system."""

import builtins
import os
import sys

_NO_MODULE = {"pty", "tty", "termios", "fcntl", "resource", "pwd", "grp"}
_NO_NAME = {
    "os": "openpty ttyname fchmod set_blocking fork killpg setsid getuid O_NOCTTY O_NONBLOCK",
    "signal": "SIGHUP SIGKILL SIGTTIN SIGALRM pthread_kill setitimer",
    "socket": "AF_UNIX SO_BINDTODEVICE SO_REUSEPORT",
    "socketserver": "ThreadingUnixStreamServer",
    "select": "poll epoll",
    "sys": "",
}
_CHANGED = {("sys", "platform"): "win32", ("os", "name"): "nt"}


class _Reduced:
    def __init__(self, name):
        self._name = name

    def __getattr__(self, name):
        if name in _NO_NAME[self._name].split():
            raise AttributeError(f"{self._name}.{name} is not on Windows")
        return _CHANGED.get((self._name, name)) or getattr(sys.modules[self._name], name)


def _import(name, globals=None, locals=None, fromlist=(), level=0, real=builtins.__import__):
    is_ours = level == 0 and (globals or {}).get("__name__", "").startswith("hubemu")
    if is_ours and name in _NO_MODULE:
        raise ModuleNotFoundError(f"{name} is not on Windows")
    module = real(name, globals, locals, fromlist, level)
    return _Reduced(name) if is_ours and name in _NO_NAME else module


if __name__ == "__main__":
    sys.path.remove(os.path.dirname(__file__))
    builtins.__import__ = _import
    from hubemu_tools.__main__ import main
    from hubemu_tools.cli import hubctl

    if sys.argv[1:] == ["import-all"]:
        context = hubctl.make_context("hubctl", [])
        for group in (hubctl, hubctl.get_command(context, "cpc")):
            print(*(group.get_command(context, name).name for name in group.list_commands(context)))
    else:
        main()
