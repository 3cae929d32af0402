"""What an audit adds: checks of the data itself, and the windows before the judged ones."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, timedelta
from math import inf
from typing import Any

from quality_gate.config.gate import Gate
from quality_gate.plan import checks_per_group
from quality_gate.plan.windows import Windows
from quality_gate.report import Check, Status
from quality_gate.report.check import AGE, ROW_COUNT
from quality_gate.report.ids import id_suffix, rule_id
from quality_gate.roles import IN_REFERENCE
from quality_gate.tally.queries import ROWS
from quality_gate.validation import ValidCounts

MAX_EARLIER_CHECKS = 50_000


def earlier_windows(counts: ValidCounts) -> range:
    """Those that are shown: from the first with rows, as far as the limit on checks allows."""
    end = counts.plan.judged.start
    start = next((window for window in range(end) if counts.rows_in(window).scored), end)
    checks = checks_per_group(counts.gate.scopes[0], counts.labels.classes)
    return range(max(start, end - MAX_EARLIER_CHECKS // max(checks, 1)), end)


def window_entries(windows: Windows, counts: ValidCounts, first: int) -> list[dict[str, Any]]:
    return [
        {
            "window": windows.name(window),
            "start": windows.edges[window].isoformat(),
            "end": windows.edges[window + 1].isoformat(),
            "judged": window >= windows.judged.start,
            "rows": counts.rows_in(window).scored,
            "rows_unlabelled": counts.rows_in(window).unlabelled,
        }
        for window in range(first, len(windows))
    ]


def reference_entry(counts: ValidCounts) -> dict[str, Any] | None:
    if len(counts.tables) > 1:
        return {"name": counts.tables[1].name, "rows": counts.partner_ledgers["reference"]["rows"]}
    windows = counts.plan.windows
    if not (windows and windows.reference):
        return None
    start, end = windows.reference
    cells = counts.tables[0].cells
    name = f"{start.date()} to {end.date() - timedelta(days=1)}"
    return {"name": name, "rows": int(cells.filter(**{IN_REFERENCE: 1})[ROWS].sum())}


def data_checks(windows: Windows, counts: ValidCounts) -> Iterator[Check]:
    """Missing data says nothing of the model, so these are inconclusive where they do not hold."""
    if span := windows.audit.expect_rows:
        for window in range(windows.judged.start, len(windows)):
            rows, name = counts.rows_in(window).total, windows.name(window)
            is_over = rows > (inf if span.max is None else span.max)
            yield _data_check(
                counts.gate,
                "expect_rows",
                metric=ROW_COUNT,
                window=name,
                value=rows,
                limit=span.max if is_over else span.min,
                higher_is_better=not is_over,
                rows=rows,
                advice="has the feed lost or repeated rows?",
            )
    if windows.audit.max_age is not None:
        day, newest = timedelta(days=1), counts.newest
        detail = "no row that was read is as early as the audit"
        if newest:
            local = newest.astimezone(windows.as_of.tzinfo)
            detail = f"it is from {local.isoformat(' ', 'seconds')}"
        yield _data_check(
            counts.gate,
            "max_age",
            metric=AGE,
            value=newest and (windows.as_of.astimezone(UTC) - newest.astimezone(UTC)) / day,
            limit=windows.audit.max_age / day,
            higher_is_better=False,
            rows=sum(each.total for each in counts.windows.values()),
            detail=detail,
            advice="has the feed stopped?",
        )


def _data_check(gate: Gate, key: str, *, advice: str, **fields: Any) -> Check:
    place = gate.tree.place(("audit", key))
    check = Check(
        id=rule_id("threshold", fields["metric"], None) + id_suffix({}, fields.get("window")),
        kind="threshold",
        slice={},
        status=Status.PASS,
        line=place.line,
        file=place.file,
        **fields,
    )
    if check.value is not None and check.margin >= 0:
        return check
    detail = ", ".join(filter(None, [check.detail, f"past `{key}`: {advice}"]))
    return replace(check, status=Status.INCONCLUSIVE, detail=detail)
