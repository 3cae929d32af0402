"""The earlier windows of the slices that did not pass, so that a page can say since when."""

from dataclasses import replace

from quality_gate.plan import checks_per_group
from quality_gate.report import Report
from quality_gate.tally import count
from quality_gate.validation import ValidCounts
from quality_gate.validation.views import ViewMaker
from quality_gate.verdict import shown_checks

MAX_RULES = 50
MAX_CHECKS = 200_000  # of all the slices in those windows


def with_slice_history(counts: ValidCounts, report: Report) -> Report:
    """Counts the rows again: a passing audit never slices its earlier windows."""
    table, plan = counts.tables[0], counts.plan
    unmet = dict.fromkeys(check.rule_id for check in report.unmet() if check.slice)
    wanted = set(list(unmet)[:MAX_RULES])
    if not (plan.windows and wanted):
        return report
    checks = sum(
        entry["slices"] * checks_per_group(scope, counts.labels.classes)
        for entry, scope in zip(report.slices, plan.gate.scopes[1:], strict=True)
    )
    shown = min(sum(not each["judged"] for each in report.windows), MAX_CHECKS // max(checks, 1))
    if not shown:
        return report
    earlier = range(plan.judged.start - shown, plan.judged.start)
    windows = replace(plan.windows, judged=earlier, edges=plan.windows.edges[: earlier.stop + 1])
    past = replace(plan, windows=replace(windows, held_back=range(0)))
    recounted = replace(table, plan=past, tallies=count(past, table.rows))
    tables = [recounted, *counts.tables[1:]]
    maker = ViewMaker(tables=tables, labels=counts.labels, faulty_windows=counts.faulty_windows)
    found = shown_checks(replace(counts, tables=tables), maker.views()[1:], earlier)
    return replace(report, earlier=[*report.earlier, *(c for c in found if c.rule_id in wanted)])
