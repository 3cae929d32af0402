"""The group-by, written once in Narwhals."""

import narwhals as nw
import polars as pl

from quality_gate import roles
from quality_gate.config.gate import Scope
from quality_gate.plan import Plan
from quality_gate.rows import Rows
from quality_gate.rows.attributes import CLUSTER_ID, VALID_WEIGHT, bin_of
from quality_gate.rows.questions import BLANK, UNREADABLE, answer, of_row
from quality_gate.rows.windows import NEWEST, is_binding, with_window
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.tables.engines.values import flag
from quality_gate.tables.table import Frame, lazy

ROWS = "rows"
WEIGHT_SUM, WEIGHT_SQUARES, WEIGHED_ROWS = "weight_sum", "weight_squares", "weighed_rows"
SUM, KEY = "sum_", "key_"  # what a metric family's own columns start with
LOWEST, HIGHEST, KNOWN = "lowest_", "highest_", "known_"  # of a row rule, by its number
_BASE = UNREADABLE + 2  # the last digit stands for null
_BUNDLE = 3  # classes to a code; with more, a code might not fit 32 bits
_UNION_SIZE = 40  # SQL compilers recurse into a union

Columns = dict[str, nw.Expr]


def cell_queries(plan: Plan, rows: Rows, scope: Scope) -> list[Frame]:
    schema, grouping = rows.frame.collect_schema(), plan.grouping(scope)
    labels = (roles.TRUTH, *plan.gate.outputs) if scope.by else roles.LABEL_COLUMNS
    keys = group_keys(plan, rows, scope)
    columns = {role: of_row(role) if plan.gate.is_multilabel else role for role in labels}
    keys |= {role: nw.col(column) for role, column in columns.items() if column in schema}
    keys |= {KEY + name: key for name, key in grouping.keys.items()}
    weight = nw.col(VALID_WEIGHT) if VALID_WEIGHT in schema else nw.lit(1.0)
    sums = weight_sums(plan) | {SUM + name: each * weight for name, each in grouping.sums.items()}
    squared = _squared(weight) if plan.gate.settings.weights == "sampling" else weight
    sums |= {SUM + name: each * squared for name, each in grouping.squared_sums.items()}
    if scope.by:
        return [_grouped(in_scope(plan, rows, scope), keys, sums)]
    return [_with_extremes(rows, keys, sums)]


def _with_extremes(rows: Rows, keys: Columns, sums: Columns) -> Frame:
    """The whole table's cells also have what validation needs."""
    schema = rows.frame.collect_schema()
    more = {f"in_{role}": nw.col(f"in_{role}").count() for role in list(rows.sides)[1:]}
    more |= {name: nw.col(name).max() for name in NEWEST.values() if name in schema}
    values = _named(*more)
    from_keys = {}
    for number, rule in enumerate(rows.rules):
        lowest, highest, known = (f"{prefix}{number}" for prefix in (LOWEST, HIGHEST, KNOWN))
        if rule.alias == roles.CLUSTER:  # with a cell for each cluster, aggregates are dear
            is_missing = flag(nw.col(roles.CLUSTER).is_null())
            from_keys = {lowest: is_missing, highest: is_missing, known: nw.col(ROWS)}
        else:
            values[f"rule_{number}"], value = rule.value, nw.col(f"rule_{number}")
            more |= {lowest: value.min(), highest: value.max(), known: value.count()}
    cells = _grouped(rows.frame, keys, sums, values, more)
    return cells.with_columns(**from_keys) if from_keys else cells


def question_queries(plan: Plan, rows: Rows, scope: Scope) -> list[Frame]:
    """A multi-label task has the tally of two classes for each of its classes."""
    if not rows.classes:
        return []
    frame, keys = in_scope(plan, rows, scope), group_keys(plan, rows, scope)
    by_class = [answers(plan, rows, number) for number in range(len(rows.classes))]
    if is_local(frame):
        return [_stacked(frame, keys, weight_sums(plan), by_class)]
    queries = [
        _grouped(frame, keys | own, weight_sums(plan)).with_columns(
            nw.lit(number, nw.Int32).alias(roles.CLASS)
        )
        for number, own in enumerate(by_class)
    ]
    return [nw.concat(queries[n : n + _UNION_SIZE]) for n in range(0, len(queries), _UNION_SIZE)]


