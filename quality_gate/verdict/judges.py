"""Measurements to statuses."""

from enum import IntEnum, auto

import numpy as np

from quality_gate.metrics.arrays import ROWS, Flags, Floats, Ints
from quality_gate.metrics.bounds import holm
from quality_gate.plan import Plan
from quality_gate.report import TOLERANCE, Status
from quality_gate.verdict.measuring import Measured, is_required, lacks_labels

Batch = tuple[Measured, Ints]  # one rule's checks, and the Reason for each one's status


class Reason(IntEnum):
    """Why a check has its status. The first that applies decides."""

    NO_BASELINE = auto()
    ABSENT = auto()  # a required slice has no rows
    LACKS_LABELS = auto()
    SMALL = auto()  # under `skip_below`
    UNDEFINED = auto()
    BROKEN = auto()
    FEW_ROWS = auto()  # under `min_rows`
    NO_BOUND = auto()
    NOT_PROVEN_WORSE = auto()
    NOT_PROVEN = auto()
    HELD = auto()

    def status(self, *, blocks: bool) -> Status:
        if self in (Reason.NO_BASELINE, Reason.SMALL):
            return Status.SKIPPED
        if self is Reason.HELD:
            return Status.PASS
        if self is Reason.NOT_PROVEN_WORSE or not (blocks or self is Reason.ABSENT):
            return Status.WARN
        return Status.FAIL if self is Reason.BROKEN else Status.INCONCLUSIVE


def decide(plan: Plan, batches: list[Measured]) -> list[Ints]:
    """A Reason for each check. The lenient ones are judged together, by Holm's correction."""
    reasons = [_decide_alone(plan, measured) for measured in batches]
    p_values = [_p_values(each, found) for each, found in zip(batches, reasons, strict=True)]
    p = np.concatenate([np.empty(0), *p_values])
    is_proven = np.zeros(len(p), bool)
    # A model's own lenient checks must not make its policy's harder to fail.
    files = [measured.view.scope.family for measured in batches]
    for file in set(files):
        is_own = np.repeat([each == file for each in files], list(map(len, reasons)))
        family = np.flatnonzero(is_own & ~np.isnan(p))
        is_proven[family[holm(p[family], 1 - plan.gate.settings.confidence)]] = True
    start = 0
    for measured, found in zip(batches, reasons, strict=True):
        own = is_proven[start : start + len(found)]
        found[own & _is_broken(measured)] = Reason.BROKEN
        start += len(found)
    return reasons


def _decide_alone(plan: Plan, measured: Measured) -> Ints:
    rule, view, estimates = measured.rule, measured.view, measured.estimates
    is_broken, is_strict = _is_broken(measured), rule.judge == "strict"
    is_lenient = rule.judge == "lenient" and rule.kind.blocks
    groups = [group for _, group in measured.places if group is not None]

    def of_groups(flags: Flags) -> Flags | bool:
        return False if rule.kind.spans_slices else measured.for_each_class(flags[groups])

    rows_there = rule.metric.rows_used(view.meter.cells, []).total[ROWS]
    may_be_skipped = of_groups(~is_required(view))
    conditions = {
        Reason.NO_BASELINE: plan.gate.is_skipped(rule),
        Reason.ABSENT: of_groups(is_required(view) & (rows_there == 0)),
        Reason.LACKS_LABELS: rule.metric.needs_truth & of_groups(lacks_labels(plan, view)),
        Reason.SMALL: may_be_skipped & (estimates.rows < view.scope.skip_below),
        Reason.UNDEFINED: np.isnan(estimates.value),
        Reason.BROKEN: is_broken & (not is_lenient),
        Reason.FEW_ROWS: estimates.rows < plan.gate.settings.min_rows,
        Reason.NO_BOUND: np.isnan(measured.bounds[0]) & (is_broken | is_strict),
        Reason.NOT_PROVEN_WORSE: is_broken,
        Reason.NOT_PROVEN: is_strict & ~_is_proven(measured),
    }
    applies = [np.broadcast_to(each, is_broken.shape) for each in conditions.values()]
    return np.select(applies, list(conditions), Reason.HELD)


def _is_broken(measured: Measured) -> Flags:
    return measured.margin(measured.estimates.value) < -TOLERANCE


def _is_proven(measured: Measured) -> Flags:
    """Does even the bound meet the limit?"""
    lower, upper = measured.bounds
    if measured.is_two_sided:
        return np.maximum(-lower, upper) <= measured.limit + TOLERANCE
    return measured.margin(np.where(measured.is_floor, lower, upper)) >= -TOLERANCE


def _p_values(measured: Measured, reasons: Ints) -> Floats:
    """Of the blocking lenient checks that were measured; NaN for any other."""
    rule, evidence = measured.rule, measured.estimates.evidence
    if rule.judge != "lenient" or not rule.kind.blocks or evidence is None:
        return np.full(len(reasons), np.nan)
    p = evidence.p_holds(measured.edge, measured.is_floor) * (2 if measured.is_two_sided else 1)
    return np.where((reasons > Reason.UNDEFINED) & ~np.isnan(measured.bounds[0]), p, np.nan)
