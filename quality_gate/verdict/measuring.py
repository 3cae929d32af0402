"""Rules to measurements: one path for the whole table, slices, windows and comparisons."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from quality_gate.config.gate import Rule
from quality_gate.config.values import EVERY_CLASS
from quality_gate.metrics import comparisons
from quality_gate.metrics.arrays import ROWS, Flags, Floats, Ints
from quality_gate.metrics.base import Estimates
from quality_gate.plan import REFERENCE, Plan
from quality_gate.roles import BASELINE, CANDIDATE
from quality_gate.validation import ValidCounts
from quality_gate.validation.classes import Labels
from quality_gate.validation.views import View


@dataclass(frozen=True, kw_only=True)
class Measured:
    """One rule's checks in one view, with an entry for each place and class, in that order."""

    rule: Rule
    view: View
    places: list[tuple[int, int | None]]  # a window and a group; no group where it spans slices
    limits: dict[int, tuple[str, float]]  # by class: the rule's key that applies, and its limit
    estimates: Estimates
    alpha: float

    def for_each_class(self, of_places: list[bool] | Flags) -> Flags:
        return np.repeat(np.array(of_places, bool), len(self.limits))

    @cached_property
    def limit(self) -> Floats:
        return np.tile([limit for _, limit in self.limits.values()], len(self.places))

    @property
    def is_two_sided(self) -> bool:
        return self.rule.metric.is_two_sided and self.rule.kind.against is not None

    @cached_property
    def is_floor(self) -> Flags:
        """A change that may go neither way is held to the limit on its own side."""
        if self.is_two_sided:
            return ~(self.estimates.value > 0)
        usual = self.rule.kind.higher_is_better(self.rule.metric.higher_is_better)
        return np.full(len(self.limit), usual)

    @cached_property
    def edge(self) -> Floats:
        """The limit on the scale of the value."""
        if not self.rule.kind.against:
            return self.limit
        return np.where(self.is_floor, -self.limit, self.limit)

    def margin(self, values: Floats) -> Floats:
        return np.where(self.is_floor, values - self.edge, self.edge - values)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """NaN where there is none."""
        value, evidence = self.estimates.value, self.estimates.evidence
        if evidence is None or not len(value):
            return np.full(len(value), np.nan), np.full(len(value), np.nan)
        lower, upper = evidence.bounds(self.alpha)
        unknown = np.isnan(value) | (self.estimates.rows == 0)
        return np.where(unknown, np.nan, lower), np.where(unknown, np.nan, upper)


def _limits_by_class(rule: Rule, labels: Labels) -> dict[int, tuple[str, float]]:
    """The class -1 stands for the whole table."""
    found = {}
    if EVERY_CLASS in rule.limits:
        codes = range(labels.classes) if rule.per_class else [-1]
        found = dict.fromkeys(codes, (EVERY_CLASS, rule.limits[EVERY_CLASS]))
    named = {name: limit for name, limit in rule.limits.items() if name != EVERY_CLASS}
    return found | {labels.code[name]: (name, limit) for name, limit in named.items()}


def measure(counts: ValidCounts, view: View, rule: Rule, windows: range) -> Measured:
    groups = [group for group, (window, _) in enumerate(view.groups) if window in windows]
    plan, limits = counts.plan, _limits_by_class(rule, counts.labels)
    meter = _RuleMeter(
        plan=plan,
        view=view,
        rule=rule,
        windows=windows,
        group=np.repeat(np.array(groups, int), len(limits)),
        label=np.tile(np.array(list(limits), int), len(groups)),
        classes=len(limits),
    )
    places: list[tuple[int, int | None]] = [(view.groups[group][0], group) for group in groups]
    if plan.gate.is_skipped(rule):
        size = len(meter.group)
        estimates = Estimates(value=np.full(size, np.nan), rows=np.zeros(size))
    else:
        estimates = rule.kind.measure(meter)
    return Measured(
        rule=rule,
        view=view,
        places=[(window, None) for window in windows] if rule.kind.spans_slices else places,
        limits=limits,
        estimates=estimates,
        alpha=1 - plan.gate.settings.confidence,
    )


def is_required(view: View) -> Flags:
    """For each group."""
    return np.array([values in view.required for _, values in view.groups], bool)


def lacks_labels(plan: Plan, view: View) -> Flags:
    """For each group: is it a slice whose share without truth is proven to be far too large?"""
    settings = plan.gate.settings
    if not (view.scope.by and plan.gate.needs_truth and settings.max_unlabelled):
        return np.zeros(len(view.groups), bool)
    _, lower = view.meter.unlabelled(1 - settings.confidence)
    is_large_enough = view.meter.cells.total[ROWS] >= view.scope.skip_below
    return np.asarray((lower > 2 * settings.max_unlabelled) & (is_large_enough | is_required(view)))


@dataclass(frozen=True, kw_only=True)
class _RuleMeter:
    """What a kind of check may ask of one rule's metric."""

    plan: Plan
    view: View
    rule: Rule
    windows: range
    group: Ints
    label: Ints
    classes: int

    def value(self) -> Estimates:
        return self._measure([CANDIDATE], self.group)

    def change_from_baseline(self) -> Estimates:
        return self._measure([CANDIDATE, BASELINE], self.group)

    def change_from_reference(self) -> Estimates:
        groups = self.view.groups
        partner = {values: n for n, (window, values) in enumerate(groups) if window == REFERENCE}
        reference = np.array([partner[values] for _, values in groups], int)
        shares = self.view.meter.shares_clusters(reference)
        gate = self.plan.gate
        if gate.settings.columns.cluster and gate.location("reference").is_named:
            shares[:] = True  # another table's clusters were counted apart, and any may recur
        before = self._measure([CANDIDATE], reference[self.group])
        return comparisons.drift(self.value(), before, shares[self.group])

    def gap(self) -> Estimates:
        return self._across_slices(comparisons.gap)

    def ratio(self) -> Estimates:
        return self._across_slices(comparisons.lowest_over_highest)

    def _measure(self, models: list[str], group: Ints) -> Estimates:
        return self.view.meter.measure(self.rule.metric, models, group, self.label)

    def _across_slices(
        self, compare: Callable[[Estimates, Ints, int], comparisons.Spread]
    ) -> comparisons.Spread:
        """A family is one window and class. The ends come back as groups."""
        slices, view = self.value(), self.view
        windows = np.array([window for window, _ in view.groups], int)
        if (shared := view.meter.shared(windows)) is not None:  # a cluster may span slices
            slices = replace(slices, shared=shared[self.group])
        window = windows[self.group]
        place_of_class = np.arange(len(window)) % self.classes
        family = (window - self.windows.start) * self.classes + place_of_class
        is_skipped = (slices.rows < view.scope.skip_below) & ~is_required(view)[self.group]
        if self.rule.metric.needs_truth:
            is_unsure = lacks_labels(self.plan, view)[self.group]
            slices = replace(slices, value=np.where(is_unsure, np.nan, slices.value))
            is_skipped &= ~is_unsure
        found = compare(slices, np.where(is_skipped, -1, family), len(self.windows) * self.classes)
        group = np.append(self.group, -1)
        return replace(found, lowest=group[found.lowest], highest=group[found.highest])
