"""A valid tally as the arrays that the metrics work on."""

from dataclasses import dataclass, replace
from itertools import accumulate, chain

import numpy as np
import polars as pl

from quality_gate import roles
from quality_gate.config.gate import Scope
from quality_gate.metrics import CLASS_METRICS
from quality_gate.metrics.arrays import Floats, Ints
from quality_gate.metrics.cells import Cells, ScoredRows
from quality_gate.metrics.meter import Meter
from quality_gate.metrics.multilabel import YES, MultilabelMeter
from quality_gate.plan import REFERENCE, Plan
from quality_gate.rows.labels import MISSING, slice_value
from quality_gate.tally.clusters import COPIES
from quality_gate.tally.queries import (
    KEY,
    ROWS,
    SUM,
    WEIGHED_ROWS,
    WEIGHT_SQUARES,
    WEIGHT_SUM,
)
from quality_gate.validation.classes import Labels
from quality_gate.validation.score_lists import as_scored_rows, split_lists
from quality_gate.validation.spelling import Counted

GROUP, PIECE = "group", "piece"
_YES_OR_NO = Labels(
    names=["0", "1", MISSING],
    classes=2,
    code={"0": 0, "1": 1, MISSING: 2},
    named=frozenset(),
    present=frozenset("01"),
)


@dataclass(frozen=True, kw_only=True)
class View:
    """One scope's cells. Each group is a window and the values of the scope's slice columns."""

    scope: Scope
    groups: list[tuple[int, tuple[str, ...]]]
    required: frozenset[tuple[str, ...]]
    meter: Meter


