"""Scores in order, and the exact values of the metrics of that order."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np

from quality_gate.metrics.arrays import Floats, Ints
from quality_gate.metrics.cells import Cells, ScoredRows

_BLOCK = 16_384
T = TypeVar("T")
U = TypeVar("U")


class Sorted:
    """The scores that some rows got for one class, in ascending order."""

    def __init__(
        self, scores: Floats, weight: Floats | None = None, square: Floats | None = None
    ) -> None:
        """Takes `scores` for its own. Without `square`, the weights are counts of rows."""
        self.scores, self._weight, self._squares = scores, weight, None
        if weight is None:
            self.scores.sort()
            self.total = float(len(scores))
            return
        order = scores.argsort()
        self.scores, self._weight = scores[order], weight[order]
        self._from_top = np.append(self._weight[::-1].cumsum()[::-1], 0)
        self.total = float(self._from_top[0])
        if square is not None:
            self._squares = np.append(0, square[order].cumsum())

    def levels(self, cuts: Floats) -> tuple[Floats, Floats]:
        """The weight, and its squares, below the first cut, at it, up to the next, and so on.

        There is an empty level at either end.
        """
        edges = np.zeros(2 * len(cuts) + 4, int)
        edges[2:-2:2] = self.scores.searchsorted(cuts, "left")
        edges[3:-2:2] = self.scores.searchsorted(cuts, "right")
        edges[-2:] = len(self.scores)
        above = self._from(edges)
        weight = above[:-1] - above[1:]
        return weight, weight if self._squares is None else np.diff(self._squares[edges])

    def reaching(self, cutoffs: Floats) -> Floats:
        """The weight at or above each cutoff. The cutoffs ascend."""
        return self._from(self._place(cutoffs, "left"))

    def beating(self, scores: Floats) -> Floats:
        """The weight above each score, and half the weight level with it. The scores ascend."""
        index = self._place(scores, "left")
        if (self.scores.take(index, mode="clip") == scores).any():
            return (self._from(index) + self._from(self._place(scores, "right"))) / 2
        return self._from(index)

    def mean(self, value_of: Callable[[Floats], Floats]) -> float:
        """Block by block, so that the searches and their results stay in the processor's cache."""

        def total(starts: range) -> float:
            found = 0.0
            for start in starts:
                block = slice(start, start + _BLOCK)
                values = value_of(self.scores[block])
                found += float(
                    values.sum() if self._weight is None else values @ self._weight[block]
                )
            return found

        starts = range(0, len(self.scores), _BLOCK)
        return sum(_both(total, starts[::2], starts[1::2], len(self.scores))) / self.total

    def _place(self, values: Floats, side: Literal["left", "right"]) -> Ints:
        low, high = (
            self.scores.searchsorted(values[0]),
            self.scores.searchsorted(values[-1], "right"),
        )
        return np.asarray(low + self.scores[low:high].searchsorted(values, side))

    def _from(self, index: Ints) -> Floats:
        return np.asarray(self.total - index if self._weight is None else self._from_top[index])


def roc_auc(positive: Sorted, negative: Sorted) -> float:
    return 1 - positive.mean(negative.beating) / negative.total


def average_precision(positive: Sorted, negative: Sorted) -> float:
    def precision(cutoffs: Floats) -> Floats:
        found = positive.reaching(cutoffs)
        is_valid = cutoffs > -np.inf  # else rows without a prediction would find each other
        return is_valid * found / (found + negative.reaching(cutoffs))

    return positive.mean(precision)


@dataclass(frozen=True, kw_only=True)
class Column:
    """The scores of one class in one group, whose own rows lie together."""

    label: int
    scores: Floats
    own: slice
    weight: Floats | None
    square: Floats | None

    def sides(self) -> tuple[Sorted, Sorted] | None:
        """Its own rows and the others, if both have rows. This reorders `scores`."""
        own, arrays = self.own, (self.scores, self.weight, self.square)
        if not 0 < own.stop - own.start < len(self.scores):
            return None

        def rest(values: Floats) -> Floats:
            if own.start == 0 or own.stop == len(values):  # no copy for two classes
                return values[own.stop :] if own.start == 0 else values[: own.start]
            return np.concatenate([values[: own.start], values[own.stop :]])

        inside = [each[own] for each in arrays if each is not None]
        outside = [rest(each) for each in arrays if each is not None]
        return _both(lambda side: Sorted(*side), inside, outside, len(inside[0]))


def joined(pieces: list[ScoredRows], name: Literal["weight", "square", "cluster"]) -> Any:
    """One array of all the pieces, or None where they have none."""
    arrays = [getattr(piece, name) for piece in pieces]
    return None if arrays[0] is None else np.concatenate(arrays)


def columns(cells: Cells, model: str, pieces: list[ScoredRows]) -> Iterator[Column]:
    """One for each scored class. The pieces are in the order of their truths."""
    truths = np.array([piece.truth for piece in pieces])
    starts = np.cumsum([0, *(len(piece.scores[model]) for piece in pieces)])
    scored = cells.scored_classes[model]
    scores = np.empty((len(scored), starts[-1]), pieces[0].scores[model].dtype)
    np.concatenate([piece.scores[model].T for piece in pieces], axis=1, out=scores)
    weight = joined(pieces, "weight")
    square = joined(pieces, "square") if cells.is_sampled else None
    has_invalid = cells.zeros_are_invalid and len(scored) > 1
    invalid = ~np.asarray(scores.any(axis=0)) if has_invalid else None
    ends = starts[truths.searchsorted(np.add.outer(scored, [0, 1]))].tolist()
    for line, label, (start, stop) in zip(scores, scored, ends, strict=True):
        own = slice(start, stop)
        if invalid is not None:  # ranked as badly as can be
            line[invalid] = np.inf
            line[own][invalid[own]] = -np.inf
        yield Column(label=label, scores=line, own=own, weight=weight, square=square)


def _both(work: Callable[[T], U], first: T, second: T, rows: int) -> tuple[U, U]:
    """On two threads where that pays: NumPy sorts and searches without the GIL."""
    if rows < 100_000:
        return work(first), work(second)
    with ThreadPoolExecutor(1) as pool:
        pending, own = pool.submit(work, first), work(second)
        return pending.result(), own
