"""Counts to valid counts: pandera states the rules, and its failure cases become faults."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib import import_module
from typing import Any

from quality_gate import roles
from quality_gate.config.gate import Gate
from quality_gate.errors import Fault, GateError, refusal
from quality_gate.plan import Plan
from quality_gate.rows import Rows
from quality_gate.rows.windows import newest
from quality_gate.tally import ScopeTally
from quality_gate.tally.queries import ROWS
from quality_gate.text import listed
from quality_gate.validation.classes import Labels, find_twins, read_classes
from quality_gate.validation.ledger import WindowRows, ledger, partner_ledgers, rows_by_window
from quality_gate.validation.spelling import Counted
from quality_gate.validation.views import View, ViewMaker


@dataclass(frozen=True, kw_only=True)
class ValidCounts:
    tables: list[Counted]  # the predictions, then any reference table
    labels: Labels
    views: list[View]  # one for each scope
    ledger: dict[str, int]
    partner_ledgers: dict[str, dict[str, int]]
    windows: dict[int, WindowRows]  # those that have rows
    newest: datetime | None
    earlier_faults: list[Fault]  # outside the judged windows
    faulty_windows: frozenset[int]

    @property
    def plan(self) -> Plan:
        return self.tables[0].plan

    @property
    def gate(self) -> Gate:
        return self.plan.gate

    @property
    def rows(self) -> Rows:
        return self.tables[0].rows

    def rows_in(self, window: int) -> WindowRows:
        return self.windows.get(window, WindowRows())


@cache
def load_pandera() -> None:
    """With SciPy, this takes as long as scanning millions of rows, so it is done meanwhile."""
    from quality_gate.validation.contract import holds, label_column

    holds(label_column(["any"], nullable=False), ["any"])  # it loads the rest on first use
    import_module("quality_gate.validation.faults")
    import_module("scipy.special")


def validate(counted: list[tuple[Plan, Rows, list[ScopeTally]]], schema: Any = None) -> ValidCounts:
    """Of the predictions and any reference table. `schema` is the user's own."""
    from quality_gate.validation.faults import find_faults

    tables = [Counted(plan=plan, rows=rows, tallies=each, twins={}) for plan, rows, each in counted]
    for table in (table for table in tables if not table.cells[ROWS].sum()):
        if not table.rows.sides["predictions"].table.is_partial:
            kept = " that meet all of `where`" if table.plan.gate.settings.where else ""
            raise refusal(table.name, f"has no rows{kept}")
    twins = {} if tables[0].plan.gate.is_multilabel else find_twins(tables)
    main, *references = tables = [table.with_twins(twins) for table in tables]
    found = [find_faults(table, schema if table is main else None) for table in tables]
    if faults := [*(f for each in found for f in each.binding), *_unlike(main, references)]:
        raise GateError(*faults)
    windows = rows_by_window(main)
    if not main.plan.windows and not (windows[0].scored or windows[0].abstained):
        raise refusal(main.name, "has no labelled rows")
    labels = read_classes(tables, found[0].windows)
    partners = partner_ledgers(main)
    for reference in references:
        partners["reference"] = ledger(reference, rows_by_window(reference))
    return ValidCounts(
        tables=tables,
        labels=labels,
        ledger=ledger(main, windows),
        partner_ledgers=partners,
        views=ViewMaker(tables=tables, labels=labels, faulty_windows=found[0].windows).views(),
        windows=windows,
        newest=newest(main.cells, main.plan.windows) if main.plan.windows else None,
        earlier_faults=found[0].earlier,
        faulty_windows=found[0].windows,
    )


def _unlike(main: Counted, references: list[Counted]) -> Iterator[Fault]:
    """Scores are kept by position, so a reference table must have them in the same order."""
    for table in references:
        own, other = (
            each.rows.classes or each.rows.scored_classes.get(roles.CANDIDATE)
            for each in (main, table)
        )
        if own != other:
            problem = (
                f"has the classes {listed(other or [])}, but {main.name} has {listed(own or [])}"
            )
            yield Fault(source=table.name, problem=problem, advice="List them in `classes`.")
