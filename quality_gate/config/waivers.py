"""Waivers that match no rule, or that could never apply."""

from collections.abc import Iterator

from quality_gate.config.gate import Gate, Rule
from quality_gate.config.source import KeyFault
from quality_gate.config.values import EVERY_CLASS, TWINS
from quality_gate.report.ids import id_suffix, parse_id, rule_id
from quality_gate.text import nearest, quoted


def waiver_conflicts(gate: Gate) -> Iterator[KeyFault]:
    checks = [waiver.check for waiver in gate.settings.waivers]
    for number, waiver in enumerate(gate.settings.waivers):
        key, rule = ("waivers", number), _waived_rule(gate, waiver.check)
        if waiver.check in checks[:number]:
            yield (*key, "check"), "has a waiver already; keep one."
        elif rule is None:
            advice = nearest(waiver.check, _ids(gate)) or " A failed check's message gives its id."
            yield (*key, "check"), f"{quoted(waiver.check)} matches no blocking rule.{advice}"
        else:
            low, high = rule.kind.limit_range(rule.metric.low, rule.metric.high)
            if not low <= waiver.limit <= high:
                yield (*key, "limit"), f"must be from {low:g} to {high:g}, as the rule's is."


def _waived_rule(gate: Gate, check: str) -> Rule | None:
    kind, metric, label, columns = parse_id(check)
    aliases, classes = gate.settings.aliases, gate.settings.classes
    is_a_class = label != EVERY_CLASS and (not classes or label in classes)
    if "@" in check or (label and not is_a_class):
        return None
    for scope in gate.scopes:
        for rule in scope.rules:
            is_same = (rule.kind.name, rule.metric.name, scope.by) == (kind, metric, columns)
            if not (is_same and rule.kind.blocks and rule.per_class == (label is not None)):
                continue
            if rule.kind.spans_slices and check.count("=*") < len(columns):
                continue
            ruled = {aliases.get(name, name) for name in rule.limits}
            if ruled & {EVERY_CLASS, label, TWINS.get(label or "")}:
                return rule
    return None


def _ids(gate: Gate) -> Iterator[str]:
    """What the ids of the blocking checks look like."""
    for scope in gate.scopes:
        for rule in (rule for rule in scope.rules if rule.kind.blocks):
            place = dict.fromkeys(scope.by, "*" if rule.kind.spans_slices else "VALUE")
            labels = [*rule.limits]
            if EVERY_CLASS in labels:
                labels.remove(EVERY_CLASS)
                labels += gate.settings.classes or ["CLASS"]
            for label in labels[:1000] if rule.per_class else [""]:
                yield rule_id(rule.kind.name, rule.metric.name, label) + id_suffix(place, None)
