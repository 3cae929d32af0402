"""Why a check did not pass: what it lacks, or where its misses went."""

from functools import cached_property

import numpy as np

from quality_gate.metrics import METRICS, Input
from quality_gate.metrics.arrays import ROWS, Floats, Ints, first_of_each, numbered, sum_by
from quality_gate.roles import CANDIDATE
from quality_gate.text import counted, listed, nearest, quoted, shorten
from quality_gate.validation import ValidCounts
from quality_gate.validation.views import View
from quality_gate.verdict.judges import Reason
from quality_gate.verdict.measuring import Measured

_MOST_HINTS = 20  # a search for near spellings is slow
_ONLY_PREDICTED = (
    "is only predicted: add its rows to the table, or count such predictions as misses with "
    "`invalid_predictions: wrong`"
)
Confusions = dict[tuple[int, int], tuple[int, float, float]]


class Explainer:
    """For the checks of one view."""

    def __init__(self, counts: ValidCounts, view: View) -> None:
        self.plan, self.labels, self.view = counts.plan, counts.labels, view
        self.cells = view.meter.cells.answered([CANDIDATE])
        self.unit = counts.gate.unit
        self._hints: dict[int, str] = {}

    def detail(
        self,
        measured: Measured,
        number: int,
        reason: Reason,
        group: int | None,
        label: int,
        needed: int | None,
    ) -> str:
        """Of the check with this number, group and class."""
        rests_on = f"rests on {counted(measured.estimates.rows[number], self.unit)}"
        match reason:
            case Reason.NO_BASELINE:
                return "there is no baseline"
            case Reason.SMALL:
                return f"{rests_on}, under `skip_below`"
            case Reason.ABSENT:
                return f"the slice is required, but has no rows to score{self._other_slice(group)}"
            case Reason.LACKS_LABELS:
                share = self._unlabelled_shares[group]
                return f"{share:.0%} of the slice has no truth, over twice `max_unlabelled`"
            case Reason.UNDEFINED:
                return self._undefined(measured, number, group, label)
            case Reason.FEW_ROWS:
                asked = f"{rests_on}, and `min_rows` asks for {needed:,}"
                if measured.estimates.rows[number]:
                    return asked
                return f"{self._undefined(measured, number, group, label)}; {asked}"
            case Reason.NO_BOUND:
                return f"{rests_on}, which give no bound"
            case Reason.NOT_PROVEN:
                return self._not_proven(measured, number, needed)
        misses = "" if group is None else self._misses(measured, group, label)
        if reason is Reason.NOT_PROVEN_WORSE:
            return "; ".join(filter(None, [misses, "not proven worse, given the number of checks"]))
        return misses

    def _not_proven(self, measured: Measured, number: int, needed: int | None) -> str:
        side = 0 if measured.is_floor[number] else 1
        bound, edge, digits = measured.bounds[side][number], measured.edge[number], 4
        while round(bound, digits) == round(edge, digits) and digits < 12:
            digits += 1
        sign = "+" if measured.rule.kind.against else ""
        text = f"but its {('lower', 'upper')[side]} bound is {bound:{sign}.{digits}f}"
        if needed is None:
            return f"{text}; at this rate no number of {self.unit}s would prove it"
        such = "such " if measured.rule.per_class else ""
        return f"{text}; a fresh sample of about {needed:,} {such}{self.unit}s would settle it"

    def _misses(self, measured: Measured, group: int, label: int) -> str:
        rule = measured.rule
        if rule.kind.against or rule.metric.reads is not Input.LABELS:
            return ""
        if label < 0:
            return self._lowest_recall(group)
        if self.plan.gate.is_multilabel:
            return ""
        if rule.metric.name in ("recall", "f1"):
            found = self._miss_targets.get((group, label))
            return self._went(found, "the one miss went to", "misses went to")
        if rule.metric.name in ("precision", "specificity"):
            found = self._false_alarms.get((group, label))
            return self._went(found, "the one false alarm was", "false alarms were")
        return ""

    def _undefined(self, measured: Measured, number: int, group: int | None, label: int) -> str:
        estimates, metric = measured.estimates, measured.rule.metric
        if group is None:
            return (
                "it needs two slices or more, each with a value; `skip_below` leaves out small ones"
            )
        if not metric.rows_used(self.view.meter.cells, [CANDIDATE]).total[ROWS][group]:
            place = "slice" if self.view.scope.by else "window" if self.plan.windows else "table"
            return f"the {place} has no rows to score"
        now, then = estimates.candidate, estimates.baseline
        if now is not None and then is not None and np.isnan(then[number]) > np.isnan(now[number]):
            return f"it is undefined for the {measured.rule.kind.against}"
        if label >= 0:
            causes = {
                "precision": "the class is never predicted",
                "specificity": "no other class has rows",
                "npv": "no other class is predicted",
            }
            if metric.name in causes and self.labels.names[label] in self.labels.present:
                return causes[metric.name]
            return f"the class has no rows{self._hint(label)}"
        absent = np.flatnonzero(np.isnan(self._recalls(group))).tolist()
        if not absent and self.plan.gate.is_multilabel:
            return "a class is true of every row"
        if not absent:
            return "there is only one class"
        names = listed([self.labels.names[code] for code in absent], 3)
        return f"{names} {'has' if len(absent) == 1 else 'have'} no rows{self._hint(absent[0])}"

    def _recalls(self, group: int) -> Floats:
        groups, labels, values = self._all_recalls
        own = slice(*np.searchsorted(groups, [group, group + 1]))
        recalls = np.full(self.labels.classes, np.nan)
        recalls[labels[own]] = values[own]
        return recalls

    @cached_property
    def _all_recalls(self) -> tuple[Ints, Ints, Floats]:
        """Of the groups and classes that may have rows."""
        group, label, _ = self.cells.true_pairs
        if self.plan.gate.is_multilabel:
            size = self.labels.classes
            group, label = np.divmod(np.arange(self.cells.groups * size), size)
        recalls = self.view.meter.measure(METRICS["recall"], [CANDIDATE], group, label)
        return group, label, recalls.value

    def _lowest_recall(self, group: int) -> str:
        recalls = self._recalls(group)
        if np.isnan(recalls).all():
            return ""
        label = int(np.nanargmin(recalls))
        return f"the lowest recall is {recalls[label]:.4f}, of {self._name(label)}"

    def _hint(self, label: int) -> str:
        """For a class without rows anywhere."""
        name, labels = self.labels.names[label], self.labels
        is_new = name not in labels.present and label not in self._hints
        if is_new and len(self._hints) < _MOST_HINTS:
            hint = nearest(name, sorted(labels.present))
            if name not in labels.named and not name.startswith("not "):
                hint += f" {quoted(name)} {_ONLY_PREDICTED}"
            self._hints[label] = f".{hint}" if hint else ""
        return self._hints.get(label, "")

    def _other_slice(self, group: int | None) -> str:
        view = self.view
        if group is None or len(view.required) >= 50:
            return ""
        present = (", ".join(values) for _, values in view.groups if values not in view.required)
        hint = nearest(", ".join(view.groups[group][1]), present)
        return f".{hint}" if hint else ""

    def _name(self, label: int) -> str:
        return shorten(self.labels.names[label]) or "no prediction"

    def _went(self, found: tuple[int, float, float] | None, one: str, many: str) -> str:
        if not found:
            return ""
        label, most, total = found
        share = "all" if most == total else f"{most:,.0f} of the"
        return f"{one if total == 1 else f'{share} {total:,.0f} {many}'} {self._name(label)}"

    @cached_property
    def _unlabelled_shares(self) -> Floats:
        return self.view.meter.unlabelled(1 - self.plan.gate.settings.confidence)[0]

    @cached_property
    def _miss_targets(self) -> Confusions:
        return self._commonest(self.cells.truth, self.cells.predicted[CANDIDATE])

    @cached_property
    def _false_alarms(self) -> Confusions:
        return self._commonest(self.cells.predicted[CANDIDATE], self.cells.truth)

    def _commonest(self, own: Ints, other: Ints) -> Confusions:
        """For each group and label: what it is most confused with, how often, and of how many."""
        cells, size = self.cells, len(self.labels.names)
        wrong = (own != other) & (cells.sums[ROWS] > 0)
        keys, index = numbered(((cells.group * size + own) * size + other)[wrong])
        rows = sum_by(index, cells.sums[ROWS][wrong], len(keys))
        pairs, pair = numbered(keys // size)
        top = first_of_each(pair, -rows)
        places = zip((pairs // size).tolist(), (pairs % size).tolist(), strict=True)
        totals = sum_by(pair, rows, len(pairs))
        found = zip((keys[top] % size).tolist(), rows[top].tolist(), totals.tolist(), strict=True)
        return dict(zip(places, found, strict=True))
