"""What a history says of one gate: its trend, its failures, and how its rules changed."""

import json
import sqlite3
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from quality_gate.errors import refusal
from quality_gate.history.changes import Change, changes_between, rules_of
from quality_gate.history.store import provenance_of, stored_report, transaction
from quality_gate.report import Check, Status, Verdict
from quality_gate.reports.trends import Failure, find_failures
from quality_gate.text import listed, nearest, quoted

MAX_FOLLOWED = 50  # failed checks of slices that are also listed where they held

Run = dict[str, Any]  # docs/history.md describes the keys


@dataclass(frozen=True, kw_only=True)
class Period:
    """A judged window, or one run of `check`."""

    name: str
    run: int
    judged_by: Run
    verdict: Verdict
    checks: list[Check]  # the whole table's, and of slices that did not hold here or failed later

    def to_dict(self) -> dict[str, Any]:
        checks = [check.to_dict() for check in self.checks]
        return {"period": self.name, "run": self.run, "verdict": self.verdict, "checks": checks}


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """`runs` and `periods` are the latest, oldest first. `changes` covers the whole history."""

    name: str
    run_count: int
    period_count: int
    runs: list[Run]
    periods: list[Period]
    failures: list[Failure]  # those that reach into `periods`, from wherever they began
    changes: list[Change]

    @property
    def verdict(self) -> Verdict:
        """The newest period's, since the last run may be a backfill; unless that run broke."""
        if self.runs[-1]["verdict"] == Verdict.ERROR or not self.periods:
            return Verdict.ERROR
        return self.periods[-1].verdict

    @property
    def failing(self) -> list[Failure]:
        return [failure for failure in self.failures if failure["state"] == "failing"]

    @property
    def limit_changes(self) -> list[dict[str, Any]]:
        return [change.to_dict() for change in self.changes if change.kind == "limit"]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "verdict": self.verdict,
            "run_count": self.run_count,
            "period_count": self.period_count,
            "failing": self.failing,
            "failures": self.failures,
            "limit_changes": self.limit_changes,
            "other_changes": [each.to_dict() for each in self.changes if each.kind != "limit"],
            "runs": self.runs,
            "periods": [period.to_dict() for period in self.periods],
        }


def read(path: str, name: str | None, last: int) -> list[Timeline]:
    """The timeline of one gate or of all, each with its `last` runs and periods."""
    with transaction(path, write=False) as db:
        counts = dict(db.execute("SELECT name, count(*) FROM runs GROUP BY name ORDER BY name"))
        if name is not None and name not in counts:
            problem = f"has no gate {quoted(name)}, only {listed(counts, 20)}"
            raise refusal(path, problem, nearest(name, counts))
        return [_timeline(db, each, counts[each], last) for each in counts if name in (None, each)]


def _timeline(db: sqlite3.Connection, name: str, run_count: int, last: int) -> Timeline:
    newest_first = "FROM periods WHERE name = ? ORDER BY start DESC, span DESC"
    outline = db.execute(f"SELECT period, unmet {newest_first}", (name,)).fetchall()[::-1]
    query = f"SELECT period, run, verdict, checks {newest_first} LIMIT ?"
    rows = db.execute(query, (name, last)).fetchall()[::-1]
    query = "SELECT id FROM runs WHERE name = ? ORDER BY id DESC LIMIT ?"
    latest = sorted(run for (run,) in db.execute(query, (name, last)))
    runs = {run: _run(db, run) for run in {*latest, *(row[1] for row in rows)}}
    periods = [
        Period(
            name=period,
            run=run,
            judged_by=runs[run],
            verdict=Verdict(verdict),
            checks=[Check.from_dict(check) for check in json.loads(checks)],
        )
        for period, run, verdict, checks in rows
    ]
    unmet = [c for period in periods for c in period.checks if c.status != Status.PASS]
    failures = _failures(outline, {check.rule_id: check.title for check in unmet})
    names = {period.name for period in periods}
    failures = [each for each in failures if each["ended"] is None or each["ended"] in names]
    of_slices = {check.rule_id for check in unmet if check.slice}
    followed = list(dict.fromkeys(each["id"] for each in failures if each["id"] in of_slices))
    return Timeline(
        name=name,
        run_count=run_count,
        period_count=len(outline),
        runs=[runs[run] for run in latest],
        periods=_with_slices(db, periods, followed[:MAX_FOLLOWED]),
        failures=failures,
        changes=_changes(db, name),
    )


def _failures(outline: list[tuple[str, str]], titles: dict[str, str]) -> list[Failure]:
    """`outline` has each period's name and, as JSON, the statuses of its unmet rules."""
    alike = groupby(outline, key=lambda row: row[1])
    periods = (([name for name, _ in rows], json.loads(unmet)) for unmet, rows in alike)
    return find_failures(periods, titles, unlisted=Status.PASS)


def _run(db: sqlite3.Connection, run: int) -> Run:
    time, verdict, digest, meta, errors, inputs, provenance = db.execute(
        """SELECT time, verdict, config_sha256, meta, errors, inputs, provenance
        FROM runs LEFT JOIN details ON run = id WHERE id = ?""",
        (run,),
    ).fetchone()
    return {
        "id": run,
        "time": time,
        "verdict": verdict,
        "config_sha256": digest,
        "meta": json.loads(meta),
        "errors": json.loads(errors),
        "inputs": json.loads(inputs),
        **(json.loads(provenance) if provenance else provenance_of(stored_report(db, run))),
    }


def _with_slices(db: sqlite3.Connection, periods: list[Period], rules: list[str]) -> list[Period]:
    """The periods with the checks of these rules, which only the reports have where they held."""
    query = """SELECT each.value FROM runs, json_each(report, '$.checks') AS each WHERE runs.id = ?
        AND json_extract(each.value, '$.id') IN (SELECT value FROM json_each(?))"""
    lacking: dict[int, dict[str, int]] = defaultdict(dict)  # by run and id: the period's number
    for number, period in enumerate(periods):
        for rule in set(rules) - {check.rule_id for check in period.checks}:
            lacking[period.run] |= {rule: number, f"{rule}@{period.name}": number}
    checks = [list(period.checks) for period in periods]
    for run, numbers in lacking.items():
        for (text,) in db.execute(query, (run, json.dumps(list(numbers)))):
            check = Check.from_dict(json.loads(text))
            checks[numbers[check.id]].append(check)
    return [replace(period, checks=own) for period, own in zip(periods, checks, strict=True)]


def _changes(db: sqlite3.Connection, name: str) -> list[Change]:
    """In the order of the runs, so that a window that is audited again counts too."""
    rows = db.execute(
        """SELECT id, time, rules, config_sha256 FROM runs LEFT JOIN details ON run = id
        WHERE name = ? AND verdict != 'error' ORDER BY id""",
        (name,),
    )
    changes: list[Change] = []
    old = None
    # A run without details had no rules but those in its config file.
    for _, alike in groupby(rows, key=lambda row: row[2] or row[3]):
        run, time, rules, _ = next(alike)
        new = json.loads(rules) if rules else rules_of(stored_report(db, run))
        if old is not None:
            period = next(iter(_run(db, run)["windows"]), time[:19])
            changes += changes_between(old, new, run=run, time=time, period=period)
        old = new
    return changes
