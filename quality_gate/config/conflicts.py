"""Keys that are valid alone, but contradict each other or do nothing."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from quality_gate.config.gate import Gate, Rule
from quality_gate.config.models import ReferencePeriod
from quality_gate.config.source import Key, KeyFault
from quality_gate.config.values import EVERY_CLASS, TWINS
from quality_gate.metrics import METRICS
from quality_gate.roles import BASELINE
from quality_gate.text import listed, nearest, quoted

MAX_CLASSES = 50_000


def conflicts(gate: Gate) -> Iterator[KeyFault]:
    """All but those of the models' outputs, which outputs.py finds."""
    for find in (_rules, _slices, _classes, _abstention, _idle, _tables, _ranges, _comparisons):
        yield from find(gate)
    if gate.settings.waivers:
        from quality_gate.config.waivers import waiver_conflicts

        yield from waiver_conflicts(gate)


def _rules(gate: Gate) -> Iterator[KeyFault]:
    if not any(_can_block(gate, rule) for rule in gate.rules):
        advice = "Add `thresholds` or `max_regression` that are not lenient."
        if gate.no_baseline:
            advice = "--no-baseline skips `max_regression`, so add `thresholds`."
        yield (), f"no rule can block a model. {advice}"
    for rule in gate.rules:
        if gate.is_multilabel and not rule.metric.multilabel:
            known = ", ".join(name for name, metric in METRICS.items() if metric.multilabel)
            yield rule.key, f"is not defined for `task: multilabel`, which has {known}."
        elif rule.per_class and not (rule.metric.per_class or gate.is_multilabel):
            yield rule.key, "must be one number; only `task: multilabel` has it for each class."
        elif rule.kind.key == "min_ratio" and rule.metric.low < 0:
            yield rule.key, "may be negative, so its ratio means nothing. Use `max_gap`."
        elif rule.judge != "estimate" and (cause := _why_unbounded(gate, rule)):
            yield rule.key, f"has no confidence bound, which `judge: {rule.judge}` needs. {cause}"


def _can_block(gate: Gate, rule: Rule) -> bool:
    return rule.kind.blocks and rule.judge != "lenient" and not gate.is_skipped(rule)


def _why_unbounded(gate: Gate, rule: Rule) -> str:
    if gate.settings.weights == "sampling" and gate.settings.max_weight is None:
        return "With sampling weights, set `max_weight`: the largest that any row could have had."
    over_classes = gate.is_multilabel and not rule.per_class
    has_clusters = gate.settings.columns.cluster is not None
    if rule.metric.has_bounds(
        is_change=rule.compares_models, over_classes=over_classes, has_clusters=has_clusters
    ):
        return ""
    if rule.metric.has_bounds(is_change=rule.compares_models, over_classes=True, has_clusters=True):
        return "Set `columns.cluster` to the rows' id, or judge this kind of rule by `estimate`."
    return "Judge this kind of rule by `estimate`, or gate another metric."


def _slices(gate: Gate) -> Iterator[KeyFault]:
    for scope in gate.scopes[1:]:
        if not scope.rules:
            yield scope.key, "has no rules, and the top level has none to lend it."
        for number, values in enumerate(scope.require):
            if len(values) != len(scope.by):
                example = f"[[{', '.join('VALUE' for _ in scope.by)}]]"
                problem = f"needs one value for each column of `by`: {example}."
                yield (*scope.key, "require", number), problem
        for column, edges in scope.bins.items():
            if column not in scope.by:
                yield (*scope.key, "bins", column), f"is not in `by`.{nearest(column, scope.by)}"
            if len(edges) > 100 or any(low >= high for low, high in pairwise(edges)):
                yield (*scope.key, "bins", column), "must be up to 100 numbers that rise."


def _classes(gate: Gate) -> Iterator[KeyFault]:
    classes, aliases = set(gate.settings.classes or ()), gate.settings.aliases
    if len(classes) > MAX_CLASSES:
        yield ("classes",), f"is past the limit of {MAX_CLASSES:,} classes."
    unknown = [name for name in gate.named_classes if aliases.get(name, name) not in classes]
    for name in unknown[:20] if classes else ():
        problem = f"{quoted(name)} is not in `classes`.{nearest(name, classes)}"
        yield gate.named_classes[name], problem
    for alias, name in aliases.items():
        if aliases.get(name, name) != name:
            yield ("aliases", alias), f"leads to {quoted(name)}, an alias too; name the class."
        elif alias in classes and alias != name:
            yield ("aliases", alias), "is in `classes` too; a label is a class or an alias."


def merged_classes(gate: Gate, truths: Collection[str]) -> Iterator[KeyFault]:
    """`truths` are the truth's labels before `aliases`. Making two one would hide their misses."""
    aliases = gate.settings.aliases
    for alias, policy in sorted(gate.unvouched_aliases.items()):
        names = {aliases[alias], TWINS.get(aliases[alias])}
        others = [n for n in sorted(truths) if n != alias and aliases.get(n, n) in names]
        if alias in truths and others:
            problem = f"would loosen {policy}, since it makes one class of {quoted(alias)} and"
            advice = "List `classes` or the alias there. For a known failure, add a waiver."
            yield ("aliases", alias), f"{problem} {quoted(others[0])}. {advice}"