@dataclass(frozen=True, kw_only=True)
class ViewMaker:
    tables: list[Counted]  # the predictions, then any reference table
    labels: Labels
    faulty_windows: frozenset[int]

    @property
    def plan(self) -> Plan:
        return self.tables[0].plan

    def views(self) -> list[View]:
        scopes = self.plan.gate.scopes
        cells = [self._cells_of(number) for number in range(len(scopes))]
        groups = [self._groups(scope, each) for scope, each in zip(scopes, cells, strict=True)]
        is_judged = pl.col(roles.WINDOW) >= self.plan.judged.start
        judged = [len(each.filter(is_judged)) for each in groups]
        self.plan.refuse_too_many_checks(judged, self.labels.classes)
        return [self._view(n, cells[n], groups[n]) for n in range(len(scopes))]

    def _cells_of(self, number: int) -> pl.DataFrame:
        spelt = (t.spelt(t.tallies[number].cells) if number else t.cells for t in self.tables)
        return self._together(list(spelt))

    def _together(self, parts: list[pl.DataFrame]) -> pl.DataFrame:
        """The reference's cells get a window of their own, and those that no check needs go."""
        main, *references = parts
        if roles.IN_REFERENCE in main:
            references.append(main.filter(pl.col(roles.IN_REFERENCE) == 1))
        if self.plan.windows:
            window = pl.col(roles.WINDOW)
            is_faulty = window.is_in(list(self.faulty_windows))
            main = main.filter(window.is_between(0, len(self.plan.windows) - 1) & ~is_faulty)
        at_reference = pl.lit(REFERENCE, pl.Int64).alias(roles.WINDOW)
        others = [each.with_columns(at_reference) for each in references]
        return pl.concat([main, *others], how="diagonal_relaxed") if others else main

    def _required(self, scope: Scope) -> frozenset[tuple[str, ...]]:
        rows = self.tables[0].rows
        commas = [rows.side_of(role).table.decimal_comma() for role in self.plan.slice_keys(scope)]
        return frozenset(
            tuple(slice_value(v, decimal_comma=c) for v, c in zip(values, commas, strict=True))
            for values in scope.require
        )

    def _groups(self, scope: Scope, cells: pl.DataFrame) -> pl.DataFrame:
        """Every window of the whole table; of a slice entry, the slices that occur or must."""
        plan, keys = self.plan, self.plan.slice_keys(scope)
        schema = pl.Schema({roles.WINDOW: pl.Int64} | dict.fromkeys(keys, pl.String))
        windows = range(len(plan.windows) if plan.windows else 1)
        if keys:
            fixed = [
                (w, *values)
                for w in windows[plan.judged.start :]
                for values in self._required(scope)
            ]
            judged = cells.select(schema.names()).filter(pl.col(roles.WINDOW) >= plan.judged.start)
            groups = pl.concat([pl.DataFrame(fixed, schema, orient="row"), judged]).unique()
        else:
            groups = pl.DataFrame([windows], schema)
        groups = groups.sort(pl.all())
        if any(rule.kind.against == "reference" for rule in scope.rules):
            reference = groups.with_columns(pl.lit(REFERENCE, pl.Int64).alias(roles.WINDOW))
            groups = pl.concat([groups, reference.unique(maintain_order=True)])
        return groups.with_row_index(GROUP)

    def _view(self, number: int, cells: pl.DataFrame, groups: pl.DataFrame) -> View:
        gate, scope = self.plan.gate, self.plan.gate.scopes[number]
        if gate.is_multilabel:
            meter: Meter = self._multilabel_meter(number, cells, groups)
        else:
            names = self.tables[0].rows.scored_classes
            arrays = replace(
                self._arrays(_in_groups(cells, groups), len(groups), self.labels),
                scored_classes={m: [self.labels.code[name] for name in names[m]] for m in names},
                scored_rows=self.scored_rows(self._lists(number), groups, self.labels),
            )
            meter = Meter(cells=arrays)
        listed = [(row[1], row[2:]) for row in groups.rows()]
        return View(scope=scope, groups=listed, required=self._required(scope), meter=meter)

    def _multilabel_meter(self, number: int, cells: pl.DataFrame, groups: pl.DataFrame) -> Meter:
        tallies, size = [table.tallies[number] for table in self.tables], self.labels.classes
        spelt = [
            t.spelt(each.questions)
            for t, each in zip(self.tables, tallies, strict=True)
            if each.questions is not None
        ]
        question = pl.col(GROUP).cast(pl.Int64) * size + pl.col(roles.CLASS)
        questions = _in_groups(self._together(spelt), groups).with_columns(question.alias(GROUP))
        arrays = replace(
            self._arrays(questions, len(groups) * size, _YES_OR_NO),
            scored_classes={model: [YES] for model in self.plan.gate.outputs},
            scored_rows=self.scored_rows(self._lists(number), groups, _YES_OR_NO),
        )
        return MultilabelMeter(
            cells=self._arrays(_in_groups(cells, groups), len(groups), _YES_OR_NO),
            questions=arrays,
            present=self.labels.presence,
            class_metrics=CLASS_METRICS,
        )

    def _lists(self, number: int) -> list[pl.DataFrame]:
        return [lists for table in self.tables for lists in table.tallies[number].scores]

    def _arrays(self, cells: pl.DataFrame, groups: int, labels: Labels) -> Cells:
        settings = self.plan.gate.settings
        sums = {
            None: [ROWS] * 3,
            "frequency": [WEIGHT_SUM] * 3,
            "sampling": [WEIGHED_ROWS, WEIGHT_SUM, WEIGHT_SQUARES],
        }[settings.weights]
        own = [name for name in cells.columns if name.startswith((SUM, KEY))]
        is_lenient = settings.invalid_predictions == "wrong"
        arrays = Cells(
            groups=groups,
            present=labels.presence,
            abstentions=np.array([labels.code[name] for name in settings.abstain], int),
            group=cells[GROUP].cast(pl.Int64).to_numpy(),
            truth=_coded(cells, roles.TRUTH, labels),
            predicted={model: _coded(cells, model, labels) for model in self.plan.gate.outputs},
            sums=np.stack([_floats(cells[name]) for name in sums]),
            extras={name.removeprefix(SUM).removeprefix(KEY): _floats(cells[name]) for name in own},
            max_weight=settings.max_weight if settings.weights == "sampling" else 1.0,
            is_sampled=settings.weights == "sampling",
            zeros_are_invalid=is_lenient and settings.scores in (None, "probability"),
        )
        if roles.CLUSTER not in cells:
            return arrays
        cluster = cells[roles.CLUSTER].reinterpret(signed=True).to_numpy()
        return replace(arrays, cluster=cluster, copies=_floats(cells[COPIES]))

    def scored_rows(
        self, lists: list[pl.DataFrame], groups: pl.DataFrame, labels: Labels
    ) -> list[ScoredRows]:
        """From each table's lists of scores. Rows without truth are left out."""
        if not lists:
            return []
        parts, arrays = zip(*map(split_lists, self.tables, lists), strict=True)
        starts = accumulate(map(len, parts), initial=0)
        numbered = [part.with_row_index(PIECE, n) for part, n in zip(parts, starts, strict=False)]
        pieces = _in_groups(self._together(numbered), groups)
        pieces = pieces.with_columns(pl.Series(roles.TRUTH, _coded(pieces, roles.TRUTH, labels)))
        labelled, every = pieces.filter(pl.col(roles.TRUTH) < labels.classes), [*chain(*arrays)]
        return [
            rows
            for piece in labelled.iter_rows(named=True)
            for rows in as_scored_rows(self.tables[0], piece[GROUP], piece, every[piece[PIECE]])
        ]


def _in_groups(cells: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    if groups.shape == (1, 2) and (cells[roles.WINDOW] == 0).all():
        return cells.with_columns(pl.lit(0).alias(GROUP))
    return cells.join(groups, on=groups.columns[1:])


def _coded(cells: pl.DataFrame, role: str, labels: Labels) -> Ints:
    if role not in cells:
        return np.full(len(cells), labels.code[MISSING])
    spellings = list(labels.code)
    places = cells[role].cast(pl.Enum(spellings), strict=False).to_physical()
    codes = np.array(list(labels.code.values()))
    return codes.take(places.fill_null(spellings.index(MISSING)).to_numpy())


def _floats(values: pl.Series) -> Floats:
    return values.cast(pl.Float64).to_numpy()
