"""A report to hints. Nothing here changes a status, and a plain pass imports none of it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from quality_gate.config.gate import Gate
from quality_gate.errors import GateError, reason, refusal
from quality_gate.report import Report
from quality_gate.roles import CANDIDATE
from quality_gate.validation import ValidCounts

Progress = Callable[[str], object]  # takes what is being done


def advise(counts: ValidCounts, report: Report, *, explore: bool, progress: Progress) -> Report:
    """The tables are still open. Whatever goes wrong here becomes a note."""
    steps: dict[str, Callable[[ValidCounts, Report], Report]] = {}
    if not report and counts.gate.needs_truth:
        from quality_gate.advice.cutoffs import with_cutoffs
        from quality_gate.advice.mixups import with_mixups

        steps |= {"Looking for mix-ups": with_mixups, "Trying other cutoffs": with_cutoffs}
    if report.windows and report.slices:
        from quality_gate.advice.slice_history import with_slice_history

        steps["Slicing the earlier windows"] = with_slice_history
    if explore:
        from quality_gate.advice.explore import with_findings

        steps["Exploring"] = partial(with_findings, progress=progress)
    for name, step in steps.items():
        progress(name)
        try:
            report = step(counts, report)
        except Exception as error:
            cause = str(error) if isinstance(error, GateError) else f"{reason(error)}."
            report = noted(report, f"{name} was given up: {cause}")
    return report


def refuse_to_explore(gate: Gate) -> None:
    """Where the misses cannot be counted, or would not be independent."""
    if gate.settings.columns.cluster:
        problem = "cannot be used with `columns.cluster`, since it takes rows to be independent"
        raise refusal("--explore", problem)
    if not (gate.needs_truth and gate.predicts(CANDIDATE)):
        problem = "counts misses, so it needs a rule on the truth, and predictions or a `cutoff`"
        raise refusal("--explore", problem)


def noted(report: Report, note: str) -> Report:
    return replace(report, notes=[*report.notes, note])
