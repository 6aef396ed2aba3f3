"""The results of scenarios as JUnit XML, in the form that Ant's schema describes."""

import socket
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..output import printable
from .report import explanation
from .runner import Result

_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}


def junit_xml(results: Sequence[Result], adapter: str, started: datetime) -> bytes:
    """One suite for each scenario, since only a suite has properties and output."""
    suites = Element("testsuites")
    for number, result in enumerate(results):
        counts = Counter([result.status])
        source, seconds = _text(result.scenario.source), f"{result.seconds:.3f}"
        suite = SubElement(
            suites,
            "testsuite",
            name=source,
            package="hubctl.scenario",
            id=str(number),
            timestamp=started.strftime("%Y-%m-%dT%H:%M:%S"),
            hostname=_text(socket.gethostname()) or "localhost",
            tests="1",
            failures=str(counts["failed"]),
            errors=str(counts["error"]),
            skipped=str(counts["skipped"]),
            time=seconds,
        )
        properties = SubElement(suite, "properties")
        SubElement(properties, "property", name="adapter", value=adapter)
        if result.seed is not None:
            SubElement(properties, "property", name="seed", value=str(result.seed))
        name = _text(result.scenario.name)
        case = SubElement(suite, "testcase", name=name, classname=source, time=seconds)
        if result.stop is not None:
            outcome = SubElement(case, _TAGS[result.status], message=_text(str(result.stop)))
            if result.status != "skipped":
                outcome.set("type", result.status)
                outcome.text = _text("\n".join(explanation(result, adapter)))
        SubElement(suite, "system-out").text = _text("".join(run.stdout for run in result.runs))
        SubElement(suite, "system-err").text = _text("".join(run.stderr for run in result.runs))
    indent(suites)
    document: bytes = tostring(suites, "utf-8", xml_declaration=True)
    return document + b"\n"


def _text(text: str) -> str:
    """XML has no way to hold most control characters, or the last two of the first plane."""
    safe = "\n".join(map(printable, text.replace("\r\n", "\n").split("\n")))
    return safe.replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
