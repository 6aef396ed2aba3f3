"""`--plugin`: the user's own Python, which registers device kinds before a hub is made."""

import os
import sys
import traceback
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import click

from hubemu.errors import HubError

_PLUGINS = "plugins"


def load_plugin(name: str) -> str:
    """A file or a module, each run only once. Returns its name as it holds from any folder."""
    is_file = name.endswith(".py") or os.sep in name
    path = Path(name).expanduser().resolve()
    if is_file and not (path.is_file() and path.suffix == ".py"):
        raise HubError(f"The plugin {name} is not a Python file that exists.")
    try:
        _run_file(path) if is_file else import_module(name)
    except Exception as error:
        raise HubError(f"The plugin {name} failed{_place_of(error)}: {_cause(error)}") from error
    return str(path) if is_file else name


def given_plugins() -> list[str]:
    return list(click.get_current_context().meta[_PLUGINS])


def _run_file(path: Path) -> None:
    name = f"hubemu plugin {path}".replace(".", "_")
    if name not in sys.modules:
        spec = spec_from_file_location(name, path)
        assert spec is not None
        module = sys.modules[name] = module_from_spec(spec)
        try:
            # Cached bytecode would miss a quick edit of equal length.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise


def _place_of(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    statements = [frame for frame in frames if frame.name == "<module>"]
    return f" at {statements[0].filename}:{statements[0].lineno}" if statements else ""


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, HubError) else f"{type(error).__name__}: {error}"


def _load_all(ctx: click.Context, _: click.Parameter, names: tuple[str, ...]) -> None:
    if not ctx.resilient_parsing:  # Tab runs nobody's code.
        ctx.meta[_PLUGINS] = [load_plugin(name) for name in names]


plugin_option = click.option(
    "--plugin",
    metavar="MODULE|FILE.py",
    multiple=True,
    expose_value=False,
    callback=_load_all,
    help="Run this Python first, to register device kinds. May be repeated.",
)
