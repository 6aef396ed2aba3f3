"""Runs commands in a folder, and keeps all that others could see of them."""

import json
import os
import threading
from contextlib import ExitStack, suppress

import psutil

from tests.tools.support import finish, start

from .search import found_in

_LOOK_EVERY_SECONDS = 0.05


class Witness:
    """`seen` has the bytes by their place: a file's path, or what sort of output they are."""

    def __init__(self, folder):
        self.folder = folder
        self.secrets = {}
        self.seen = {}
        folders = {"HOME": "home", "TMPDIR": "tmp", "XDG_RUNTIME_DIR": "tmp"}
        folders |= {"HUBEMU_STATE": "state", "HUBEMU_CONFIG": "keys"}
        self.environment = {"PATH": os.environ["PATH"]}
        for name, each in folders.items():
            (folder / each).mkdir(exist_ok=True)
            self.environment[name] = str(folder / each)
        self._started = []
        self._exits = ExitStack()
        self._done = threading.Event()
        self._looking = threading.Thread(target=self._watch_processes)

    def __enter__(self):
        self._looking.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._looking.join()
        self._exits.close()

    def start(self, *args, **variables):
        options = {"cwd": self.folder, "env": self.environment | variables}
        process = self._exits.enter_context(start(*args, **options))
        process.place = f"the output of {' '.join(map(str, args))}"
        self._started.append(psutil.Process(process.pid))
        return process

    def run(self, *args, fails=False, stdin=b"", **variables):
        return self.finish(self.start(*args, **variables), fails, stdin)

    def serve(self, *args, **variables):
        """The process, which `finish` stops, and its ready line."""
        process = self.start(*args, "--json", "--exit-with-stdin", **variables)
        line = process.stdout.readline()
        assert line, finish(process)
        self.see(process.place, line)
        return process, json.loads(line)

    def finish(self, process, fails=False, stdin=b""):
        outcome = finish(process, stdin)
        assert bool(outcome.status) == fails, (process.place, outcome)
        self.see(process.place, (outcome.out + outcome.err).encode())
        return outcome

    def know(self, name, secret):
        self.secrets.setdefault(name, set()).add(secret)

    def see(self, place, data):
        self.seen.setdefault(place, set()).add(data)

    def look_at_files(self):
        for path in self.folder.rglob("*"):
            place = str(path.relative_to(self.folder))
            self.see("the names of files", place.encode())
            with suppress(FileNotFoundError):
                if path.is_file():
                    self.see(place, path.read_bytes())

    def sightings(self):
        """Each secret's name, with each place where it is."""
        return {
            (name, place)
            for place, contents in self.seen.items()
            for data in contents
            for name in found_in(data, self.secrets)
        }

    def _watch_processes(self):
        while not self._done.wait(_LOOK_EVERY_SECONDS):
            for started in [each for each in self._started if each.is_running()]:
                with suppress(psutil.Error):
                    for process in (started, *started.children(recursive=True)):
                        self.see("the process list", os.fsencode(" ".join(process.cmdline())))
