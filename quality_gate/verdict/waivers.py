"""Failures that a config excuses, down to a floor and until a day."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from quality_gate.config.gate import Gate
from quality_gate.config.models import Waiver
from quality_gate.report import TOLERANCE, Check, Report, Status
from quality_gate.report.ids import parse_id
from quality_gate.text import counted, nearest, quoted

NOTICE_DAYS = 14


def waive(gate: Gate, report: Report, unproven: Collection[str]) -> Report:
    """By the clock, whatever time an audit is of.

    `unproven` has the ids of strict checks whose bound alone falls short. They are waived like
    failures, or a waiver would let a worse model through and stop a better one.
    """
    if not gate.settings.waivers:
        return report
    today = datetime.now(UTC).date()
    in_force = {each.check: each for each in gate.settings.waivers if each.until >= today}
    checks = [
        _waived(check, in_force[check.rule_id], gate)
        if check.rule_id in in_force and (check.status is Status.FAIL or check.id in unproven)
        else check
        for check in report.checks
    ]
    entries = []
    notes: list[str] = []
    for number, waiver in enumerate(gate.settings.waivers):
        label = parse_id(waiver.check)[2]
        place, days_left = gate.tree.place(("waivers", number)), (waiver.until - today).days
        is_inherited = place.file not in (None, gate.tree.file)  # perhaps meant for other models
        if label is not None and label not in report.classes and not is_inherited:
            problem = f"{quoted(label)} is no class.{nearest(label, report.classes)}"
            raise gate.tree.error([(("waivers", number, "check"), problem)])
        statuses = {check.status for check in checks if check.rule_id == waiver.check}
        entry: dict[str, Any] = dict(waiver) | {"until": waiver.until.isoformat()}
        entry |= {"state": _state(statuses, days_left), "file": place.file, "line": place.line}
        entries.append(entry)
        notes += _notes(waiver, statuses, days_left)
    return replace(report, checks=checks, waivers=entries, notes=[*notes, *report.notes])


def _waived(check: Check, waiver: Waiver, gate: Gate) -> Check:
    if replace(check, limit=waiver.limit).margin < -TOLERANCE:
        return check
    if check.rows < gate.settings.min_rows:  # a waiver asks for as much evidence as a pass
        detail = "its waiver is met, but on fewer rows than `min_rows`"
        return replace(check, status=Status.INCONCLUSIVE, detail=detail)
    return replace(check, status=Status.WAIVED)


def _state(statuses: set[Status], days_left: int) -> str:
    if days_left < 0:
        return "expired"
    if Status.FAIL in statuses:
        return "exceeded"
    return "used" if Status.WAIVED in statuses else "unused"


def _notes(waiver: Waiver, statuses: set[Status], days_left: int) -> Iterator[str]:
    subject, state = f"The waiver of {waiver.check}", _state(statuses, days_left)
    if state == "expired":
        yield f"{subject} ended on {waiver.until}."
    elif state == "unused" and Status.INCONCLUSIVE in statuses:
        yield f"{subject} does not apply: its check could not be judged."
    elif state == "unused" and statuses <= {Status.SKIPPED}:
        yield f"{subject} was not used: this run judged no such check."
    elif state == "unused":
        yield f"{subject} is not needed, and can be removed."
    elif state == "exceeded":
        yield f"{subject} does not apply: the value is past its limit of {waiver.limit:g} too."
    elif days_left < NOTICE_DAYS:
        left = f"in {counted(days_left, 'day')}" if days_left else "today"
        yield f"{subject} ends {left}, on {waiver.until}."
