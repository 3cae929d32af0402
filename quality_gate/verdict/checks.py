"""Judged measurements as Checks."""

from collections.abc import Iterator
from math import ceil, isnan
from typing import Any

import numpy as np

from quality_gate.metrics.arrays import Floats, Ints
from quality_gate.metrics.comparisons import Spread
from quality_gate.plan import Plan
from quality_gate.report import Check, Status
from quality_gate.report.ids import id_suffix, rule_id
from quality_gate.validation import ValidCounts
from quality_gate.verdict.explain import Explainer
from quality_gate.verdict.judges import Batch, Reason
from quality_gate.verdict.measuring import Measured


def to_checks(counts: ValidCounts, batches: list[Batch]) -> Iterator[Check]:
    """Of the rules of one view."""
    if batches:
        explainer = Explainer(counts, batches[0][0].view)
        for measured, reasons in batches:
            yield from _of_rule(counts, measured, reasons, explainer)


def _of_rule(
    counts: ValidCounts, measured: Measured, reasons: Ints, explainer: Explainer
) -> Iterator[Check]:
    plan = counts.plan
    rule, view, estimates = measured.rule, measured.view, measured.estimates
    names = {code: counts.labels.names[code] if code >= 0 else None for code in measured.limits}
    stems = {code: rule_id(rule.kind.name, rule.metric.name, name) for code, name in names.items()}
    places = {key: plan.gate.tree.place((*rule.key, key)) for key in rule.limits}
    statuses = {reason: reason.status(blocks=rule.kind.blocks) for reason in Reason}
    figures = [estimates.hits, estimates.candidate, estimates.baseline]
    numbers = [_rows_needed(plan, measured, reasons), estimates.value, *measured.bounds, *figures]
    columns = [reasons.tolist(), estimates.rows.tolist(), measured.is_floor.tolist()]
    columns += [_listed(each, len(reasons)) for each in numbers]
    entries = enumerate(zip(*columns, strict=True))
    for window, group in measured.places:
        values = view.groups[group][1] if group is not None else ["*"] * len(view.scope.by)
        place, window_name = dict(zip(view.scope.by, values, strict=True)), plan.window_name(window)
        suffix = id_suffix(place, window_name)
        for (label, (key, limit)), (number, entry) in zip(
            measured.limits.items(), entries, strict=False
        ):
            reason, rows, is_floor, needed, value, lower, upper, hits, candidate, baseline = entry
            needed = None if needed is None else ceil(needed)
            detail = ""
            if reason != Reason.HELD:
                detail = explainer.detail(measured, number, Reason(reason), group, label, needed)
            yield Check(
                id=stems[label] + suffix,
                kind=rule.kind.name,
                metric=rule.metric.name,
                label=names[label],
                slice=place,
                window=window_name,
                value=value,
                lower=lower,
                upper=upper,
                limit=limit,
                rows=round(rows),
                status=statuses[reason],
                judge=rule.judge,
                higher_is_better=is_floor,
                hits=None if hits is None else round(hits),
                candidate=candidate,
                baseline=baseline,
                rows_needed=needed,
                detail=detail,
                line=places[key].line,
                file=places[key].file,
                **(_ends(measured, number) if group is None else {}),
            )


def never_judged(counts: ValidCounts, measured: Measured, reasons: Ints) -> Iterator[Check]:
    """A rule that was skipped in every slice of a window was not evaluated, so it cannot pass."""
    plan, rule, scope = counts.plan, measured.rule, measured.view.scope
    if not scope.by or rule.kind.spans_slices or plan.gate.is_skipped(rule):
        return
    windows = np.array([window for window, _ in measured.places], int)
    is_judged = (reasons != Reason.SMALL).reshape(len(windows), len(measured.limits))
    everywhere = dict.fromkeys(scope.by, "*")
    for window in plan.judged_for(rule):
        judged = is_judged[windows == window].any(axis=0)
        cause = "skipped in every slice; lower `skip_below`"
        if not (windows == window).any():
            cause = "the window has no rows to score"
        for (code, (key, limit)), was_judged in zip(measured.limits.items(), judged, strict=True):
            if was_judged:
                continue
            label = counts.labels.names[code] if code >= 0 else None
            place, name = plan.gate.tree.place((*rule.key, key)), plan.window_name(window)
            yield Check(
                id=rule_id(rule.kind.name, rule.metric.name, label) + id_suffix(everywhere, name),
                kind=rule.kind.name,
                metric=rule.metric.name,
                label=label,
                slice=everywhere,
                window=name,
                limit=limit,
                status=Status.INCONCLUSIVE if rule.kind.blocks else Status.WARN,
                judge=rule.judge,
                higher_is_better=rule.metric.higher_is_better,
                detail=cause,
                line=place.line,
                file=place.file,
            )


def _rows_needed(plan: Plan, measured: Measured, reasons: Ints) -> Floats:
    needed = np.where(reasons == Reason.FEW_ROWS, plan.gate.settings.min_rows, np.nan)
    can_settle = (reasons == Reason.NOT_PROVEN) & (measured.margin(measured.estimates.value) > 0)
    if measured.estimates.evidence is None or not can_settle.any():
        return needed
    limit = np.where(can_settle, measured.edge, np.nan)
    settling = measured.estimates.evidence.rows_needed(limit, measured.is_floor, measured.alpha)
    return np.where(can_settle, settling, needed)


def _ends(measured: Measured, number: int) -> dict[str, Any]:
    """The two slices that a gap or a ratio compares."""
    spread, view = measured.estimates, measured.view
    if not isinstance(spread, Spread) or spread.lowest[number] < 0:
        return {}
    ends = {
        "lowest": (spread.lowest, spread.lowest_value),
        "highest": (spread.highest, spread.highest_value),
    }
    return {
        name: {
            "slice": dict(zip(view.scope.by, view.groups[groups[number]][1], strict=True)),
            "value": float(values[number]),
        }
        for name, (groups, values) in ends.items()
    }


def _listed(values: Floats | None, size: int) -> list[Any]:
    """As Python numbers, with None for NaN."""
    if values is None:
        return [None] * size
    return [None if isnan(value) else value for value in values.tolist()]
