"""Rules over the periods of an audit or a history: which to chart, and when each broke."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from quality_gate.kinds import KINDS
from quality_gate.report import UNMET, Check, Status
from quality_gate.reports import wording

_BROKEN = (Status.FAIL, Status.WAIVED)
MAX_QUIET = 4  # charts of rules that always held

Failure = dict[str, Any]  # docs/history.md describes the keys


@dataclass(frozen=True, kw_only=True, eq=False)
class Trend:
    """One rule's checks, by the number of their period, oldest first."""

    checks: dict[int, Check]

    @property
    def last(self) -> Check:
        return next(reversed(self.checks.values()))

    @property
    def unmet(self) -> list[Check]:
        return [check for check in self.checks.values() if check.status in UNMET]


def trends(periods: Sequence[Sequence[Check]]) -> list[Trend]:
    """What is broken now, then what was, then the rest; in each, the rules take turns."""
    rules: dict[str, dict[int, Check]] = defaultdict(dict)
    for number, checks in enumerate(periods):
        for check in checks:
            rules[check.rule_id][number] = check
    found = {rule: Trend(checks=checks) for rule, checks in rules.items()}
    latest = sorted((trend.last for trend in found.values()), key=_urgency)

    def last_trouble(trend: Trend) -> tuple[int, ...]:
        """The last period in which it was broken; then undecided; then warned of."""
        return tuple(
            max((n for n, check in trend.checks.items() if check.status in statuses), default=-1)
            for statuses in (_BROKEN, [Status.INCONCLUSIVE], [Status.WARN])
        )

    in_turn = [found[check.rule_id] for check in wording.spread(latest, len(latest))]
    return sorted(in_turn, key=last_trouble, reverse=True)


def charted(ranked: list[Trend], most: int) -> list[Trend]:
    """Every rule with something to explain, and a few of the whole table's others."""
    troubled = [trend for trend in ranked if trend.unmet]
    quiet = [trend for trend in ranked if not trend.unmet and not is_of_slice(trend.last)]
    return (troubled + quiet[:MAX_QUIET])[:most]


def is_of_slice(check: Check) -> bool:
    """A gap is of all its slices together."""
    return bool(check.slice) and not KINDS[check.kind].spans_slices


def find_failures(
    periods: Iterable[tuple[list[str], Mapping[str, str]]],
    titles: Mapping[str, str],
    *,
    unlisted: Status,
) -> list[Failure]:
    """The stretches in which the rules of `titles` were broken: the open ones, then the latest.

    `periods` has, oldest first, the names of neighbours that are alike and their status for each
    rule, which is `unlisted` where they have none. Only a pass ends a failure.
    """
    ongoing: dict[str, Failure] = {}
    ended: list[Failure] = []
    for names, statuses in periods:
        for rule in [rule for rule in ongoing if statuses.get(rule, unlisted) == Status.PASS]:
            ended.append(ongoing.pop(rule) | {"state": "ended", "ended": names[0]})
        for rule, status in statuses.items():
            if rule not in titles or status not in _BROKEN:
                continue
            begun = {"id": rule, "rule": titles[rule], "since": names[0], "ended": None}
            failure = ongoing.setdefault(rule, begun | {"periods": 0, "waived_periods": 0})
            is_waived = status == Status.WAIVED
            failure["until"] = names[-1]
            failure["state"] = "waived" if is_waived else "failing"
            failure["waived_periods" if is_waived else "periods"] += len(names)
    return sorted(ongoing.values(), key=lambda failure: -failure["periods"]) + ended[::-1]


def _urgency(check: Check) -> tuple[int, bool, float]:
    return check.status.rank, check.label is not None, check.margin
