"""Any metric, for any groups and classes, of one model or as a change between two."""

from dataclasses import dataclass, replace

import numpy as np

from quality_gate.metrics.arrays import SQUARE, WEIGHT, Flags, Floats, Ints, numbered, ratio, sum_by
from quality_gate.metrics.base import Estimates, Metric
from quality_gate.metrics.bounds import Sample
from quality_gate.metrics.cells import Cells
from quality_gate.metrics.evidence import LOWER


@dataclass(frozen=True, kw_only=True)
class Meter:
    cells: Cells

    def measure(self, metric: Metric, models: list[str], group: Ints, label: Ints) -> Estimates:
        """Of one model, or the candidate's minus the baseline's. A label of -1 is no class."""
        cells = metric.rows_used(self.cells, models)
        if len(models) > 1:
            found = metric.change(cells, group, label)
        else:
            found = metric.estimate(cells, models[0], group, label)
            found = replace(found, value=found.value.clip(metric.low, metric.high))
        if not metric.per_class:
            return found
        # Else a misspelt class would have a perfect specificity.
        return replace(found, value=np.where(cells.present[label], found.value, np.nan))

    def unlabelled(self, alpha: float) -> tuple[Floats, Floats]:
        """Each group's weighted share of rows without truth, and its lower bound."""
        cells, total = self.cells, self.cells.total
        is_missing = (cells.truth >= cells.classes).astype(float)
        if not is_missing.any():
            return np.zeros(cells.groups), np.zeros(cells.groups)
        typical_weight = ratio(total[SQUARE], total[WEIGHT])
        sample = Sample.of_cells(cells, is_missing, np.arange(cells.groups), typical_weight)
        share = ratio(cells.per_group(cells.sums[WEIGHT] * is_missing), total[WEIGHT])
        return share, sample.bound(alpha, LOWER)

    def shared(self, window: Ints) -> Floats | None:
        """How much of each group's variance lies in clusters that reach other slices of its window.

        Such slices are not independent: where one of two applicants is hired, they move apart.
        """
        cells = self.cells
        if cells.cluster is None or not len(window):
            return None
        index, group, _ = cells.clusters
        place, square = np.zeros(len(group), int), cells.unit_sums[SQUARE]
        place[index] = replace(cells, group=window[cells.group] - window.min()).clusters[0]
        is_shared = np.bincount(place)[place] > 1
        return ratio(*(sum_by(group, a, cells.groups) for a in (square * is_shared, square)))

    def shares_clusters(self, partner: Ints) -> Flags:
        """For each group: has it a cluster that is in its partner group too?"""
        cells = self.cells
        if cells.cluster is None:
            return np.zeros(cells.groups, bool)
        cluster = numbered(cells.cluster)[1] * cells.groups
        is_shared = np.isin(cluster + partner[cells.group], cluster + cells.group)
        return cells.per_group(is_shared.astype(float)) > 0
