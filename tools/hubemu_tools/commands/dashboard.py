import html
import os
import shlex
import sys
import webbrowser
from pathlib import Path

import click

from hubemu.private_file import write_private
from hubemu.state_folder import SIGN_IN_PAGE

from .. import options
from ..control.client import Control
from ..control.embedded import is_running, running_embedded
from ..output import note, print_json, say


@click.command()
@options.control_options
@click.option("--no-browser", is_flag=True, help="Print a link that signs in once, as over ssh.")
def dashboard(as_json: bool, no_browser: bool) -> None:
    """Open the running hub's live page in a browser, signed in.

    The hub is that of `hubctl run`, or else one of `hubctl mcp --embedded`. With --json no
    browser is opened.
    """
    folder = _choose_hub(options.state_path())
    code = Control.of_running_hub(folder)("dashboard/code")
    link, port = code["link"], code["port"]
    if as_json:
        print_json(code)
    elif not no_browser and _has_browser() and webbrowser.open(_forwarding_page(folder, link)):
        say(
            f"Opened {link.partition('#')[0]} in your browser.",
            "If the browser is sandboxed and cannot read the state folder, add --no-browser.",
        )
    else:
        say(
            f"Open this link. It signs in once, within {code['seconds'] // 60} minutes:",
            f"  {link}",
            "From another computer, forward the same port first:",
            f"  ssh -N -L {port}:127.0.0.1:{port} USER@THIS-HOST",
        )


def _choose_hub(state: Path) -> Path:
    chosen, *others = ([state] if is_running(state) else []) + running_embedded(state) or [state]
    for other in others:
        command = shlex.join(["hubctl", "dashboard", "--state", str(other)])
        note(f"An embedded hub is running too. For that one: {command}")
    return chosen


def _forwarding_page(folder: Path, link: str) -> str:
    """Other users can read a browser's command line, so the link must not be in it."""
    path = folder.absolute() / SIGN_IN_PAGE
    page = f'<!doctype html><meta http-equiv="refresh" content="0; url={html.escape(link)}">'
    write_private(path, page.encode())
    return path.as_uri()


def _has_browser() -> bool:
    """With no display, `webbrowser` would take over the terminal with one that runs no scripts."""
    signs = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    if sys.platform in ("darwin", "win32") and "SSH_CONNECTION" not in os.environ:
        return True
    return any(map(os.environ.get, signs))
