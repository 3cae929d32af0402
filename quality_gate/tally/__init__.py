"""Count once: the tables to a validated tally."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl

from quality_gate.config.conflicts import MAX_CLASSES
from quality_gate.config.gate import Gate
from quality_gate.errors import GateError
from quality_gate.tables.engine import blaming, collect, fetched
from quality_gate.tables.table import Table
from quality_gate.tables.times import INSTANT, WALL
from quality_gate.tables.values import as_text
from quality_gate.tally.cells import Encoder, View
from quality_gate.tally.columns import TRUTH
from quality_gate.tally.joins import require_partners
from quality_gate.tally.labels import MISSING, Labels, read_labels
from quality_gate.tally.query import EPOCH, WINDOW, Query
from quality_gate.tally.rows import LABELLED, assemble, too_many
from quality_gate.tally.validation import Validation
from quality_gate.tally.where import filters
from quality_gate.text import listed
from quality_gate.windows import Windows


@dataclass(frozen=True)
class Tally:
    labels: Labels
    views: list[View]  # one for each scope; in the first, the whole table's, a group is a window
    judged: range  # of the windows; a plain check has one
    scored: list[int]  # rows, by window
    unlabelled: list[int]
    rows: int  # all that `where` kept
    filtered: int
    newest: datetime | None
    notes: list[str]
    with_scores: Callable[[], View]  # the whole table's view with its scores, at the cost of a second read


def count(gate: Gate, tables: dict[str, Table], windows: Windows | None, schema: Any = None) -> Tally:
    if any(table.engine != tables["predictions"].engine for table in tables.values()):
        tables = {
            role: fetched(table, "Joining tables that are in different places")
            for role, table in tables.items()
        }
    with blaming(list(tables.values())):
        where = filters(gate, tables)
        query = Query(gate, assemble(gate, tables, where, timed=bool(windows)), windows)
        raw_tallies, scores = query.run()
        tallies = [_plain(tally) for tally in raw_tallies]
        labels, validation = _validated(gate, query, tallies[0])
        faults = validation.faults()
        if schema is not None:
            from quality_gate.tally.user_schema import breaches

            faults += breaches(schema, tables["predictions"], where["predictions"])
    if faults:
        raise GateError(*faults)
    encoder, whole, name = Encoder(gate, query, labels), tallies[0], tables["predictions"].name
    scored, unlabelled = (_by_window(whole, encoder, labelled=labelled) for labelled in (True, False))
    in_judged = sum(scored[w] + unlabelled[w] for w in encoder.judged)
    if any(tally["rows"].sum() != in_judged for tally in tallies[1:]):
        raise GateError(f"{name}: changed while it was being read. Gate a snapshot, or try again.")
    if not windows and not scored[0]:
        raise GateError(f"{name}: has no labelled rows.")

    def with_scores() -> View:
        with blaming(list(tables.values())):
            lists = scores[0] if 0 in scores else collect(query.scores(gate.scopes[0]))[0]
        return encoder.view(gate.scopes[0], whole, _plain(lists))

    words = validation.missing_words(TRUTH)
    return Tally(
        labels,
        [
            encoder.view(scope, tally, _plain(scores[n]) if n in scores else None)
            for n, (scope, tally) in enumerate(zip(gate.scopes, tallies, strict=True))
        ],
        encoder.judged,
        scored,
        unlabelled,
        validation.total,
        max(where["predictions"].rows - validation.total, 0),
        _newest(whole, windows) if windows else None,
        [f"A truth of {listed(words)} counts as missing; if it is a class, list it in `classes`."]
        * bool(words),
        with_scores,
    )


def _plain(tally: pl.DataFrame) -> pl.DataFrame:
    """The same types from every engine: keys as text, and a window for every cell."""
    keys = [alias for alias in tally.columns if alias in LABELLED or alias.startswith("slice_")]
    return tally.with_columns(
        *(as_text(alias, tally.schema[alias]).alias(alias) for alias in keys),
        (pl.col(WINDOW) if WINDOW in tally else pl.lit(0)).cast(pl.Int64).alias(WINDOW),
    )


def _validated(gate: Gate, query: Query, whole: pl.DataFrame) -> tuple[Labels, Validation]:
    rows = query.rows
    require_partners(rows.sides, {role: int(whole[f"in_{role}"].sum()) for role in list(rows.sides)[1:]})
    if whole.is_empty():
        cause = " that meet every `where` condition" * bool(gate.settings.where)
        raise GateError(f"{rows.sides['predictions'].table.name}: has no rows{cause}.")
    seen = {}
    for alias in (alias for alias in LABELLED if alias in rows.columns):
        values = whole.group_by(alias).agg(pl.col("rows").cast(pl.Int64).sum())
        if len(values) > MAX_CLASSES:
            raise too_many(rows.title(alias), alias, len(values))
        seen[alias] = dict(values.rows())
    labels = read_labels(gate, seen, {alias: rows.table(alias).decimal_comma() for alias in seen})
    return labels, Validation(gate, query, whole, seen, labels)


def _by_window(whole: pl.DataFrame, encoder: Encoder, *, labelled: bool) -> list[int]:
    cells = whole.filter((encoder.coded(TRUTH) != encoder.labels.code[MISSING]) == labelled)
    rows = dict(cells.group_by(WINDOW).agg(pl.col("rows").cast(pl.Int64).sum()).rows())
    return [rows.get(window, 0) for window in encoder.windows]


def _newest(whole: pl.DataFrame, windows: Windows) -> datetime | None:
    times = []
    for kind, zone in ((INSTANT, EPOCH.tzinfo), (WALL, windows.as_of.tzinfo)):
        if (
            f"newest_{kind}" in whole
            and (micros := whole.select(pl.max(f"newest_{kind}")).item()) is not None
        ):
            times.append((EPOCH + timedelta(microseconds=int(micros))).replace(tzinfo=zone))
    return max(times, default=None)
