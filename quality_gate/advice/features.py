"""The columns without a role, as small numbers beside each row's outcome."""

from dataclasses import dataclass, replace
from functools import cached_property

import narwhals as nw
import numpy as np
import polars as pl

from quality_gate.advice.codes import label_code
from quality_gate.advice.columns import MAX_VALUES
from quality_gate.config.values import TWINS
from quality_gate.errors import GateError
from quality_gate.metrics.arrays import Flags, Floats, Ints
from quality_gate.plan import Plan, SliceColumn
from quality_gate.roles import CANDIDATE, TRUTH, slice_key
from quality_gate.rows import Rows, assemble
from quality_gate.rows.attributes import VALID_WEIGHT, bin_of
from quality_gate.rows.questions import YES, answer, of_row
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.tables.engines.values import flag
from quality_gate.validation import ValidCounts
from quality_gate.validation.spelling import Counted

MAX_CELLS = 200_000_000  # rows times columns
_COMMON_SET = 20  # rows that share their true labels
_ONE_SET = 10_000  # more than a row can have labels


@dataclass(frozen=True, kw_only=True)
class Feature:
    column: SliceColumn
    values: list[str]  # with bins: each in order, then the empty cell
    codes: Ints  # for each line: its value's position, or one past the last


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """A line is a row that was scored, or several that are alike."""

    features: list[Feature]
    kind: Ints  # lines of one kind are expected to be missed equally often
    is_miss: Flags
    rows: Floats


@dataclass(frozen=True, kw_only=True)
class _WiderPlan(Plan):
    """As slice columns, they are joined, filtered and cut just as a pasted entry would have it."""

    more: list[SliceColumn]

    @cached_property
    def slice_columns(self) -> dict[str, SliceColumn]:
        columns = [*Plan(gate=self.gate).slice_columns.values(), *self.more]
        return {slice_key(n): column for n, column in enumerate(dict.fromkeys(columns))}


def read_outcomes(counts: ValidCounts, columns: list[SliceColumn]) -> Outcomes:
    """Reads the tables again."""
    table = counts.tables[0]
    if counts.ledger["rows"] * len(columns) > MAX_CELLS and is_local(table.rows.frame):
        raise GateError(f"its limit is {MAX_CELLS:,} cells. Narrow the table with `where`")
    plan = _WiderPlan(gate=table.plan.gate, more=columns)
    rows = assemble(plan, {role: side.table for role, side in table.rows.sides.items()})
    own = {role: column for role, column in plan.slice_columns.items() if column in columns}
    lines = _lines(counts, rows, own)
    wider = replace(table, plan=plan, rows=rows)
    # A column of numbers that turns out to have text too could not be pasted.
    readable = [
        role for role in own if f"{role}_bad" not in lines or not lines[f"{role}_bad"].any()
    ]
    features = [_feature(wider, lines[role]) for role in readable]
    said, kind = lines["said"].to_numpy(), pl.col("true")
    is_miss = said != (YES if plan.gate.is_multilabel else lines["true"].to_numpy())
    if plan.gate.is_multilabel:  # rare sets of labels are pooled by their size
        is_rare = pl.sum("rows").over(kind) < _COMMON_SET
        kind = pl.when(is_rare).then(kind % _ONE_SET).otherwise(kind).rank("dense")
    else:
        features = [each for each in features if not _settles(each, said)]
    return Outcomes(
        features=[
            f for f in features if not (set(f.values) <= TWINS.keys() and _settles(f, is_miss))
        ],
        kind=lines.select(kind.cast(pl.Int64)).to_series().to_numpy(),
        is_miss=is_miss,
        rows=lines["rows"].cast(pl.Float64).to_numpy(),
    )


def _lines(counts: ValidCounts, rows: Rows, columns: dict[str, SliceColumn]) -> pl.DataFrame:
    """The raw values, `true`, `said` and `rows`. A remote engine sends alike rows as one."""
    settings, labels = counts.gate.settings, counts.labels
    frame, schema = rows.frame, rows.frame.collect_schema()
    keys = {f"{r.alias}_bad": r.value.is_null() for r in rows.rules if r.alias in columns}
    for role, column in columns.items():
        keys[role] = nw.col(bin_of(role)).cast(nw.Int8) if column.bins else nw.col(role)
        if is_local(frame) and schema[role] == nw.String and not column.bins:
            keys[role] = nw.col(role).cast(nw.Categorical)  # a quarter of the memory
    if rows.classes:
        # A random sum tells the sets of labels apart, and its last digits count their labels.
        terms = np.random.default_rng(0).integers(2**36, size=labels.classes) * _ONE_SET + 1
        parts = (nw.col(answer(TRUTH, n)).cast(nw.Int64) * int(t) for n, t in enumerate(terms))
        frame = frame.with_columns(true=nw.sum_horizontal(parts), said=nw.col(of_row(CANDIDATE)))
        frame = frame.filter(nw.col(of_row(TRUTH)) == YES)
    else:
        frame = frame.with_columns(
            true=label_code(counts, TRUTH), said=label_code(counts, CANDIDATE)
        )
        answered = [nw.col("said") != labels.code[word] for word in settings.abstain]
        frame = frame.filter(nw.col("true") < labels.classes, *answered)
    weight = nw.col(VALID_WEIGHT) if settings.weights else nw.lit(1, nw.Int64)
    if settings.weights == "sampling":  # a row is the evidence of one, whatever it stands for
        weight = flag(weight > 0)
    frame = frame.select("true", "said", **keys, rows=weight)
    if not is_local(frame):
        frame = frame.group_by("true", "said", *keys).agg(nw.col("rows").sum())
    return collect(frame, purpose="--explore")[0]


def _feature(table: Counted, lines: pl.Series) -> Feature:
    role = lines.name
    raw = lines.value_counts(name="lines")
    spelt = table.spelt(raw)
    sizes = spelt.group_by(role).agg(pl.sum("lines")).sort("lines", role, descending=True)
    values = [*table.rows.choices.get(role, ()), *sizes[role].head(MAX_VALUES)]
    values = list(dict.fromkeys(values))
    positions = spelt[role].replace_strict(values, range(len(values)), default=len(values))
    codes = lines.replace_strict(raw[role], positions, return_dtype=pl.UInt8).to_numpy()
    return Feature(column=table.plan.slice_columns[role], values=values, codes=codes)


def _settles(feature: Feature, answers: Ints | Flags) -> bool:
    """Does it restate these answers? A score does in every bin but the one with its cutoff."""
    some = np.zeros(len(feature.values) + 1, answers.dtype)
    some[feature.codes] = answers
    mixed = np.count_nonzero(np.bincount(feature.codes[answers != some[feature.codes]]))
    return bool(mixed <= bool(feature.column.bins) and answers.min() < answers.max())
