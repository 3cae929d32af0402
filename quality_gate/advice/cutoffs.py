"""Which cutoffs would have met the floors that a failed gate sets on predicted classes."""

from collections import defaultdict
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from math import inf

import numpy as np

from quality_gate import roles
from quality_gate.advice import noted
from quality_gate.advice.sweep import Floor, Sweep, scores_by_place
from quality_gate.config.gate import Gate
from quality_gate.errors import GateError
from quality_gate.kinds import KINDS
from quality_gate.metrics import METRICS, Input
from quality_gate.report import Check, Report, Status
from quality_gate.rows.shape import scores_field
from quality_gate.validation import ValidCounts

MAX_ROWS = 20_000_000
MAX_SLICE_CHECKS = 500  # in one window
MAX_WINDOWS = 5
MAX_RANGES = 20

Range = tuple[float, float]  # any cutoff above the first and up to the second


def with_cutoffs(counts: ValidCounts, report: Report) -> Report:
    """For the latest windows in which a check failed that another cutoff might mend."""
    gate = counts.gate
    output = gate.outputs[roles.CANDIDATE]
    if output.prediction or output.ranking or output.cutoff is None or not gate.has_lone_score:
        return report
    by_window = defaultdict(list)
    for check in report.checks:
        if KINDS[check.kind].blocks and not (check.is_change and gate.no_baseline):
            by_window[check.window].append(check)
    floors = {window: _floors(gate, report, checks) for window, checks in by_window.items()}
    failed = [w for w in floors if any(each.check.status is Status.FAIL for each in floors[w])]
    failed = failed[-MAX_WINDOWS:]
    if not failed:
        return report
    if report.rows > MAX_ROWS:
        raise GateError(f"the table has more than {MAX_ROWS:,} rows")
    scores = scores_by_place(counts, {each.place for w in failed for each in floors[w]}, failed)
    for window in failed:
        sweep = Sweep(counts=counts, floors=floors[window], scores=scores[window])
        ranges = _settable(counts, sweep.ranges())
        entries = [
            {"window": window, "above": _finite(low), "up_to": _finite(high)}
            for low, high in ranges
        ]
        report = replace(report, cutoffs=[*report.cutoffs, *entries])
        report = noted(report, _say(sweep, ranges, by_window[window]))
    return report


def _moves(check: Check) -> bool:
    """Does it depend on the cutoff?"""
    return check.metric in METRICS and METRICS[check.metric].reads is Input.LABELS


def _floors(gate: Gate, report: Report, checks: list[Check]) -> list[Floor]:
    """Of the checks whose outcome at any cutoff follows from the candidate's four counts."""
    settings, baseline = gate.settings, gate.outputs.get(roles.BASELINE)
    is_baseline_fixed = bool(baseline and baseline.prediction and not settings.abstain)
    is_baseline_fixed |= settings.baseline_cutoff is not None
    waivers = {w["check"]: w["limit"] for w in report.waivers if w["state"] != "expired"}
    floors = []
    for check in filter(_moves, checks):
        is_strict = check.judge == "strict" and check.rule_id not in waivers
        if check.judge == "lenient" or (is_strict and settings.columns.cluster):
            continue
        if not METRICS[check.metric].needs_truth or "*" in check.slice.values():
            continue
        limit = waivers.get(check.rule_id, check.limit)
        if not check.is_change:
            floors.append(Floor(check=check, limit=limit, is_strict=is_strict))
        elif KINDS[check.kind].against == roles.BASELINE and is_baseline_fixed and not is_strict:
            floors.append(Floor(check=check, limit=(check.baseline or 0) - limit))
    overall = [each for each in floors if not each.place]
    return floors if len(floors) - len(overall) <= MAX_SLICE_CHECKS else overall


def _settable(counts: ValidCounts, ranges: list[Range]) -> list[Range]:
    """As a config may have them, the widest first. A cutoff is rounded as the scores were."""
    rows, meaning = counts.rows, counts.gate.settings.scores
    schema = rows.frame.collect_schema()
    types = str([schema[alias] for alias in rows.fields[scores_field(roles.CANDIDATE)].aliases])
    narrow = np.float16 if "Float16" in types else np.float32 if "Float32" in types else None
    found = []
    for low, high in ranges:
        if narrow and meaning != "logit" and low > -inf:
            low = float(np.nextafter(float(np.nextafter(narrow(low), narrow(inf))), -inf))
        if meaning not in (None, "raw"):
            low, high = max(low, 0.0), min(high, 1.0)
        if low < high:
            found.append((low, high))
    return sorted(found, key=lambda ends: ends[0] - ends[1])[:MAX_RANGES]


def _say(sweep: Sweep, ranges: list[Range], checks: list[Check]) -> str:
    tried = {each.check.id for each in sweep.floors}
    rules = f"the floors on {_names([each.check for each in sweep.floors])}"
    where = f"in the window {checks[0].window}" if checks[0].window else "on this table"
    if not ranges:
        return f"No cutoff would meet {rules} {where}."
    span = _rounded_inwards(*ranges[0])
    if sweep.counts.gate.settings.scores is None and not sweep.are_probabilities:
        span += ", with `scores: raw`,"
    others = ", as would narrower ranges in the JSON report" if len(ranges) > 1 else ""
    text = f"A cutoff {span} would meet {rules} {where}{others}."
    if rest := [c for c in checks if c.id not in tried and (_moves(c) or c.status.blocks)]:
        text += f" The gate may still not pass on {_names(rest)}."
    return f"{text} It was chosen on these rows, so confirm it on fresh data."


def _names(checks: list[Check]) -> str:
    return ", ".join(
        dict.fromkeys(
            KINDS[check.kind].title(check.metric)
            + (f" by {' and '.join(check.slice)}" if check.slice else "")
            for check in checks
        )
    )


def _rounded_inwards(low: float, high: float) -> str:
    """To as few digits as keep nearly all of the range."""
    for digits in range(4, 18):
        above = float(Context(digits, ROUND_CEILING).create_decimal(repr(low)))
        up_to = float(Context(digits, ROUND_FLOOR).create_decimal(repr(high)))
        if up_to - above >= 0.9 * (high - low):
            break
    ends = {"above": _finite(above), "up to": _finite(up_to)}
    words = [f"{word} {end}" for word, end in ends.items() if end is not None]
    return " and ".join(words) or "of any value"


def _finite(end: float) -> float | None:
    return None if abs(end) == inf else end
