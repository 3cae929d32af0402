"""Count once: rows to a tally. Engines do only raw grouping, comparison and sums."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from quality_gate.plan import Plan
from quality_gate.roles import CLUSTER
from quality_gate.rows import Rows
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.tables.table import Frame
from quality_gate.tally.clusters import with_alike_clusters_merged
from quality_gate.tally.queries import cell_queries, placed, question_queries
from quality_gate.tally.score_lists import score_list_queries


@dataclass(frozen=True, kw_only=True)
class ScopeTally:
    """Keys hold raw values. The whole table's cells also have the extremes of each row rule."""

    cells: pl.DataFrame
    questions: pl.DataFrame | None  # of a multi-label task: the cells of each class
    scores: list[pl.DataFrame]  # for rank metrics: lists of scores, by truth


def count(
    plan: Plan, rows: Rows, meanwhile: Callable[[], object] | None = None
) -> list[ScopeTally]:
    """A tally for each scope, from one scan. `meanwhile` runs while Polars is at work."""
    queries: list[list[Sequence[Frame | pl.LazyFrame]]] = [
        [
            cell_queries(plan, rows, scope),
            question_queries(plan, rows, scope),
            score_list_queries(plan, rows, scope, plan.grouping(scope).keeps_scores),
        ]
        for scope in plan.gate.scopes
    ]
    with ThreadPoolExecutor(1) as pool:
        if meanwhile and is_local(rows.frame):
            pool.submit(meanwhile)
        results = iter(collect(*(q for scope in queries for kind in scope for q in kind)))

    def finished(parts: list[pl.DataFrame]) -> pl.DataFrame:
        cells = placed(plan, rows, pl.concat(parts))
        return with_alike_clusters_merged(cells) if CLUSTER in cells else cells

    tallies = []
    for scope in queries:
        cells, questions, scores = ([next(results) for _ in kind] for kind in scope)
        tally = ScopeTally(
            cells=finished(cells),
            questions=finished(questions) if questions else None,
            scores=scores,
        )
        tallies.append(tally)
    return tallies
