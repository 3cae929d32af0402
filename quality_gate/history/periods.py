"""Periods, which are an audit's judged windows or a run of `check`."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from quality_gate.history.changes import rule_name
from quality_gate.report import Check, Report, Status, Verdict
from quality_gate.report.check import ROW_COUNT

_STORED = (Status.WAIVED, Status.INCONCLUSIVE, Status.FAIL)  # as unmet; the worst last


def period_rows(report: Report, name: str, run: int) -> Iterator[tuple[Any, ...]]:
    """Rows for the table `periods`. Of the slices, only those that did not hold are kept."""
    if report.faults or not report.checks:
        return
    for period, start, span, checks in _periods(report, run):
        limits = {rule_name(check): check.limit for check in checks}
        unmet = {c.rule_id: status for status in _STORED for c in checks if c.status == status}
        kept = [check.to_dict() for check in checks if not check.slice or check.rule_id in unmet]
        verdict = str(Verdict.worst(check.status for check in checks))
        texts = map(json.dumps, (limits, unmet, kept))
        yield name, datetime.fromisoformat(start).timestamp(), span, period, run, verdict, *texts


def _periods(report: Report, run: int) -> Iterator[tuple[str, str, str, list[Check]]]:
    """Each period's name, its start, what tells it from others with that start, and its checks."""
    by_window: dict[str | None, list[Check]] = defaultdict(list)
    for check in report.checks:
        by_window[check.window].append(check)
    judged = [each for each in report.windows if each["judged"] and each["window"] in by_window]
    # A window that still waits for its labels would look like a recovery.
    labelled = [each for each in judged if not all(map(_needs_no_truth, by_window[each["window"]]))]
    windows = labelled or judged
    if not windows:  # nothing supersedes a plain check
        yield report.time[:19], report.time, f"run {run:012}", report.checks
        return
    # The age of the feed, and drift in the windows that wait, count towards the newest period.
    names = {window["window"] for window in windows}
    by_window[windows[-1]["window"]] += [
        check
        for check in report.checks
        if check.window is None or (check.window not in names and check.status in _STORED)
    ]
    for window in windows:
        yield window["window"], window["start"], window["end"], by_window[window["window"]]


def _needs_no_truth(check: Check) -> bool:
    is_drift = check.kind == "max_drift" and check.metric == "selection_rate"
    return is_drift or check.metric == ROW_COUNT
