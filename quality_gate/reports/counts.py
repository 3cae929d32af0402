"""A report's counts by class, as tables that any format can lay out. The worst come first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from quality_gate.report import Report
from quality_gate.text import NO_VALUE, counted

Cell = tuple[str, str | None, float]  # truth, prediction, rows


@dataclass(frozen=True, kw_only=True)
class Table:
    """The first column names a row, and the others hold numbers."""

    header: list[str]
    rows: list[list[str]]
    totals: list[list[str]]  # of the classes that are not listed, and of all


def changes(report: Report, most: int) -> Table | None:
    """The rows that the candidate fixed and broke. The classes that lost the most come first."""
    ranked = sorted(report.changes, key=lambda change: change["fixed"] - change["broken"])
    columns = {"rows": "rows", "fixed": "fixed", "broken": "broken"}
    return _by_class("against the baseline", ranked, columns, most)


def four_counts(report: Report, most: int) -> Table | None:
    """Each class of a multi-label task, the lowest F1 first."""

    def f1(entry: dict[str, Any]) -> float:
        wrong = entry["fp"] + entry["fn"]
        return float(2 * entry["tp"] / (2 * entry["tp"] + wrong)) if wrong else 1.0

    columns = {"tp": "true pos.", "fp": "false pos.", "fn": "false neg.", "tn": "true neg."}
    return _by_class("class", sorted(report.class_counts, key=f1), columns, most)


def confusions(report: Report, most: int) -> Table | None:
    """The commonest mistakes, for a gate with too many classes for a matrix."""

    def total(name: str, cells: Sequence[Cell]) -> list[str]:
        return [name, f"{sum(rows for _, _, rows in cells):,.0f}", ""]

    sizes: dict[str, float] = defaultdict(float)
    for truth, _, count in report.confusion:
        sizes[truth] += count
    wrong = [cell for cell in report.confusion if cell[0] != cell[1] and cell[2]]
    if not wrong:
        return None
    wrong.sort(key=lambda cell: -cell[2])
    rows = [
        [f"{truth} → {prediction or NO_VALUE}", f"{count:,.0f}", f"{count / sizes[truth]:.1%}"]
        for truth, prediction, count in wrong[:most]
    ]
    totals = [total("all mistakes", wrong), total("all rows", report.confusion)]
    if rest := wrong[most:]:
        totals.insert(0, total(f"{counted(len(rest), 'pair')} not shown", rest))
    return Table(header=["truth → prediction", "rows", "of the class"], rows=rows, totals=totals)


def matrix(report: Report) -> tuple[list[str], dict[str, list[float]]]:
    """The columns of the confusion matrix, and each true class's rows in them.

    The predictions that are no class share the last column.
    """
    columns = {name: number for number, name in enumerate(report.classes)}
    others = {prediction for _, prediction, _ in report.confusion} - set(columns)
    names = list(columns)
    if others:
        names.append("(other)" if len(others) > 1 else others.pop() or NO_VALUE)
    grid = {name: [0.0] * len(names) for name in columns}
    for truth, prediction, rows in report.confusion:
        grid[truth][columns.get(prediction or "", len(columns))] += rows
    return names, grid


def _by_class(
    title: str, entries: list[dict[str, Any]], columns: dict[str, str], most: int
) -> Table | None:
    def row(name: str, some: Sequence[dict[str, Any]]) -> list[str]:
        return [name, *(f"{sum(entry[key] for entry in some):,.0f}" for key in columns)]

    if not entries:
        return None
    totals = []
    if rest := entries[most:]:
        totals.append(row(f"{counted(len(rest), 'class')} not shown", rest))
    if len(entries) > 1:
        totals.append(row(f"all {len(entries):,} classes", entries))
    rows = [row(entry["class"], [entry]) for entry in entries[:most]]
    return Table(header=[title, *columns.values()], rows=rows, totals=totals)
