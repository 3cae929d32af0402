"""GitHub Actions annotations, on the line of each fault, broken rule and waiver."""

import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from quality_gate.report import Check, Report, Status
from quality_gate.reports import wording
from quality_gate.text import printable, shorten

MAX_ANNOTATIONS = 10  # GitHub shows no more of one severity in a step
MAX_CHARACTERS = 3_000  # it takes 4,096, escapes included
MAX_SENTENCES = 5
_SEVERITY = {Status.FAIL: "error", Status.INCONCLUSIVE: "error", Status.WARN: "warning"}


@dataclass(frozen=True, kw_only=True)
class _Annotation:
    severity: str
    title: str
    sentences: list[str]
    file: str | None = None
    line: int | None = None


def annotations(reports: list[Report]) -> str:
    """The workflow commands for a run's standard output."""
    found: dict[str, list[_Annotation]] = {"notice": [], "error": [], "warning": []}
    for report in wording.worst_gates_first(reports):
        for annotation in _annotations(report):
            found[annotation.severity].append(annotation)
    for severity, listed in found.items():
        if len(listed) > MAX_ANNOTATIONS:
            rest = listed[MAX_ANNOTATIONS - 1 :]
            sentences = [f"{each.title}: {each.sentences[0]}" for each in rest]
            last = _Annotation(severity=severity, title=f"{len(rest):,} more", sentences=sentences)
            listed[MAX_ANNOTATIONS - 1 :] = [last]
    return "".join(_command(annotation) for listed in found.values() for annotation in listed)


def _annotations(report: Report) -> Iterator[_Annotation]:
    config = report.config.get("path")
    for waiver in report.waivers:
        yield _Annotation(
            severity="notice",
            title=f"WAIVER {report.name}",
            sentences=[wording.waiver(waiver)],
            file=waiver.get("file") or config,
            line=waiver.get("line"),
        )
    for fault in report.faults:
        # A source may also be a URL, a database's table or an option.
        is_placed = fault.line is not None and os.path.isfile(fault.source)
        yield _Annotation(
            severity="error",
            title=f"ERROR {report.name}",
            sentences=[str(fault)],
            file=fault.source if is_placed else config,
            line=fault.line if is_placed else None,
        )
    by_rule: dict[tuple[object, ...], list[Check]] = defaultdict(list)
    for check in report.unmet():
        if check.status in _SEVERITY:
            by_rule[check.status, check.file, check.line, check.kind, check.metric].append(check)
    for checks in by_rule.values():
        yield _Annotation(
            severity=_SEVERITY[checks[0].status],
            title=f"{checks[0].status.upper()} {report.name}",
            sentences=[wording.message(check) for check in checks],
            file=checks[0].file or config,
            line=checks[0].line,
        )


def _command(annotation: _Annotation) -> str:
    properties = {
        "file": annotation.file and _in_workspace(annotation.file),
        "line": annotation.line,
        "title": shorten(annotation.title, 200),
    }
    pairs = (
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    sentences = annotation.sentences[:MAX_SENTENCES]
    if rest := len(annotation.sentences) - len(sentences):
        sentences.append(f"and {rest:,} more")
    lines = (_escaped(shorten(text, MAX_CHARACTERS // len(sentences))) for text in sentences)
    return f"::{annotation.severity} {','.join(pairs)}::{'%0A'.join(lines)}\n"


def _in_workspace(path: str) -> str:
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        path = os.path.relpath(path, os.environ.get("GITHUB_WORKSPACE") or ".")
    return path.replace(os.sep, "/")


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
