"""Floors at every cutoff, without measuring at each: spans of cutoffs are split until decided."""

from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from math import inf

import numpy as np
import polars as pl

from quality_gate import roles
from quality_gate.metrics import METRICS
from quality_gate.metrics.arrays import Flags, Floats
from quality_gate.metrics.cells import Cells, ScoredRows
from quality_gate.metrics.meter import Meter
from quality_gate.report import TOLERANCE, Check, Status
from quality_gate.rows.scores import THE_OTHER_CLASS
from quality_gate.tables.engines.queries import collect
from quality_gate.tally.score_lists import score_list_queries
from quality_gate.validation import ValidCounts
from quality_gate.validation.views import GROUP, ViewMaker

MAX_SPANS = 4_000  # what is undecided by then is not advised
_STEPS = np.arange(16) / 16

Place = tuple[tuple[str, str], ...]  # a slice's columns and values; none for the whole table


@dataclass(frozen=True, kw_only=True)
class Floor:
    check: Check
    limit: float
    is_strict: bool = False

    @property
    def place(self) -> Place:
        return tuple(self.check.slice.items())


class Scores:
    """The scores of one true class's rows, in ascending order."""

    def __init__(self, pieces: list[ScoredRows], *, is_sampled: bool) -> None:
        self.values = np.concatenate([[], *(each.scores[roles.CANDIDATE][:, 0] for each in pieces)])
        self._sums = None
        if not pieces or pieces[0].weight is None:
            self.values.sort()
            return
        order = self.values.argsort()
        self.values = self.values[order]
        weight = np.concatenate([np.asarray(each.weight) for each in pieces])[order]
        square = np.concatenate([np.asarray(each.square) for each in pieces])[order]
        self._sums = np.stack([np.ones(len(order)) if is_sampled else weight, weight, square])

    def split(self, cutoffs: Floats) -> tuple[Floats, Floats]:
        """The sums of the rows under each cutoff, and of the others. The cutoffs ascend."""
        ends = np.array([0, *self.values.searchsorted(cutoffs), len(self.values)])
        between = np.tile(np.diff(ends).astype(float), (3, 1))
        if self._sums is not None:
            has_rows = between[0] > 0
            between[:, has_rows] = np.add.reduceat(self._sums, ends[:-1][has_rows], axis=1)
        return between.cumsum(axis=1)[:, :-1], between[:, ::-1].cumsum(axis=1)[:, -2::-1]

    def within(self, low: Floats, high: Floats) -> Floats:
        """Some evenly spaced scores from inside each span."""
        start, stop = self.values.searchsorted(low, "right"), self.values.searchsorted(high)
        picked = start[:, None] + (stop - start)[:, None] * _STEPS
        return np.asarray(self.values[picked[start < stop].astype(int).ravel()])


ByPlace = dict[Place, list[Scores]]  # for each class


