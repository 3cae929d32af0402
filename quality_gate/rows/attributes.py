"""What a row has besides its answers: a weight, a cluster, and slices."""

from dataclasses import replace
from itertools import pairwise
from math import inf

import narwhals as nw

from quality_gate.config.models import Settings
from quality_gate.errors import refusal
from quality_gate.plan import Plan
from quality_gate.roles import CLUSTER, WEIGHT
from quality_gate.rows.positions import NOWHERE
from quality_gate.rows.score_rules import DECIMAL_HINT
from quality_gate.rows.shape import RAW_ID, Range, Rows, as_number
from quality_gate.tables.engines.values import as_stored, flag, with_id
from quality_gate.text import MISSING_WORDS

MAX_WEIGHT = 1e15
VALID_WEIGHT = "valid_weight"  # or 0
CLUSTER_ID = "cluster_id"


def weight_ranges(settings: Settings) -> list[Range]:
    problem = "is missing, negative, infinite or no number"
    advice = f"Every row needs a weight from 0 to 1e15. {DECIMAL_HINT}"
    ranges = [Range(low=0, high=MAX_WEIGHT, problem=problem, advice=advice)]
    if settings.max_weight is not None:
        high = settings.max_weight * (1 + 1e-7)  # a weight may have been stored in 32 bits
        advice = "Raise it to the largest weight that any row could have had."
        ranges.append(Range(low=0, high=high, problem="is above `max_weight`", advice=advice))
    return ranges


def with_attributes(rows: Rows, plan: Plan) -> Rows:
    if WEIGHT in rows.fields:
        rows = _with_weight(rows, plan.gate.settings)
    if CLUSTER in rows.fields:
        rows = replace(rows, frame=with_id(rows.frame, CLUSTER, CLUSTER_ID))
        advice = "Every row needs one: text, or a whole number."
        known = Range(low=0, high=0, problem="is empty or no usable cluster", advice=advice)
        rows = rows.with_rule(CLUSTER, flag(nw.col(CLUSTER_ID).is_null()), known)
    for role, column in plan.slice_columns.items():
        if column.bins:
            rows = _with_bins(rows, role, column.bins)
    return rows


def refuse_nested(plan: Plan, frame_schema: nw.Schema, names: dict[str, str], table: str) -> None:
    for alias in {RAW_ID, WEIGHT, CLUSTER, "time", *plan.slice_columns} & names.keys():
        if frame_schema[alias].is_nested() or frame_schema[alias] == nw.Object:
            problem = f"{names[alias]} holds lists or records, but a cell must hold one value"
            raise refusal(table, problem, "A path such as meta.region names a field of a record.")


def bin_of(role: str) -> str:
    return f"{role}_bin"


def _with_weight(rows: Rows, settings: Settings) -> Rows:
    number = nw.col(as_number(WEIGHT))
    valid = nw.when(number.is_between(0, MAX_WEIGHT)).then(number).otherwise(0.0)
    rows = rows.with_columns({VALID_WEIGHT: valid}).with_rule(
        WEIGHT, number, *weight_ranges(settings)
    )
    if settings.weights == "sampling":
        return rows
    advice = "Frequency weights count rows; for other weights set `weights: sampling`."
    whole = Range(low=0, high=0, problem="is no whole number", advice=advice)
    return rows.with_rule(WEIGHT, nw.col(VALID_WEIGHT) - nw.col(VALID_WEIGHT).floor(), whole)


def _with_bins(rows: Rows, role: str, edges: tuple[float, ...]) -> Rows:
    number, dtype = nw.col(as_number(role)).fill_nan(None), rows.frame.collect_schema()[role]
    if not dtype.is_numeric():
        text = nw.col(role).cast(nw.String).str.strip_chars().str.to_lowercase().fill_null("")
        readable = nw.when(text.is_in(MISSING_WORDS)).then(0.0).otherwise(number)
        advice = "`bins` needs numbers; an empty cell is a slice of its own."
        numeric = Range(low=-inf, high=inf, problem="is no number", advice=advice)
        rows = rows.with_rule(role, readable, numeric)
    position = nw.sum_horizontal(flag(number >= as_stored(edge, dtype)) for edge in edges)
    rows = rows.with_columns(
        {bin_of(role): nw.when(number.is_null()).then(NOWHERE).otherwise(position)}
    )
    texts = [f"{edge:.15g}" for edge in edges]
    names = [
        f"<{texts[0]}",
        *(f"{low} to <{high}" for low, high in pairwise(texts)),
        f">={texts[-1]}",
    ]
    return replace(rows, choices=rows.choices | {role: names})
