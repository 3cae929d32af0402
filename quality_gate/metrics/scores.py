"""Metrics of scores: rank metrics need the sorted scores, losses only sums that the engine makes."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import numpy as np

from quality_gate.metrics.counts import Floats, Run

if TYPE_CHECKING:
    from narwhals import Expr


class Sorted:
    """The scores that some rows got for one class, in ascending order."""

    def __init__(self, runs: list[Run], label: int) -> None:
        self.scores = np.concatenate([run.scores[label] for run in runs])
        self._weight: Floats | None = None
        if runs[0].weight is None:
            self.scores.sort()
            self.total = float(len(self.scores))
            return
        order = self.scores.argsort()
        self.scores = self.scores[order]
        self._weight = np.concatenate([np.asarray(run.weight) for run in runs])[order]
        self._from_top = np.append(self._weight[::-1].cumsum()[::-1], 0)
        self.total = float(self._from_top[0])

    def reaching(self, cutoffs: Floats, side: Literal["left", "right"] = "left") -> Floats:
        """The weight at or above each cutoff; with "right", only above."""
        index = self.scores.searchsorted(cutoffs, side)
        return np.asarray(self.total - index if self._weight is None else self._from_top[index])

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self._weight))


Rank = Callable[[Sorted, Sorted], float]
# From a score column and the number of such columns: the loss where its class is true, and where it is not.
Loss = Callable[["Expr", int], tuple["Expr", "Expr | None"]]


def sides(runs: list[Run], label: int) -> tuple[Sorted, Sorted] | None:
    """One class against the rest, if both have rows."""
    inside = [run for run in runs if run.truth == label]
    outside = [run for run in runs if run.truth != label]
    return (Sorted(inside, label), Sorted(outside, label)) if inside and outside else None


def one_against_rest(rank: Rank, runs: list[Run]) -> float:
    pairs = (sides(runs, label) for label in (runs[0].scores if runs else ()))
    values = [rank(*pair) if pair else np.nan for pair in pairs]
    return float(np.mean(values)) if values else np.nan


def roc_auc(positive: Sorted, negative: Sorted) -> float:
    beaten_by = sum(positive.mean(negative.reaching(positive.scores, side)) for side in ("left", "right"))
    return 1 - beaten_by / 2 / negative.total


def average_precision(positive: Sorted, negative: Sorted) -> float:
    found = positive.reaching(positive.scores)
    return positive.mean(found / (found + negative.reaching(positive.scores)))


def log_loss(score: "Expr", columns: int) -> tuple["Expr", "Expr | None"]:
    def surprise(chance: "Expr") -> "Expr":
        return chance.clip(sys.float_info.epsilon, 1 - sys.float_info.epsilon).log() * -1

    return surprise(score), surprise(1 - score) if columns == 1 else None


def brier(score: "Expr", columns: int) -> tuple["Expr", "Expr | None"]:
    score = score.clip(1e-50, 1)  # PostgreSQL refuses a square that underflows
    scale = 0.5 if columns == 2 else 1.0  # two classes score the same with one column or two
    return (1 - score) * (1 - score) * scale, score * score * scale