def _abstention(gate: Gate) -> Iterator[KeyFault]:
    """A model that declines the hard rows would meet any floor on the rest."""
    settings = gate.settings
    if not settings.abstain:
        return
    if gate.is_multilabel:
        yield ("abstain",), "cannot be used with `task: multilabel`."
    ruled = {label for rule in gate.rules for label in rule.limits}
    if both := sorted({*(settings.classes or ()), *ruled} & set(settings.abstain)):
        yield ("abstain",), f"has {listed(both)}, which the config also treats as a class."
    if not covers_every_class(gate, settings.classes):
        problem = "needs a floor on `coverage` for every class, such as"
        yield ("abstain",), f"{problem} `thresholds: {{coverage: 0.8}}`."


def covers_every_class(gate: Gate, classes: list[str] | None) -> bool:
    """Has each class a blocking rule on its coverage? Without `classes`, has any?"""
    covered = {
        gate.settings.aliases.get(label, label)
        for rule in gate.rules
        if rule.metric.name == "coverage" and _can_block(gate, rule) and not rule.kind.spans_slices
        for label in rule.limits
    }
    return bool(covered) and (EVERY_CLASS in covered or covered.issuperset(classes or ()))


def _idle(gate: Gate) -> Iterator[KeyFault]:
    for key, other in _lacking(gate):
        yield key, f"does nothing without {other}."


def _lacking(gate: Gate) -> Iterator[tuple[Key, str]]:
    """Each key that is set in vain, and what it lacks."""
    settings, columns = gate.settings, gate.settings.columns
    if columns.weight and not settings.weights:
        yield ("columns", "weight"), "`weights: frequency` or `sampling`"
    if settings.weights and not columns.weight:
        yield ("weights",), "`columns.weight`"
    if settings.max_weight and settings.weights != "sampling":
        yield ("max_weight",), "`weights: sampling`"
    if settings.audit and not columns.time:
        yield ("audit",), "`columns.time`"
    if columns.time and not settings.audit:
        yield ("columns", "time"), "an `audit` section"
    if settings.read.time_format and not columns.time:
        yield ("read", "time_format"), "`columns.time`"
    has_lists = gate.is_multilabel or columns.ranking or columns.baseline_ranking
    if settings.read.label_separator and not has_lists:
        yield ("read", "label_separator"), "`task: multilabel` or `columns.ranking`"
    if settings.duplicates != "error" and not gate.id_column("predictions"):
        yield ("duplicates",), "`columns.id`"
    if settings.pair == "position" and not (gate.tables or gate.no_baseline):
        yield ("pair",), "a `truth` or `baseline` table"


def _tables(gate: Gate) -> Iterator[KeyFault]:
    for role in ("predictions", *sorted(gate.tables)):
        if gate.location(role).duplicates and not gate.id_column(role):
            yield (role, "duplicates"), "does nothing without `columns.id`."
        repeats = gate.location(role).duplicates or gate.settings.duplicates
        if gate.settings.pair == "position" and repeats != "error":
            yield ("pair",), "cannot be used with `duplicates`, which would shift the rows."
    for role in sorted(gate.tables) if gate.settings.pair == "id" else ():
        if not (gate.id_column(role) and gate.id_column("predictions")):
            advice = "set `columns.id`, or `pair: position` if row n belongs with row n."
            yield (role,), f"is joined on an id: {advice}"


def _ranges(gate: Gate) -> Iterator[KeyFault]:
    settings, audit = gate.settings, gate.settings.audit
    spans: dict[Key, object] = {("where", name): span for name, span in settings.where.items()}
    spans[("expect_rows",)] = settings.expect_rows
    spans["audit", "expect_rows"] = audit and audit.expect_rows
    for key, span in spans.items():
        low, high = getattr(span, "min", None), getattr(span, "max", None)
        if low is None or high is None:
            continue
        if type(low) is not type(high):
            yield key, "has a date at one end and a number at the other."
        elif low > high:
            yield key, "has a min above its max."
    if audit and audit.lookback is not None and settings.expect_rows:
        problem = "counts the whole table, which `audit.lookback` does not read."
        yield ("expect_rows",), f"{problem} Use `audit.expect_rows`."
    period = audit and audit.reference
    if isinstance(period, ReferencePeriod) and period.first > period.last:
        yield ("audit", "reference"), "ends before it begins."


def _comparisons(gate: Gate) -> Iterator[KeyFault]:
    compared = [rule for rule in gate.rules if rule.compares_models]
    has_baseline = BASELINE in gate.outputs or BASELINE in gate.tables
    if compared and not (has_baseline or gate.no_baseline):
        advice = "set `columns.baseline` or `baseline`, or pass --baseline or --no-baseline."
        yield compared[0].key[:-1], f"needs a baseline: {advice}"
    if has_baseline and not compared:
        key = (BASELINE,) if BASELINE in gate.tables else ("columns", BASELINE)
        yield key, "does nothing without a `max_regression` rule."
    drifts = [rule for rule in gate.rules if rule.kind.against == "reference"]
    reference = gate.settings.audit and gate.settings.audit.reference
    if drifts and not reference:
        yield drifts[0].key[:-1], "needs `audit.reference`: a period or a table."
    if reference and not drifts:
        yield ("audit", "reference"), "does nothing without a `max_drift` rule."
