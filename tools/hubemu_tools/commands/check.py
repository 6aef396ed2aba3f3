import click

from .. import options
from ..check.runner import DIFFERS, FAIL, SKIPPED, Report, check_hub
from ..output import note, print_json, print_table, say
from ..target import choose_target

UNFINISHED = 1
NOT_PUT_BACK = 3
RULE_BROKEN = 4
GUESS_WRONG = 5


@click.command()
@options.hub_options
@click.option(
    "--operate",
    metavar="DEVICE",
    help="Also test the rules for actions, on this dimmable light. It is changed and put back.",
)
@click.option(
    "--timeout",
    type=options.SECONDS,
    default=10,
    help="Seconds to wait for each answer. Default: 10, as the vendor's adapter does.",
)
@click.option("--strict", is_flag=True, help="Exit with 5 if the hub differs from a guess of ours.")
@options.json_option
def check(
    host: str | None,
    port: int | None,
    operate: str | None,
    timeout: float,
    strict: bool,
    as_json: bool,
) -> None:
    """Test a hub against the vendor's rules, and show where it differs from our guesses.

    It only reads, unless --operate names a light. The output of --json can be shared: it holds no
    key or address, and no names or values of devices or rooms.

    \b
    Exit status:
      0  no rule is broken
      1  the check could not be made or finished
      3  the light may not be as it was
      4  a rule is broken
    """
    report = check_hub(choose_target(host, port), operate, min(timeout, 3600))
    if as_json:
        print_json(report.as_dict())
    else:
        _print(report)
    status, complaint = _conclusion(report, strict, operate is not None)
    if status:
        note(complaint)
        click.get_current_context().exit(status)


def _print(report: Report) -> None:
    rows = [
        (result, rule.name, rule.source, rule.text + (f": {detail}" if detail else ""))
        for rule, result, detail in report.findings
    ]
    print_table(("Result", "Rule", "Source", "Meaning"), rows)
    for subject, differences in (
        ("Argument", report.schema_differences(str)),
        ("Result member", report.shape_differences(str)),
    ):
        if differences:
            say("")
            print_table(("Tool", subject, "Ours", "This hub's"), differences)
    say("", ", ".join(f"{result}: {count}" for result, count in report.counts.items()))


def _conclusion(report: Report, strict: bool, operates: bool) -> tuple[int, str]:
    if report.lamp is not None and report.lamp.may_be_changed:
        return NOT_PUT_BACK, report.lamp.warning
    failed, differing = (
        ", ".join(each.rule.name for each in report.findings if each.result == result)
        for result in (FAIL, DIFFERS)
    )
    if failed:
        return RULE_BROKEN, f"The hub breaks these rules: {failed}."
    if report.hub_was_lost:
        return UNFINISHED, "The hub stopped answering before the check was finished."
    on_actions = [each for each in report.findings if each.rule.operates]
    if operates and all(each.result == SKIPPED for each in on_actions):
        return UNFINISHED, f"No rule for actions could be tried: {on_actions[0].detail}."
    if strict and differing:
        return GUESS_WRONG, f"The hub differs from these guesses of ours: {differing}."
    return 0, ""
