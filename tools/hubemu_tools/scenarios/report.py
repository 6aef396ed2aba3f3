"""The results of scenarios, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence

from hubemu.trace.wording import shown_arguments

from ..reading import as_text
from .runner import Result
from .stage import AgentRun, Json

_CALLS_SHOWN = 10
_LINES_SHOWN = 10
_LONGEST_LINE = 300
_NO_CALL = (
    "The agent called no tool. If its client cannot take dots in tool names, or a list of tools"
    " in pages, use --adapter lenient."
)


def headline(result: Result) -> str:
    return f"{result.status:<8}{result.scenario.name} ({result.scenario.source})"


def explanation(result: Result, adapter: str) -> Iterator[str]:
    """Why it did not pass."""
    stop = result.stop
    if stop is None:
        return
    yield from (f"{stop.where}: {each}" if stop.where else each for each in stop.problems)
    yield from (stop.because or "").splitlines()
    if result.runs:
        run = result.runs[-1]
        if not run.calls and adapter == "raw" and (run.stdout or run.stderr):
            yield _NO_CALL
        yield from _about(run)
    if result.trace:
        yield "The end of the trace:"
        yield from (f"  {entry}" for entry in result.trace)
    if result.seed is not None:
        yield f"Repeat with --seed {result.seed}."


def _about(run: AgentRun) -> Iterator[str]:
    if run.calls:
        yield f"The agent's tool calls, {len(run.calls)} in all, ended with:"
    for tool, arguments, error in run.calls[-_CALLS_SHOWN:]:
        yield f"  {tool[:80]} {as_text(shown_arguments(arguments))} -> {error or 'ok'}"
    for name, text in (("output", run.stdout), ("error output", run.stderr)):
        if text.strip():
            yield f"The agent's {name} ended with:"
            lines = text.strip().splitlines()[-_LINES_SHOWN:]
            yield from (f"  {line[-_LONGEST_LINE:]}" for line in lines)


def summary(results: Sequence[Result]) -> str:
    counts = Counter[str](result.status for result in results)
    words = {"passed": "passed", "failed": "failed", "error": "could not run", "skipped": "skipped"}
    parts = [f"{counts[status]} {word}" for status, word in words.items() if status in counts]
    return f"{', '.join(parts)} in {sum(result.seconds for result in results):.1f} s"


def as_json(result: Result) -> Json:
    stop = result.stop
    return {
        "name": result.scenario.name,
        "source": result.scenario.source,
        "status": result.status,
        "seconds": round(result.seconds, 3),
        "seed": result.seed,
        "where": (stop.where or None) if stop else None,
        "problems": list(stop.problems) if stop else [],
        "because": stop.because if stop else None,
        "agentRuns": [_run_as_json(run) for run in result.runs],
        "trace": [entry.as_dict() for entry in result.trace],
    }


def _run_as_json(run: AgentRun) -> Json:
    calls = [call._asdict() | {"arguments": shown_arguments(call.arguments)} for call in run.calls]
    return {"task": run.task, "calls": calls, "stdout": run.stdout, "stderr": run.stderr}
