import os
import sys
from datetime import datetime
from pathlib import Path

import click

from hubemu.errors import HubError

from .. import options
from ..output import note, print_json, say
from ..plugins import plugin_option
from ..scenarios import report
from ..scenarios.agent_port import ADAPTERS
from ..scenarios.junit import junit_xml
from ..scenarios.runner import Result, run
from ..scenarios.scenario import Scenario, built_in, find, load
from ..scenarios.stage import Agent

FAILED = 1
BROKEN_FILE = 2
AGENT_DID_NOT_RUN = 4


class _WithAgent(click.Command):
    """click would drop the `--`, and with it the line between files and the command."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["command"] = tuple(args[end + 1 :])
        return rest


@click.command(cls=_WithAgent)
@click.argument("files", metavar="FILE... [-- COMMAND...]", nargs=-1)
@click.option(
    "--adapter",
    type=click.Choice(list(ADAPTERS)),
    default="raw",
    help="raw, the default, changes nothing, like the vendor's. lenient is `hubctl mcp`, which"
    " most LLM clients need.",
)
@click.option("--timeout", type=options.SECONDS, help="For each run of the agent. Default: 120.")
@options.seed_option
@plugin_option
@click.option(
    "--junit", metavar="PATH", type=click.Path(dir_okay=False), help="Also write JUnit XML."
)
@options.json_option
@click.option("--check", "only_check", is_flag=True, help="Check the files, and run nothing.")
@click.option("--list", "only_list", is_flag=True, help="List the built-in scenarios.")
def scenario(
    files: tuple[str, ...],
    command: tuple[str, ...],
    adapter: str,
    timeout: float | None,
    seed: int | None,
    junit: str | None,
    as_json: bool,
    only_check: bool,
    only_list: bool,
) -> None:
    """Run each FILE, or a built-in pack such as hard-questions, on a fresh hub.

    COMMAND is your agent. It finds its task in $HUBEMU_TASK and the path of an mcpServers file in
    $HUBEMU_MCP_CONFIG, and answers on the last line of its output.

    \b
    hubctl scenario evening.yaml
    hubctl scenario hard-questions -- python my_agent.py

    The exit status is 1 if a scenario failed, 2 for a broken file and 4 if the agent did not run.
    """
    if only_list:
        _list(as_json)
        return
    if not files:
        raise click.UsageError("Give a scenario file, or the built-in pack hard-questions.")
    if junit is not None and not only_check:
        if junit.lower().endswith((".yaml", ".yml")):
            raise click.UsageError(f"--junit would overwrite {junit}. Give it the report's path.")
        _write(junit, b"")  # No result of an earlier run may pass for this one's.
    scenarios = _load_all(files)
    if only_check:
        if as_json:
            print_json({"checked": [each.source for each in scenarios]})
        else:
            say(*(f"ok      {each.name} ({each.source})" for each in scenarios))
        return
    _check_command(scenarios, command)
    agent = Agent(command, adapter, timeout) if command else None
    started = datetime.now()
    results: list[Result] = []
    for each in scenarios:
        results.append(result := run(each, agent, seed))
        if not as_json:
            lines = report.explanation(result, adapter)
            say(report.headline(result), *(f"    {line}" for line in lines))
    if junit is not None:
        _write(junit, junit_xml(results, adapter, started))
    if as_json:
        print_json({"adapter": adapter, "scenarios": [report.as_json(each) for each in results]})
    else:
        say(report.summary(results))
    statuses = {result.status for result in results}
    sys.exit(AGENT_DID_NOT_RUN if "error" in statuses else FAILED if "failed" in statuses else 0)


def _list(as_json: bool) -> None:
    rows = [
        {"source": source, "name": load(source, path).name, "path": str(path)}
        for source, path in built_in().items()
    ]
    if as_json:
        print_json(rows)
    else:
        say(*(f"{row['source']:<32}{row['name']}" for row in rows))


def _load_all(files: tuple[str, ...]) -> list[Scenario]:
    """Names the first mistake of each broken file, and then runs none."""
    sources = {source: path for given in files for source, path in find(given).items()}
    scenarios = []
    for source, path in sources.items():
        try:
            scenarios.append(load(source, path))
        except HubError as error:
            note(str(error))
    if len(scenarios) < len(sources):
        sys.exit(BROKEN_FILE)
    return scenarios


def _check_command(scenarios: list[Scenario], command: tuple[str, ...]) -> None:
    where = next((each.first_agent_step for each in scenarios if each.first_agent_step), None)
    if where and not command:
        raise click.UsageError(f"{where}: This step needs an agent. Give its command after `--`.")
    if command and not where:
        raise click.UsageError("No scenario has an agent step, so the command would never run.")
    if command and os.name != "posix":
        raise click.UsageError("Agent steps need Linux, macOS or WSL.")


def _write(path: str, data: bytes) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(data)
    except OSError as error:
        raise click.UsageError(f"Cannot write {path}: {error.strerror}.") from None
