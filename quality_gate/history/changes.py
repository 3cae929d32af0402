"""How a gate's rules changed from one run to the next, and whether that loosened it.

Limits are read from the checks, so it does not matter which file or option set them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from quality_gate.history.settings import comparable, differences, loosens, sets_limits
from quality_gate.report import Check, Status
from quality_gate.report.check import AGE, ROW_COUNT
from quality_gate.text import shorten

Rules = dict[str, Any]  # from `rules_of`


@dataclass(frozen=True, kw_only=True)
class Change:
    """One limit, setting or waiver that differs from the gate's run before."""

    run: int
    time: str
    period: str  # the first that the run judged
    kind: str  # "limit", "setting" or "waiver"
    rule: str  # a rule's name, a dotted key, or the id that is waived
    before: Any
    after: Any
    loosened: bool

    def __str__(self) -> str:
        before, after = self._shown(self.before), self._shown(self.after)
        if self.kind == "setting":
            text = f"{self.rule} went from {before} to {after}"
        elif self.before is None or self.after is None:
            noun = "rule" if self.kind == "limit" else "waiver"
            event = "removed" if self.after is None else f"added, at {after}"
            text = f"the {noun} on {self.rule} was {event}"
        else:
            text = f"the {self.kind} on {self.rule} went from {before} to {after}"
        return f"{self.period}: {text} (loosened)" if self.loosened else f"{self.period}: {text}"

    def to_dict(self) -> dict[str, Any]:
        names = {"before": "from", "after": "to"}
        return {names.get(name, name): value for name, value in vars(self).items()}

    def _shown(self, value: Any) -> str:
        if value is None:
            return "unset"
        if self.kind == "waiver":
            return f"{value['limit']} until {value['until']}"
        return shorten(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def rule_name(check: Check) -> str:
    """The rule as the config sets it: slices come and go without any limit changing."""
    name = check.metric if check.label is None else f"{check.metric} of {check.label}"
    if check.slice:
        name += f" by {', '.join(check.slice)}"
    return name if check.kind == "threshold" else f"{name} ({check.kind})"


def rules_of(report: dict[str, Any]) -> Rules:
    """From a JSON report: all that its verdict was judged by, as JSON."""
    # An audit's checks of its data follow from `max_age` and `expect_rows`, which are settings.
    checks = [Check.from_dict(c) for c in report["checks"] if c["metric"] not in (AGE, ROW_COUNT)]
    rules = _one_for_each_limit(checks)
    waivers = {
        waiver["check"]: {"limit": waiver["limit"], "until": waiver["until"]}
        for waiver in report.get("waivers", [])
    }
    floors = {name for name, check in rules.items() if _is_floor(check)}
    floors |= waivers.keys() & {check.rule_id for check in checks if _is_floor(check)}
    comparisons = {check.status for check in checks if check.kind == "max_regression"}
    return {
        "limits": {name: check.limit for name, check in rules.items()},
        "waivers": waivers,
        "floors": sorted(floors),
        "config": comparable(report["config"].get("effective")),
        "no_baseline": comparisons == {Status.SKIPPED},
    }


def changes_between(old: Rules, new: Rules, *, run: int, time: str, period: str) -> list[Change]:
    """What `run`, which was judged by the new rules, did differently."""
    change = partial(Change, run=run, time=time, period=period)
    return [
        change(kind=kind, rule=rule, before=before, after=after, loosened=loosened)
        for kind, rule, before, after, loosened in _compare(old, new)
    ]


def _one_for_each_limit(checks: list[Check]) -> dict[str, Check]:
    """By the rule's name, which is numbered where entries of `slices` give it several limits."""
    by_name: dict[str, dict[float, Check]] = defaultdict(dict)
    for check in checks:
        by_name[rule_name(check)][check.limit] = check
    return {
        name if number == 1 else f"{name} #{number}": check
        for name, by_limit in by_name.items()
        for number, check in enumerate(by_limit.values(), 1)
    }


def _is_floor(check: Check) -> bool:
    return check.higher_is_better and not check.is_change


def _compare(old: Rules, new: Rules) -> Iterator[tuple[str, str, Any, Any, bool]]:
    knows_both = old["config"] and new["config"]
    settings = list(differences(old["config"], new["config"])) if knows_both else []
    # Under the same limits, a rule that comes or goes is only a class that does.
    rules_differ = not knows_both or any(sets_limits(key) for key, _, _ in settings)
    floors = set(new["floors"])

    def eases(rule: str, before: float, after: float) -> bool:
        return after < before if rule in floors else after > before

    for rule, before, after in _changed(old["limits"], new["limits"]):
        if before is not None and after is not None:
            yield "limit", rule, before, after, eases(rule, before, after)
        elif rules_differ:
            yield "limit", rule, before, after, after is None
    for rule, before, after in _changed(old["waivers"], new["waivers"]):
        loosened = before is None
        if before and after:
            is_longer = after["until"] > before["until"]
            loosened = is_longer or eases(rule, before["limit"], after["limit"])
        yield "waiver", rule, before, after, loosened
    for key, before, after in settings:
        if not sets_limits(key):
            yield "setting", ".".join(key), before, after, loosens(key, before, after)
    if old["no_baseline"] != new["no_baseline"]:
        yield "setting", "--no-baseline", old["no_baseline"], new["no_baseline"], new["no_baseline"]


def _changed(old: dict[str, Any], new: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    return [(key, old.get(key), new.get(key)) for key in old | new if old.get(key) != new.get(key)]