def _stacked(frame: Frame, keys: Columns, sums: Columns, by_class: list[Columns]) -> Frame:
    """One query, since planning one for each class takes quadratic time.

    The answers for a few classes are counted together as one code, with a digit for each answer
    and the number of that bundle in front. They are taken apart in the much smaller tally.
    """
    answering = list(by_class[0])
    span = _BASE ** len(answering)  # of one class's digits
    codes = {}
    for first in range(0, len(by_class), _BUNDLE):
        bundle = by_class[first : first + _BUNDLE]
        digits = [own[role].fill_null(_BASE - 1) for own in bundle for role in answering]
        terms = (digit.cast(nw.Int32) * _BASE**n for n, digit in enumerate(digits))
        codes[f"code_{first}"] = sum(terms, nw.lit(first // _BUNDLE * span**_BUNDLE, nw.Int32))
    wide = frame.select(**keys, **sums, **codes)
    long = wide.unpivot(list(codes), index=[*keys, *sums], value_name="code")
    bundles = _grouped(long, _named(*keys, "code"), _named(*sums))

    places = pl.LazyFrame({"place": range(_BUNDLE), "unit": [span**n for n in range(_BUNDLE)]})
    code, unit = nw.col("code"), nw.col("unit")
    unpacked = {roles.CLASS: (code // span**_BUNDLE * _BUNDLE + nw.col("place")).cast(nw.Int32)}
    for n, role in enumerate(answering):
        digit = code // unit // _BASE**n % _BASE
        unpacked[role] = nw.when(digit < _BASE - 1).then(digit).cast(nw.Int8)
    cells = bundles.join(lazy(places), how="cross").with_columns(**unpacked)
    cells = cells.filter(nw.col(roles.CLASS) < len(by_class))  # the last bundle may be short
    return cells.group_by(*keys, *unpacked).agg(nw.col(ROWS, *sums).sum())


def _named(*names: str) -> Columns:
    return {name: nw.col(name) for name in names}


def answers(plan: Plan, rows: Rows, number: int) -> Columns:
    """The truth and the predictions for one class of a multi-label task."""
    predicting = (model for model in plan.gate.outputs if plan.gate.predicts(model))
    found = {model: nw.col(answer(model, number)) for model in predicting}
    if plan.gate.needs_truth:
        is_labelled, truth = nw.col(of_row(roles.TRUTH)) < BLANK, answer(roles.TRUTH, number)
        found[roles.TRUTH] = nw.when(is_labelled).then(nw.col(truth))
    return found


def group_keys(plan: Plan, rows: Rows, scope: Scope) -> Columns:
    """The window, the slice and the cluster. Times in a remote table's text are placed later."""
    schema = rows.frame.collect_schema()
    keys: Columns = {}
    if plan.windows:
        timing = [roles.WINDOW, roles.IN_REFERENCE] if roles.WINDOW in schema else [roles.TIME]
        keys |= {role: nw.col(role) for role in timing if role in schema}
    for role in plan.slice_keys(scope):
        keys[role] = nw.col(bin_of(role) if role in rows.choices else role)
    if CLUSTER_ID in schema:
        keys[roles.CLUSTER] = nw.col(CLUSTER_ID)
    return keys


def weight_sums(plan: Plan) -> Columns:
    weight = nw.col(VALID_WEIGHT)
    if plan.gate.settings.weights == "sampling":
        return {
            WEIGHT_SUM: weight,
            WEIGHT_SQUARES: _squared(weight),
            WEIGHED_ROWS: flag(weight > 0),
        }
    return {WEIGHT_SUM: weight} if plan.gate.settings.weights else {}


def in_scope(plan: Plan, rows: Rows, scope: Scope) -> Frame:
    """Slices are judged, never just shown."""
    columns = rows.frame.collect_schema().names()
    if scope.by and roles.WINDOW in columns:
        return rows.frame.filter(is_binding(plan, columns))
    return rows.frame


def placed(plan: Plan, rows: Rows, cells: pl.DataFrame) -> pl.DataFrame:
    """With a window for every cell. A plain check has the one window 0."""
    if plan.windows and roles.WINDOW not in cells:
        table = rows.side_of(roles.TIME).table
        cells = collect(with_window(lazy(cells.lazy()), table, plan.windows))[0]
    window = pl.col(roles.WINDOW) if plan.windows else pl.lit(0)
    return cells.with_columns(
        window.cast(pl.Int64).alias(roles.WINDOW), pl.col(f"^{ROWS}$").cast(pl.Int64)
    )


def _squared(weight: nw.Expr) -> nw.Expr:
    safe = weight.clip(1e-100, 1e15)  # PostgreSQL refuses a square that underflows
    return safe * safe


def _grouped(
    frame: Frame,
    keys: Columns,
    sums: Columns,
    values: Columns | None = None,
    more: Columns | None = None,
) -> Frame:
    """`more` has other aggregates, of the `values`."""
    totals = {ROWS: nw.len()} | {name: nw.col(name).sum() for name in sums} | (more or {})
    return frame.select(**keys, **sums, **values or {}).group_by(*keys).agg(**totals)
