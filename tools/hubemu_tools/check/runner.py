"""Tries each rule on a hub, and gathers the report."""

from collections import Counter
from contextlib import closing, suppress
from typing import NamedTuple

from hubemu import __version__
from hubemu.errors import ToolError

from ..adapter.jsonrpc import Json
from ..target import Target
from .lamp import Lamp
from .privacy import public, public_version
from .protocol_rules import SERVER_INFO
from .rules import GUESS, RULES, Rule
from .schemas import Difference, Show, schema_differences
from .session import Session, at
from .shapes import shape_differences
from .survey import Survey
from .tool_rules import code_of
from .verdicts import Broken, Skipped

PASS, FAIL, DIFFERS, SKIPPED = "pass", "fail", "differs", "skipped"
_FORMAT = 1


class Finding(NamedTuple):
    rule: Rule
    result: str
    detail: str


class Report:
    def __init__(self, hub: Survey) -> None:
        self.findings: list[Finding] = []
        self.revisions: list[str] = []
        self.firmware: str | None = None
        self.lamp: Lamp | None = None
        self._hub = hub
        self._tools: dict[str, Json] | None = None

    def run(self, operate: str | None) -> None:
        hub = self._hub
        no_lamp = "needs --operate DEVICE"
        if operate is not None and hub.session.has_service:
            try:
                self.lamp = Lamp(hub, operate)
            except Skipped as reason:
                no_lamp = str(reason)
        for rule in RULES:
            if self.findings and not hub.session.has_service:
                finding = Finding(rule, SKIPPED, "the hub has no MCP service")
            elif rule.operates and self.lamp is None:
                finding = Finding(rule, SKIPPED, no_lamp)
            else:
                finding = _try(rule, self.lamp if rule.operates else hub)
            self.findings.append(finding)
        if hub.session.has_service:
            with suppress(Skipped):
                self.revisions, self.firmware = hub.revisions, _firmware(hub)
                self._tools = hub.tools

    @property
    def counts(self) -> dict[str, int]:
        counts = Counter(finding.result for finding in self.findings)
        return {result: counts[result] for result in (PASS, FAIL, DIFFERS, SKIPPED)}

    @property
    def hub_was_lost(self) -> bool:
        return self._hub.session.lost

    def schema_differences(self, show: Show) -> list[Difference]:
        return [] if self._tools is None else schema_differences(self._tools, show)

    def shape_differences(self, show: Show) -> list[Difference]:
        return shape_differences(self._hub.calls, show)

    def as_dict(self) -> Json:
        """Fit to be sent to a stranger."""
        return {
            "format": _FORMAT,
            "hubemu": __version__,
            "firmware": self.firmware,
            "revisions": self.revisions,
            "requests": self._hub.session.requests,
            "hubLost": self.hub_was_lost,
            "putBack": None if self.lamp is None else not self.lamp.may_be_changed,
            "counts": self.counts,
            "rules": [
                {"rule": rule.name, "source": rule.source, "result": result, "detail": detail}
                for rule, result, detail in self.findings
            ],
            "schemas": [each._asdict() for each in self.schema_differences(public)],
            "shapes": [each._asdict() for each in self.shape_differences(public)],
        }


def check_hub(target: Target, operate: str | None = None, timeout: float = 10) -> Report:
    """Raises `HubError` if the hub cannot be reached, or `operate` must not be operated."""
    with closing(Session(target, timeout)) as session:
        report = Report(Survey(session))
        try:
            report.run(operate)
        except KeyboardInterrupt:
            if report.lamp is None or not report.lamp.may_be_changed:
                raise
            raise ToolError({"error": "outcome_unknown", "message": report.lamp.warning}) from None
    return report


def _try(rule: Rule, subject: Survey | Lamp | None) -> Finding:
    try:
        return Finding(rule, PASS, rule.test(subject) or "")
    except Broken as flaw:
        return Finding(rule, DIFFERS if rule.source == GUESS else FAIL, str(flaw))
    except Skipped as reason:
        return Finding(rule, SKIPPED, str(reason))
    except ToolError as refusal:
        return Finding(rule, SKIPPED, f"a call that it needs was refused: {code_of(refusal)}")


def _firmware(hub: Survey) -> str | None:
    identities = [at(hub.discovery.result, "_meta", SERVER_INFO)]
    identities += [greeting.result.get("serverInfo") for greeting in hub.greetings.values()]
    return next(filter(None, (public_version(at(each, "version")) for each in identities)), None)
