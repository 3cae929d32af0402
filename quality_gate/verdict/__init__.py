"""Judge the counts: rules over a valid tally, to a Report. No I/O here."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from quality_gate.config.gate import Rule
from quality_gate.report import Check, Report
from quality_gate.validation import ValidCounts
from quality_gate.validation.views import View
from quality_gate.verdict import audits
from quality_gate.verdict.checks import never_judged, to_checks
from quality_gate.verdict.judges import Batch, Reason, decide
from quality_gate.verdict.measuring import measure
from quality_gate.verdict.overview import slice_summary, with_overview
from quality_gate.verdict.waivers import waive


def judge(counts: ValidCounts, report: Report) -> Report:
    """`report` has the run's provenance."""
    gate, windows = counts.gate, counts.plan.windows
    judged = _judged(counts, counts.views, counts.plan.judged_for)
    checks: list[Check] = []
    unproven: list[int] = []  # positions among the checks
    for batches in judged:
        reasons = np.concatenate([np.empty(0, int), *(found for _, found in batches)])
        unproven += (len(checks) + np.flatnonzero(reasons == Reason.NOT_PROVEN)).tolist()
        checks += to_checks(counts, batches)
        checks += [check for batch in batches for check in never_judged(counts, *batch)]
    checks = _numbered(checks)
    report = replace(
        report,
        task=gate.settings.task,
        checks=checks,
        slices=[slice_summary(batches) for batches in judged[1:]],
        confidence=gate.settings.confidence,
        classes=counts.labels.names[: counts.labels.classes],
        reference=audits.reference_entry(counts),
        **counts.ledger,  # type: ignore[arg-type]
    )
    if windows:
        earlier = audits.earlier_windows(counts)
        report = replace(
            report,
            checks=[*report.checks, *audits.data_checks(windows, counts)],
            earlier=shown_checks(counts, counts.views[:1], earlier),
            as_of=windows.as_of.isoformat(timespec="seconds"),
            windows=audits.window_entries(windows, counts, earlier.start),
        )
    report = with_overview(counts, report)
    return waive(gate, report, {checks[position].id for position in unproven})


def shown_checks(counts: ValidCounts, views: list[View], windows: range) -> list[Check]:
    """Of windows that do not count towards the verdict."""
    judged = _judged(counts, views, lambda _: windows)
    checks = [check for batches in judged for check in to_checks(counts, batches)]
    faulty = {counts.plan.window_name(each) for each in counts.faulty_windows if each in windows}
    detail = "the window has faulty values"
    return [replace(each, detail=detail) if each.window in faulty else each for each in checks]


def _judged(
    counts: ValidCounts, views: list[View], windows_of: Callable[[Rule], range]
) -> list[list[Batch]]:
    """By view. All are decided together, for the lenient judge's sake."""
    measured = [
        [measure(counts, view, rule, windows_of(rule)) for rule in view.scope.rules]
        for view in views
    ]
    reasons = iter(decide(counts.plan, list(chain(*measured))))
    return [[(each, next(reasons)) for each in of_view] for of_view in measured]


def _numbered(checks: list[Check]) -> list[Check]:
    """Two slice entries may set the same rule on the same columns."""
    if len({check.id for check in checks}) == len(checks):
        return checks
    times: Counter[str] = Counter()
    numbered = []
    for check in checks:
        times[check.id] += 1
        stem, at, window = check.id.partition("@")
        number = times[check.id]
        numbered.append(replace(check, id=f"{stem}#{number}{at}{window}") if number > 1 else check)
    return numbered
