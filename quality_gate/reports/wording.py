"""The sentences, and the choices of what to show first, that the formats share."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from quality_gate.report import UNMET, Check, Report, Verdict
from quality_gate.report.check import slice_name
from quality_gate.report.outcomes import count_statuses
from quality_gate.text import counted, shorten

MAX_LABEL = 200  # characters
# How a message marks a key or an option. Nothing that it takes in is markup in any format.
CODE = re.compile(r"`([a-z_-][A-Za-z0-9_.,:=*{} -]*)`")

_WAIVERS = {
    "used": "{check} is waived to {limit} until {until}: {reason}",
    "exceeded": "{check} is past its waiver, to {limit} until {until}: {reason}",
    "expired": "{check} was waived to {limit} until {until}, and is no longer: {reason}",
    "unused": "{check} does not need its waiver, to {limit} until {until}: {reason}",
}


def message(check: Check) -> str:
    """A check's sentence; if it blocks, with its id, which a waiver would name."""
    return f"{check} [{check.id}]" if check.status.blocks else str(check)


def full_title(check: Check) -> str:
    """`Check.title` with room for long labels, which may differ only at their ends."""
    title = check.title
    for label in (check.label or "", *check.slice.values()):
        title = title.replace(shorten(label), shorten(label, MAX_LABEL), 1)
    return title


def limit(check: Check, signs: Sequence[str] = "≤≥") -> str:
    """Such as "≥ 0.70"."""
    return f"{signs[check.higher_is_better]} {check.shown_limit}"


def waiver(entry: Mapping[str, Any]) -> str:
    return _WAIVERS[entry["state"]].format_map(entry)


def finding(entry: Mapping[str, Any]) -> str:
    misses = f"{counted(entry['misses'], 'miss')} in {counted(entry['rows'])}"
    expected = f"{entry['expected']:,.1f} would be expected"
    chance = "p < 1e-99" if entry["p"] < 1e-99 else f"p = {entry['p']:.2g}"
    return f"{slice_name(entry['slice'])} has {misses}, where {expected} ({chance})"


def failure(entry: Mapping[str, Any], noun: str = "period") -> str:
    """When a rule broke and, if it did, when that ended."""
    rule, since = entry["rule"], entry["since"]
    periods = entry["periods"] + entry["waived_periods"]
    length = counted(periods, noun)
    if entry["state"] == "ended":
        span = f"in {since}" if periods == 1 else f"from {since} to {entry['until']}"
        text = f"{rule} failed {span} ({length}); the failure had ended by {entry['ended']}"
    else:
        text = f"{rule} has been failing since {since} ({length})"
    if entry["state"] == "waived":
        text += ", and is now waived"
    if entry.get("is_from_the_start"):
        text += f"; no earlier {noun} was checked for it"
    return text


def notes(report: Report) -> list[str]:
    """Each once, and without the ledger's line, which has a place of its own."""
    left_out = report.left_out
    return [note for note in dict.fromkeys(report.notes) if note != left_out]


def statuses(checks: Iterable[Check]) -> str:
    """Such as "2 failed, 11 passed"."""
    return count_statuses(check.status for check in checks)


def verdicts(outcomes: Iterable[str]) -> str:
    """Such as "1 failed, 2 passed", of gates."""
    found = Counter(outcomes)
    words = {Verdict.ERROR: "not judged", Verdict.FAIL: "failed", Verdict.PASS: "passed"}
    parts = [f"{found[each]:,} {words.get(each, each)}" for each in Verdict if found[each]]
    return ", ".join(parts)


def worst_gates_first(reports: list[Report]) -> list[Report]:
    """By verdict; then by how many checks block, and how many others did not pass."""

    def urgency(report: Report) -> tuple[int, int, int]:
        unmet = [check for check in report.checks if check.status in UNMET]
        blocking = sum(check.status.blocks for check in unmet)
        return report.verdict.rank, -blocking, -len(unmet)

    return sorted(reports, key=urgency)


def spread(worst_first: list[Check], most: int) -> list[Check]:
    """The checks that deserve scarce room, in that order: the rules take turns with their worst.

    So a thousand failing classes cannot hide the one failing slice.
    """
    by_rule = defaultdict(list)
    for check in worst_first:
        by_rule[check.status, check.kind, check.metric, *check.slice].append(check)
    turns = [
        ((check.status not in UNMET, turn > 0, check.status.rank, turn), check)
        for checks in by_rule.values()
        for turn, check in enumerate(checks[:most])
    ]
    return [check for _, check in sorted(turns, key=itemgetter(0))[:most]]


def pick(worst_first: list[Check], most: int) -> tuple[list[Check], list[Check]]:
    """The checks to show and the rest, both still worst first."""
    chosen = {check.id for check in spread(worst_first, most)}
    shown = [check for check in worst_first if check.id in chosen]
    return shown, [check for check in worst_first if check.id not in chosen]
