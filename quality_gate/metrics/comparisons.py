"""Comparing groups of rows with each other: slices, or a window and its reference.

Each side's own bounds are combined by the method of variance estimates recovery (MOVER).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from quality_gate.metrics.arrays import Flags, Floats, Ints, first_of_each, matches, max_by, ratio
from quality_gate.metrics.base import Estimates, difference
from quality_gate.metrics.evidence import LOWER, UPPER, Evidence


@dataclass(frozen=True, kw_only=True)
class Spread(Estimates):
    """For each family of slices, the positions of the two at its ends; -1 where it has none."""

    lowest: Ints
    highest: Ints
    lowest_value: Floats
    highest_value: Floats


@dataclass(frozen=True, kw_only=True)
class Difference(Evidence):
    first: Estimates
    second: Estimates
    is_paired: bool = False  # of the same rows, whose luck may move the two apart
    shares_units: Flags | bool = False  # as may that of clusters that are on both sides

    def grown(self, factor: Floats) -> Self:
        """A reference stays as it is."""
        second = _grown(self.second, factor) if self.is_paired else self.second
        return replace(self, first=_grown(self.first, factor), second=second)

    def bound(self, alpha: float | Floats, side: int) -> Floats:
        first, second = _reach(self.first, alpha, side), _reach(self.second, alpha, 1 - side)
        reach = _combined(first, second, np.where(self.is_paired | self.shares_units, 1.0, 0.0))
        return self.first.value - self.second.value + (-reach if side == LOWER else reach)


@dataclass(frozen=True, kw_only=True)
class Extremes(Evidence):
    """Of each family's gap or ratio: the extreme over its ordered pairs of slices."""

    slices: Estimates
    family: Ints
    is_ratio: bool
    opposed: Floats  # how negative the correlation of each family's slices may be

    def grown(self, factor: Floats) -> Self:
        return replace(self, slices=_grown(self.slices, np.append(factor, np.nan)[self.family]))

    def bound(self, alpha: float | Floats, side: int) -> Floats:
        families, value = len(self.rows), self.slices.value
        proves_unequal = (side == LOWER) != self.is_ratio
        if proves_unequal:  # any pair may be the one that differs by luck
            size = np.bincount(self.family[self.family >= 0], minlength=families)
            alpha = alpha / np.maximum(size * (size - 1), 1)
        of_slices = np.append(np.broadcast_to(alpha, families), np.nan)[self.family]
        down, up = (_reach(self.slices, of_slices, each) for each in (LOWER, UPPER))
        # A pair's higher slice and its lower one move together, or apart.
        of_high, of_low = (-down, up) if proves_unequal else (up, -down)
        highs, lows = self._front(value, of_high), self._front(-value, -of_low)
        high, low = matches(self.family[highs], self.family[lows])
        high, low = highs[high], lows[low]
        high, low = high[high != low], low[high != low]
        p, q, a, b = value[high], value[low], abs(of_high[high]), abs(of_low[low])
        opposed = self.opposed[self.family[high]]
        if not self.is_ratio:
            reach = _combined(a, b, opposed)
            apart = p - q - reach if proves_unequal else p - q + reach
        elif proves_unequal:
            apart = 1 - 1 / np.maximum(_lowest_ratio(p, a, q, b, opposed), 1)
        else:
            apart = 1 - _lowest_ratio(q, b, p, a, opposed)
        found = max_by(self.family[high], apart, families)
        is_known = np.bincount(self.family[high], minlength=families) > 0
        is_known[self.family[(self.family >= 0) & np.isnan(down + up)]] = False
        return np.where(is_known, 1 - found if self.is_ratio else found, np.nan)

    def _front(self, value: Floats, reach: Floats) -> Ints:
        """The few slices that can be in the extreme pair: no two beat them in value and bound."""
        rest, front = np.flatnonzero((self.family >= 0) & ~np.isnan(value + reach)), []
        rest = rest[np.lexsort((-value[rest], self.family[rest]))]
        for _ in range(2):
            bound = (value + reach)[rest] + 8 * self.family[rest]  # each family above the last
            leads = np.diff(np.maximum.accumulate(bound), prepend=-np.inf) > 0
            front.append(rest[leads])
            rest = rest[~leads]
        return np.concatenate(front)


def _reach(estimates: Estimates, alpha: float | Floats, side: int) -> Floats:
    """How far a bound is from the value."""
    assert estimates.evidence is not None
    return abs(estimates.evidence.bound(alpha, side) - estimates.value)


def _grown(estimates: Estimates, factor: Floats) -> Estimates:
    assert estimates.evidence is not None
    return replace(estimates, evidence=estimates.evidence.grown(factor))


def _combined(first: Floats, second: Floats, opposed: float | Floats) -> Floats:
    return np.sqrt(first**2 + second**2 + 2 * opposed * first * second)


def _lowest_ratio(p: Floats, down: Floats, q: Floats, up: Floats, opposed: Floats) -> Floats:
    """Donner and Zou's lower bound on p / q, in a form that holds where either is 0."""
    top, middle = (p**2 - down**2).clip(0), p * q + opposed * down * up
    root = np.sqrt((middle**2 - top * (q**2 - up**2)).clip(0))
    return np.nan_to_num(ratio(top, middle + root))


def drift(window: Estimates, reference: Estimates, shares_units: Flags) -> Estimates:
    found = difference(window, reference)
    if window.evidence is None or reference.evidence is None:
        return found
    evidence = Difference(
        first=window, second=reference, rows=window.evidence.rows, shares_units=shares_units
    )
    return replace(found, evidence=evidence)


def gap(slices: Estimates, family: Ints, families: int) -> Spread:
    """Within each family, the highest value minus the lowest. A family of -1 is left out."""
    spread = _ends(slices, family, families, is_ratio=False)
    return replace(spread, value=spread.highest_value - spread.lowest_value)


def lowest_over_highest(slices: Estimates, family: Ints, families: int) -> Spread:
    spread = _ends(slices, family, families, is_ratio=True)
    return replace(spread, value=ratio(spread.lowest_value, spread.highest_value))


def _ends(slices: Estimates, family: Ints, families: int, *, is_ratio: bool) -> Spread:
    """Undefined where a family has fewer than two slices, or one without a value."""
    members = np.flatnonzero(family >= 0)
    owner, value = family[members], slices.value[members]
    undefined = np.bincount(owner, np.isnan(value), families) > 0
    defined = (np.bincount(owner, minlength=families) > 1) & ~undefined
    rows = np.full(families, np.inf)
    np.minimum.at(rows, owner, slices.rows[members])
    ends = np.full((2, families), -1)
    ends[0, np.unique(owner)] = members[first_of_each(owner, value)]
    ends[1, np.unique(owner)] = members[::-1][first_of_each(owner[::-1], -value[::-1])]
    ends[:, ~defined] = -1
    low, high = np.append(slices.value, np.nan)[ends]
    rows[np.isinf(rows)] = 0
    evidence = None
    if slices.evidence is not None:
        units = np.full(families, np.inf)
        np.minimum.at(units, owner, slices.evidence.rows[members])
        shared = np.zeros(len(family)) if slices.shared is None else slices.shared
        opposed = max_by(owner, shared[members], families)
        evidence = Extremes(
            slices=slices, family=family, is_ratio=is_ratio, rows=units, opposed=opposed
        )
    return Spread(
        value=low,
        rows=rows,
        evidence=evidence,
        lowest=ends[0],
        highest=ends[1],
        lowest_value=low,
        highest_value=high,
    )
