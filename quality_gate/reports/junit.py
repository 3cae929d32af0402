"""JUnit XML: a suite for each gate, a case for each check."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from quality_gate.report import UNMET, Report, Status, Verdict
from quality_gate.reports import wording
from quality_gate.text import markup, shorten

MAX_CASES = 20_000  # keeps a file under GitLab's 30 MB
# Inconclusive is a failure, since a skipped case would look green.
_ELEMENTS: dict[str, str] = {
    Verdict.ERROR: "error",
    Status.FAIL: "failure",
    Status.INCONCLUSIVE: "failure",
    Status.WAIVED: "skipped",
    Status.SKIPPED: "skipped",
}


class _Case(NamedTuple):
    name: str
    status: str
    text: str


def render(reports: list[Report]) -> str:
    most = max(MAX_CASES // len(reports), 1)
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<testsuites name="quality-gate">',
        *(line for report in reports for line in _suite(report, most)),
        "</testsuites>\n",
    ]
    return "\n".join(lines)


def _suite(report: Report, most: int) -> Iterator[str]:
    cases = list(_cases(report, most))
    found = Counter(_ELEMENTS.get(case.status) for case in cases)
    yield (
        f'<testsuite name="{markup(report.name)}" timestamp="{report.time[:19]}" '
        f'tests="{len(cases)}" failures="{found["failure"]}" errors="{found["error"]}" '
        f'skipped="{found["skipped"]}">'
    )
    waivers = [wording.waiver(waiver) for waiver in report.waivers]
    properties = {
        "verdict": report.verdict,
        **{f"waiver.{number}": text for number, text in enumerate(waivers, 1)},
        **{f"meta.{key}": value for key, value in report.meta.items()},
    }
    yield "<properties>"
    for key, value in properties.items():
        yield f'<property name="{markup(key)}" value="{markup(value)}"/>'
    yield "</properties>"
    # Jenkins splits a classname at its last dot.
    group = markup("quality-gate." + report.name.replace(".", "_"))
    for case in cases:
        yield f'<testcase classname="{group}" name="{markup(case.name)}">{_body(case)}</testcase>'
    if output := [text for text in (*waivers, report.left_out, *wording.notes(report)) if text]:
        yield "<system-out>" + "\n".join(map(markup, output)) + "</system-out>"
    yield "</testsuite>"


def _cases(report: Report, most: int) -> Iterator[_Case]:
    for number, error in enumerate(report.errors, 1):
        yield _Case(f"error {number}", Verdict.ERROR, error)
    waivers = {each["check"]: each for each in report.waivers if each["state"] != "unused"}
    checks = report.worst_first()
    for check in checks[:most]:
        text = wording.message(check)
        if check.rule_id in waivers and check.status in UNMET:
            text = f"{wording.waiver(waivers[check.rule_id])}; {text}"
        yield _Case(check.id, check.status, text)
    if rest := checks[most:]:
        text = f"The JSON report lists them; the worst is: {rest[0]}"
        yield _Case(f"{len(rest)} more checks", rest[0].status, text)


def _body(case: _Case) -> str:
    element = _ELEMENTS.get(case.status, "system-out")
    attributes = ""
    if element != "system-out":
        attributes += f' message="{markup(shorten(case.text, 300))}"'
    if element in ("failure", "error"):
        attributes += f' type="{case.status}"'
    return f"<{element}{attributes}>{case.status.upper()} {markup(case.text)}</{element}>"
