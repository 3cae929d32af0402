"""The one shape that every table is given: a frame whose columns are roles."""

from dataclasses import dataclass, field, replace
from typing import Self

import narwhals as nw

from quality_gate.errors import Fault
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.tables.table import PART, ROW, Frame, Table
from quality_gate.text import listed

RAW_ID = "raw_id"
SHOWN = 5  # examples of a fault


@dataclass(frozen=True, kw_only=True)
class Field:
    """The columns of one table that hold one thing, such as the truth or a model's scores."""

    table: str  # predictions, truth or baseline
    names: dict[str, str]  # by alias
    classes: list[str] | None = None  # where the columns are named after them

    @property
    def aliases(self) -> list[str]:
        return list(self.names)


@dataclass(frozen=True, kw_only=True)
class Range:
    low: float
    high: float
    problem: str  # of a value outside it
    advice: str


@dataclass(frozen=True, kw_only=True)
class RowRule:
    """A number that every row must have, and the ranges that it must lie in, the widest first."""

    alias: str  # the column to blame
    value: nw.Expr
    ranges: list[Range]


@dataclass(frozen=True, kw_only=True)
class Side:
    """One table's rows, with a count of those that were left out on the way."""

    role: str
    table: Table
    frame: Frame
    held: int | None = None  # before any was left out, where that has been counted
    filtered: int = 0
    superseded: int = 0
    rows: int | None = None  # those left, where they have been counted
    has_sound_ids: bool = False  # all are known to be there, and unique

    def examples(self, rows: Frame, alias: str, *, values: bool = True) -> str:
        """The first of these rows' values in a column and, for files and frames, their places."""
        place = list(place_aliases(self.role)) if is_local(rows) else []
        if not values or rows.collect_schema()[alias].is_nested():
            values, rows = False, rows.with_columns(nw.lit("").alias(alias))
        first = rows.select(nw.col(alias).cast(nw.String), *place)
        found = collect(first.sort(place or alias, nulls_last=True).head(SHOWN + 1))[0]
        shown, parts = found.head(SHOWN), []
        if values:
            texts = shown[alias].fill_null("").unique(maintain_order=True).to_list()
            parts.append(listed(texts).replace("''", "an empty cell"))
        if place and (known := shown.select(place).drop_nulls().rows()):
            parts.append(self.table.places(known) + (", ..." if len(found) > SHOWN else ""))
        return "; ".join(parts)


@dataclass(frozen=True, kw_only=True)
class Rows:
    frame: Frame
    fields: dict[str, Field]
    sides: dict[str, Side]
    join_key: str | None = None  # where the tables' rows had to be matched
    rules: tuple[RowRule, ...] = ()
    # A role that holds positions, with the label at each. Any other position is missing.
    choices: dict[str, list[str]] = field(default_factory=dict)
    scored_classes: dict[str, list[str]] = field(default_factory=dict)  # by model
    score_columns: dict[str, list[str]] = field(default_factory=dict)  # or one of arrays
    classes: list[str] = field(default_factory=list)  # of a multi-label task
    written_truths: list[str] = field(default_factory=list)  # where the tally has only positions
    # Faults outside an audit's judged windows, and the windows that have them.
    earlier_faults: tuple[Fault, ...] = ()
    faulty_windows: frozenset[int] = frozenset()

    def with_columns(self, columns: dict[str, nw.Expr]) -> Self:
        return replace(self, frame=self.frame.with_columns(**columns)) if columns else self

    def with_rule(self, alias: str, value: nw.Expr, *ranges: Range) -> Self:
        value = value.cast(nw.Float64)
        if is_local(self.frame):  # Polars' min and max hide NaN; other engines are given none
            value = value.fill_nan(None)
        rule = RowRule(alias=alias, value=value, ranges=list(ranges))
        return replace(self, rules=(*self.rules, rule))

    def with_scores(self, model: str, classes: list[str], columns: list[str]) -> Self:
        scored_classes = self.scored_classes | {model: classes}
        score_columns = self.score_columns | {model: columns}
        return replace(self, scored_classes=scored_classes, score_columns=score_columns)

    def side_of(self, alias: str) -> Side:
        return self.sides[self._field_of(alias).table]

    def name_of(self, alias: str) -> str:
        """The column's name in its table."""
        found = self._field_of(alias)
        if self.sides[found.table].table.is_unnamed and alias in found.names:
            return f"column {found.names[alias]}"
        first, *others = found.names.values()
        return found.names.get(alias) or (listed([first, *others], 2) if others else first)

    def examples(self, alias: str, rows: Frame, *, values: bool = True) -> str:
        """`alias` is a column's, or a whole field's."""
        found = self._field_of(alias)
        shown = alias if alias in found.names else found.aliases[0]
        return self.side_of(alias).examples(rows, shown, values=values and shown == alias)

    def _field_of(self, alias: str) -> Field:
        if alias in self.fields:
            return self.fields[alias]
        return next(each for each in self.fields.values() if alias in each.names)


def place_aliases(role: str) -> tuple[str, str]:
    return f"{role}_{PART}", f"{role}_{ROW}"


def as_number(alias: str) -> str:
    """The alias of a column once it has been read as numbers."""
    return f"{alias}_number"


def scores_field(model: str) -> str:
    return f"{model}_scores"


def ranking_field(model: str) -> str:
    return f"{model}_ranking"
