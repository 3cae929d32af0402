"""Which columns are worth exploring, and where their numbers are cut. A sample decides."""

import re
from collections import Counter
from collections.abc import Iterator
from math import floor, log10

import narwhals as nw
import numpy as np
import polars as pl

from quality_gate.plan import SliceColumn
from quality_gate.rows.fields import owner
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.tables.engines.values import parse_number
from quality_gate.tables.table import ROW, Table, lazy
from quality_gate.text import loosely
from quality_gate.validation import ValidCounts

MAX_COLUMNS = 40
MAX_VALUES = 100  # of one column: the commonest
_SAMPLED_ROWS, _SAMPLED_COLUMNS = 20_000, 200
_FEW_NUMBERS = 20  # so few are values, and are not cut
_OUTPUT_NAME = re.compile(
    r"(.*\.)?(y_|is_|model_)?"
    r"((pred(s|icted|ictions?)?|scores?|prob(s|as?|ability)?|logits?)([_. ].*|[0-9]*)"
    r"|conf(idence)?|loss|entropy|(in)?correct|wrong|error|miss|hit)"
)
_ID_NAME = re.compile(r"(.*[_. ])?(id|idx|index)|unnamed: 0|__index_level_0__|")


def find_columns(counts: ValidCounts) -> Iterator[SliceColumn]:
    """Those without a role, in the predictions and the truth."""
    plan, rows = counts.plan, counts.rows
    tables = {role: side.table for role, side in rows.sides.items()}
    fields = [field for role, field in rows.fields.items() if role not in plan.slice_columns]
    for role, table in tables.items():
        used = {loosely(name) for f in fields if f.table == role for name in f.names.values()}
        used.add(loosely(plan.gate.id_column(role) or ""))
        used |= {loosely(name) for name, times in Counter(table.columns).items() if times > 1}
        names = [
            name
            for name in (table.paths() if table.engine is None else table.columns)
            if not {loosely(name), loosely(name).partition(".")[0]} & used
            and not _OUTPUT_NAME.fullmatch(loosely(name))
            and owner(plan.gate, tables, name) == role
        ]
        for values in _sample(table, names[:_SAMPLED_COLUMNS], counts.ledger["rows_read"]):
            yield from _ways_to_slice(values, table)


def _sample(table: Table, names: list[str], rows: int) -> list[pl.Series]:
    if not names:
        return []
    by_alias = {f"c{n}": name for n, name in enumerate(names)}
    frame = table.pick(by_alias)
    if is_local(frame):  # the first rows of a sorted table would misplace the quantiles
        step = max(rows // _SAMPLED_ROWS, 1)
        frame = lazy(frame.to_native().filter(pl.col(ROW).hash() % step == 0))
    schema = frame.collect_schema()
    kinds = (nw.String, nw.Boolean, nw.Categorical, nw.Enum, nw.Date)
    aliases = [alias for alias in by_alias if schema[alias].is_numeric() or schema[alias] in kinds]
    if not aliases:
        return []
    sample = collect(frame.select(aliases).head(4 * _SAMPLED_ROWS))[0]
    return [values.alias(by_alias[values.name]) for values in sample]


def _ways_to_slice(values: pl.Series, table: Table) -> Iterator[SliceColumn]:
    """None for ids and free text. Numbers that may be codes or amounts are tried as both."""
    texts = values.cast(pl.String).str.strip_chars().replace("", None).drop_nulls()
    distinct = texts.n_unique()
    numbers = pl.select(parse_number(pl.lit(texts), table)).to_series()
    numbers = numbers.filter(numbers.is_finite())
    is_numeric = distinct > _FEW_NUMBERS and len(numbers) > len(texts) / 2
    if distinct <= min(len(texts) / 2, MAX_VALUES if is_numeric else _SAMPLED_ROWS / 4):
        yield SliceColumn(name=values.name, bins=())
    is_counter = distinct == len(texts) and numbers.is_sorted() and (numbers % 1 == 0).all()
    if is_numeric and not (is_counter or _ID_NAME.fullmatch(loosely(values.name))):
        deciles = np.quantile(numbers.to_numpy(), np.arange(1, 10) / 10, method="higher")
        digits = 2 - floor(log10(np.ptp(deciles) or 1))
        edges = {float(f"{round(edge, digits):.15g}") for edge in deciles.tolist()}
        yield SliceColumn(name=values.name, bins=tuple(sorted(edges)))
