"""What a report says besides its checks: the counts, the change from the baseline, and notes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from quality_gate.config.gate import Gate
from quality_gate.metrics.arrays import ROWS, WEIGHT, Flags, Floats, Ints, numbered, sum_by
from quality_gate.metrics.calibration import ENOUGH_ROWS, CalibrationError, has_bins, reliability
from quality_gate.metrics.cells import Cells
from quality_gate.metrics.multilabel import NO, YES, MultilabelMeter
from quality_gate.report import Report, Status
from quality_gate.report.check import ROW_COUNT
from quality_gate.report.result import Entries
from quality_gate.roles import BASELINE, CANDIDATE, TRUTH
from quality_gate.text import counted
from quality_gate.validation import ValidCounts
from quality_gate.verdict.judges import Batch, Reason

FEW_ROWS = 20
MAX_EARLIER_FAULTS = 5
_PERFECT = "The predictions equal the truth in every row. Check that no label leaked."
_UNCHANGED = "The predictions equal the baseline's in every row. Is it the same model?"


def with_overview(counts: ValidCounts, report: Report) -> Report:
    gate, notes = counts.gate, []
    if gate.predicts(CANDIDATE) and gate.needs_truth:
        cells, label = judged_cells(counts, [CANDIDATE])
        if gate.is_multilabel:
            report = replace(report, class_counts=_class_counts(gate, report.classes, cells, label))
        else:
            report = replace(report, confusion=_confusion(counts, cells))
        if len(label) and (cells.truth == cells.predicted[CANDIDATE]).all():
            notes.append(_PERFECT)
        if BASELINE in gate.outputs and gate.predicts(BASELINE) and len(label):
            cells, label = judged_cells(counts, [CANDIDATE, BASELINE])
            report = replace(report, changes=_changes(report.classes, cells, label))
            if (cells.predicted[BASELINE] == cells.predicted[CANDIDATE]).all():
                notes.append(_UNCHANGED)
    if any(isinstance(metric, CalibrationError) for metric in gate.metrics()):
        report = replace(report, calibration=_calibration(counts))
    return replace(report, notes=[*notes, *_notes(counts, report)])


def judged_cells(counts: ValidCounts, models: list[str]) -> tuple[Cells, Ints]:
    """The whole table's scored cells in the judged windows, and the class that each is about."""
    meter, judged, size = counts.views[0].meter, counts.plan.judged, 1
    cells = meter.cells.answered(models)
    if isinstance(meter, MultilabelMeter):
        cells, size = meter.questions.answered(models), counts.labels.classes
    window = cells.group // size
    cells = cells.take((window >= judged.start) & (window < judged.stop) & (cells.sums[ROWS] > 0))
    return cells, cells.group % size if isinstance(meter, MultilabelMeter) else cells.truth


def label_pairs(counts: ValidCounts, cells: Cells) -> tuple[Ints, Ints, Floats]:
    """Each truth and prediction that occur together, and their sums."""
    size = len(counts.labels.names)
    keys, index = numbered(cells.truth * size + cells.predicted[CANDIDATE])
    return keys // size, keys % size, sum_by(index, cells.sums, len(keys))


def slice_summary(batches: list[Batch]) -> dict[str, Any]:
    """Of one entry: its slices, and the share of its rows that some skipped check is about."""
    view = batches[0][0].view
    cells = view.meter.cells.answered([])
    is_covered, skipped = np.zeros(len(cells.group), bool), 0
    for measured, reasons in batches:
        places, classes = np.divmod(np.flatnonzero(reasons == Reason.SMALL), len(measured.limits))
        group = np.array([measured.places[place][1] for place in places], int)
        label = np.array(list(measured.limits), int)[classes]
        if isinstance(view.meter, MultilabelMeter) or not measured.rule.per_class:
            is_covered |= np.isin(cells.group, group)
        else:
            size = cells.classes
            is_covered |= np.isin(cells.group * size + cells.truth, group * size + label)
        skipped += len(group)
    is_judged = np.array([window >= 0 for window, _ in view.groups], bool)[cells.group]
    rows = cells.sums[ROWS] * is_judged
    return {
        "by": list(view.scope.by),
        "slices": len({values for _, values in view.groups}),
        "skipped_checks": skipped,
        "skipped_share": float(rows[is_covered].sum() / max(rows.sum(), 1)),
    }