def scores_by_place(
    counts: ValidCounts, places: set[Place], windows: Collection[str | None]
) -> dict[str | None, ByPlace]:
    """Reads the scores again, unless the tally has them. The whole table's are always there."""
    table, labels = counts.tables[0], counts.labels
    plan, columns = table.plan, {(), *(tuple(dict(place)) for place in places)}
    views = [view for view in counts.views if view.scope.by in columns]
    lacking = [v for v in views if roles.CANDIDATE not in plan.grouping(v.scope).keeps_scores]
    queries = (score_list_queries(plan, table.rows, v.scope, [roles.CANDIDATE])[0] for v in lacking)
    lists = dict(zip(map(id, lacking), collect(*queries), strict=True))
    maker = ViewMaker(tables=[table], labels=labels, faulty_windows=counts.faulty_windows)
    in_order = partial(Scores, is_sampled=counts.views[0].meter.cells.is_sampled)
    found: dict[str | None, ByPlace] = defaultdict(dict)
    for view in views:
        pieces, by_group = view.meter.cells.scored_rows, defaultdict(list)
        if id(view) in lists:
            keys = {roles.WINDOW: pl.Int64} | dict.fromkeys(plan.slice_keys(view.scope), pl.String)
            groups = pl.DataFrame([(w, *values) for w, values in view.groups], keys, orient="row")
            pieces = maker.scored_rows([lists[id(view)]], groups.with_row_index(GROUP), labels)
        for piece in pieces:
            by_group[piece.group, piece.truth].append(piece)
        for group, (window, values) in enumerate(view.groups):
            if window in plan.judged and (name := plan.window_name(window)) in windows:
                by_truth = [by_group[group, truth] for truth in range(labels.classes)]
                place = tuple(zip(view.scope.by, values, strict=True))
                with ThreadPoolExecutor() as pool:  # NumPy sorts without the GIL
                    found[name][place] = list(pool.map(in_order, by_truth))
    return found


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """Within a span, each class's count lies between those at its ends. A metric moves one way
    with each count, so its best and its worst are among the four ways to combine the ends."""

    counts: ValidCounts
    floors: list[Floor]
    scores: ByPlace

    @property
    def are_probabilities(self) -> bool:
        return all(0 <= s.values[0] <= s.values[-1] <= 1 for s in self.scores[()] if len(s.values))

    def ranges(self) -> list[tuple[float, float]]:
        """Each (low, high) such that any cutoff above low and up to high meets all the floors."""
        edges = np.array([-inf, inf])
        while True:
            holds, may_hold = self._judge(np.nextafter(edges[:-1], inf), edges[1:])
            is_open = may_hold & ~holds
            more = [s.within(edges[:-1][is_open], edges[1:][is_open]) for s in self.scores[()]]
            if len(edges) > MAX_SPANS or not any(map(len, more)):
                break
            edges = np.unique(np.concatenate([edges, *more]))
        ends = edges[np.flatnonzero(np.diff(holds, prepend=False, append=False))].tolist()
        return list(zip(ends[::2], ends[1::2], strict=True))

    def _judge(self, lowest: Floats, highest: Floats) -> Flags:
        """For each span: do the floors hold all through it, and might they anywhere in it?"""
        meters = {
            place: self._meter(self.scores[place], lowest, highest)
            for place in {floor.place for floor in self.floors}
        }
        found = [self._holds(floor, meters[floor.place]) for floor in self.floors]
        return np.asarray(np.all(found, axis=0))

    def _meter(self, scores: list[Scores], lowest: Floats, highest: Floats) -> Meter:
        """With a group for each corner of each span."""
        labels, like = self.counts.labels, self.counts.views[0].meter.cells
        positive = labels.code[self.counts.gate.settings.positive or ""]
        sums = []
        for truth, own in enumerate(scores):
            ends = own.split(lowest), own.split(highest)
            corners = (0, 0, 1, 1) if truth == positive else (0, 1, 0, 1)
            sums += [ends[end][side] for side in (0, 1) for end in corners]
        groups, answers = 4 * len(lowest), [labels.code[THE_OTHER_CLASS], positive]
        cells = Cells(
            groups=groups,
            present=like.present,
            abstentions=like.abstentions,
            group=np.tile(np.arange(groups), 2 * len(scores)),
            truth=np.arange(len(scores)).repeat(2 * groups),
            predicted={roles.CANDIDATE: np.tile(np.repeat(answers, groups), len(scores))},
            sums=np.concatenate(sums, axis=1),
            max_weight=like.max_weight,
            is_sampled=like.is_sampled,
        )
        return Meter(cells=cells.take(cells.sums[0] > 0))

    def _holds(self, floor: Floor, meter: Meter) -> Flags:
        gate, check = self.counts.gate, floor.check
        group = np.arange(meter.cells.groups)
        label = np.full(len(group), self.counts.labels.code[check.label] if check.label else -1)
        found = meter.measure(METRICS[check.metric], [roles.CANDIDATE], group, label)
        skip_below = [scope.skip_below for scope in gate.scopes if scope.by == tuple(check.slice)]
        meets = (found.value >= floor.limit - TOLERANCE) & (found.rows >= gate.settings.min_rows)
        if floor.is_strict and found.evidence:
            lower, _ = found.evidence.bounds(1 - gate.settings.confidence)
            meets &= lower >= floor.limit - TOLERANCE
        if check.status is Status.SKIPPED:  # it may stay so
            ways = [meets, found.rows < min(skip_below)]
        else:  # but a rule that is skipped everywhere does not pass
            ways = [meets & (found.rows >= min(check.rows, max(skip_below)))]
        corners = np.reshape(ways, (len(ways), 4, -1))
        return np.stack([corners.all(axis=1).any(axis=0), corners.any(axis=(0, 1))])