def _as_counted(gate: Gate, weights: Floats) -> list[Any]:
    found = weights if gate.settings.weights == "sampling" else weights.astype(int)
    return list(found.tolist())


def _confusion(counts: ValidCounts, cells: Cells) -> list[tuple[str, str | None, float]]:
    truth, said, sums = label_pairs(counts, cells)
    names = np.array([name or None for name in counts.labels.names], object)
    rows = _as_counted(counts.gate, sums[WEIGHT])
    return list(zip(names[truth].tolist(), names[said].tolist(), rows, strict=True))


def _class_counts(gate: Gate, classes: list[str], cells: Cells, label: Ints) -> Entries:
    is_right = cells.truth == cells.predicted[CANDIDATE]
    kinds = {"tp": (YES, True), "fp": (NO, False), "fn": (YES, False), "tn": (NO, True)}
    columns = {"class": classes}
    for name, (truth, right) in kinds.items():
        weights = cells.sums[WEIGHT] * ((cells.truth == truth) & (is_right == right))
        columns[name] = _as_counted(gate, sum_by(label, weights, len(classes)))
    return _entries(columns)


def _changes(classes: list[str], cells: Cells, label: Ints) -> Entries:
    def rows(which: Flags | bool) -> list[Any]:
        return list(sum_by(label, cells.sums[ROWS] * which, len(classes)).astype(int).tolist())

    new, old = (cells.predicted[model] == cells.truth for model in (CANDIDATE, BASELINE))
    columns = {"rows": rows(True), "fixed": rows(new & ~old), "broken": rows(old & ~new)}
    return _entries({"class": classes, **columns})


def _calibration(counts: ValidCounts) -> Entries:
    """From the first view that has the bins. The slices of an entry add up to the whole table."""
    view = next(view for view in counts.views if has_bins(view.meter.cells, CANDIDATE))
    cells = view.meter.cells.answered([CANDIDATE])
    is_judged = np.array([window in counts.plan.judged for window, _ in view.groups], bool)
    bins = reliability(cells.take(is_judged[cells.group]), CANDIDATE)
    return _entries({name: values.tolist() for name, values in bins.items()})


def _entries(columns: dict[str, list[Any]]) -> Entries:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _notes(counts: ValidCounts, report: Report) -> Iterator[str]:
    gate = counts.gate
    if report.left_out:
        yield report.left_out
    for fault in counts.earlier_faults[:MAX_EARLIER_FAULTS]:
        yield f"Outside the judged windows, {replace(fault, advice='')}"
    if any(map(gate.is_skipped, gate.rules)):
        yield "There is no baseline, so the `max_regression` checks were skipped."
    for entry in (entry for entry in report.slices if entry["skipped_checks"]):
        yield (
            f"Slices by {', '.join(entry['by'])}: {counted(entry['skipped_checks'], 'check')} "
            f"skipped, covering {entry['skipped_share']:.1%} of the rows."
        )
    yield from _thin(report, gate.unit)
    if words := counts.tables[0].missing_words(TRUTH):
        yield f"A truth of {words} counts as missing; if it is a class, list it in `classes`."
    if gate.settings.audit and not counts.plan.windows:
        yield "The whole table was judged; `quality-gate audit` judges its windows."


def _thin(report: Report, unit: str) -> Iterator[str]:
    """Results that rest on too little to say much."""
    passes = (c for c in report.checks if c.status is Status.PASS and c.metric != ROW_COUNT)
    if thin := [check for check in passes if check.rows < FEW_ROWS]:
        least = min(thin, key=lambda check: check.rows)
        others = f" {len(thin) - 1:,} more rest on under {FEW_ROWS}." if thin[1:] else ""
        yield (
            f"The pass for {least.subject} rests on only {counted(least.rows, unit)}.{others} "
            "`min_rows` or `judge: strict` would ask for more."
        )
    measured = (c for c in report.checks if c.metric == "calibration_error" and c.value is not None)
    rows = min((check.rows for check in measured), default=ENOUGH_ROWS)
    if rows < ENOUGH_ROWS:
        yield (
            f"A check of calibration_error rests on only {counted(rows, unit)}; "
            f"it needs about {ENOUGH_ROWS:,} to say much."
        )
