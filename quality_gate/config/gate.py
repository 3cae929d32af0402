"""What a valid config asks for, in the terms that the stages work with."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from quality_gate.config.models import Settings, Slicing
from quality_gate.config.source import Key, Tree
from quality_gate.config.tables import Location, Read
from quality_gate.config.values import EVERY_CLASS, Section
from quality_gate.kinds import KINDS, Kind
from quality_gate.metrics import METRICS, Input, Metric, find_metric
from quality_gate.roles import BASELINE, CANDIDATE

# The keys under `columns` that hold each model's labels, scores and ranking.
OUTPUT_KEYS = {
    CANDIDATE: ("prediction", "score", "ranking"),
    BASELINE: ("baseline", "baseline_score", "baseline_ranking"),
}


@dataclass(frozen=True, kw_only=True)
class Rule:
    kind: Kind
    metric: Metric
    limits: dict[str, float]  # by class; one for the whole table is under EVERY_CLASS
    per_class: bool
    judge: str
    key: Key

    @property
    def compares_models(self) -> bool:
        return self.kind.against == BASELINE


@dataclass(frozen=True, kw_only=True)
class Scope:
    """The whole table (`by` is empty) or one entry of `slices`, with the rules that apply there."""

    rules: list[Rule]
    by: tuple[str, ...] = ()
    bins: dict[str, list[float]] = field(default_factory=dict)
    require: tuple[tuple[str, ...], ...] = ()
    skip_below: int = 0
    key: Key = ()
    family: str = ""  # the file that has the entry; each file's lenient checks are judged together


@dataclass(frozen=True, kw_only=True)
class Output:
    """The columns that hold one model's answers: a name, a pattern or a map of class: name."""

    prediction: str | dict[str, str] | None = None
    scores: str | dict[str, str] | None = None
    ranking: list[str] | None = None
    cutoff: float | dict[str, float] | None = None

    def __bool__(self) -> bool:
        return bool(self.prediction or self.scores or self.ranking)


@dataclass(frozen=True, kw_only=True)
class Gate:
    settings: Settings
    tree: Tree
    tables: frozenset[str]  # which of truth and baseline come as tables of their own
    no_baseline: bool = False
    provenance: dict[str, Any] = field(default_factory=dict)  # the report's `config`
    # Aliases that a policy without `classes` knows nothing of, each with that policy.
    unvouched_aliases: dict[str, str] = field(default_factory=dict)
    # By policy: the classes that it names, if it holds any other outside the truth to be wrong.
    policy_classes: dict[str, set[str]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.settings.name or Path(self.tree.file or "gate").stem

    @property
    def is_multilabel(self) -> bool:
        return self.settings.task == "multilabel"

    @property
    def unit(self) -> str:
        """What the `rows` of a check count."""
        return "cluster" if self.settings.columns.cluster else "row"

    @property
    def has_lone_score(self) -> bool:
        """Is a model's score that of `positive` alone, and not one for each class?"""
        return self.settings.positive is not None and not self.is_multilabel

    @cached_property
    def scopes(self) -> list[Scope]:
        scopes = [Scope(rules=self._rules(self.settings, (), None))]
        for number, entry in enumerate(self.settings.slices):
            key = ("slices", number)
            scope = Scope(
                rules=self._rules(entry, key, entry) or self._rules(self.settings, (), entry),
                by=tuple(entry.by),
                bins=entry.bins,
                require=tuple(map(tuple, entry.require)),
                skip_below=entry.skip_below,
                key=key,
                family=self.tree.place(key).source if self.provenance.get("extends") else "",
            )
            scopes.append(scope)
        return scopes

    @cached_property
    def rules(self) -> list[Rule]:
        return [rule for scope in self.scopes for rule in scope.rules]

    def is_skipped(self, rule: Rule) -> bool:
        return self.no_baseline and rule.compares_models

    def metrics(self, model: str = CANDIDATE, scope: Scope | None = None) -> list[Metric]:
        """The metrics that some rule needs of the candidate or the baseline."""
        rules = [rule for rule in (scope or self).rules if not self.is_skipped(rule)]
        used = (rule.metric for rule in rules if model == CANDIDATE or rule.compares_models)
        return list({metric.name: metric for metric in used}.values())

    def inputs(self, model: str) -> set[Input]:
        return {metric.reads for metric in self.metrics(model)}

    @property
    def needs_truth(self) -> bool:
        return "truth" in self.tables or any(rule.metric.needs_truth for rule in self.rules)

    @cached_property
    def outputs(self) -> dict[str, Output]:
        """The candidate's columns and, if there is one, the baseline's."""
        settings, columns = self.settings, self.settings.columns
        usual = None if columns.score or columns.ranking else "y_pred"
        candidate = Output(
            prediction=columns.prediction or usual,
            scores=columns.score,
            ranking=columns.ranking,
            cutoff=settings.cutoff,
        )
        own_cutoff = settings.baseline_cutoff
        baseline = Output(
            prediction=columns.baseline,
            scores=columns.baseline_score,
            ranking=columns.baseline_ranking,
            cutoff=settings.cutoff if own_cutoff is None else own_cutoff,
        )
        if BASELINE in self.tables:
            baseline = self._laid_out_like(candidate, baseline)
        if self.no_baseline or not baseline:
            return {CANDIDATE: candidate}
        return {CANDIDATE: candidate, BASELINE: baseline}

    def predicts(self, model: str) -> bool:
        """Has this model labels, and not just scores?"""
        output = self.outputs[model]
        takes_the_highest = not (self.has_lone_score or self.is_multilabel)
        is_cut = output.cutoff is not None
        return bool(output.prediction or output.ranking or takes_the_highest or is_cut)

    def location(self, role: str) -> Location:
        """The section of the predictions, the truth, the baseline or the reference."""
        section = self.settings.audit if role == "reference" else self.settings
        found = getattr(section, role, None)
        return found if isinstance(found, Location) else Location.model_construct()

    def read(self, role: str) -> Read:
        return self.settings.read.overridden_by(self.location(role).read)

    def id_column(self, role: str) -> str | None:
        return self.location(role).id or self.settings.columns.id

    @cached_property
    def named_classes(self) -> dict[str, Key]:
        """Every class that a setting other than `classes` names, and where."""
        settings = self.settings
        maps: dict[Key, Any] = {rule.key: rule.limits for rule in self.rules}
        maps |= {("columns", key): value for key, value in settings.columns}
        maps |= {("cutoff",): settings.cutoff, ("baseline_cutoff",): settings.baseline_cutoff}
        named = {
            label: (*key, label)
            for key, value in maps.items()
            if isinstance(value, dict)
            for label in value
        }
        named |= {label: ("aliases", alias) for alias, label in settings.aliases.items()}
        if settings.positive:
            named[settings.positive] = ("positive",)
        no_classes = {EVERY_CLASS, *settings.abstain}
        return {label: key for label, key in named.items() if label not in no_classes}

    def _rules(self, section: Section, key: Key, entry: Slicing | None) -> list[Rule]:
        rules = []
        for kind in KINDS.values():
            limits = getattr(section, kind.key, None) or {}
            judge = judge_of(entry and entry.judge, kind) or judge_of(self.settings.judge, kind)
            for name in [*filter(limits.__contains__, METRICS), *sorted(limits.keys() - METRICS)]:
                metric, limit = find_metric(name), limits[name]
                assert metric
                rule = Rule(
                    kind=kind,
                    metric=metric,
                    limits=limit if isinstance(limit, dict) else {EVERY_CLASS: limit},
                    per_class=metric.per_class or isinstance(limit, dict),
                    judge=judge or "estimate",
                    key=(*key, kind.key, name),
                )
                rules.append(rule)
        return rules

    def _laid_out_like(self, candidate: Output, own: Output) -> Output:
        """A baseline table has the candidate's columns, but is asked only for what is compared."""
        inputs = self.inputs(BASELINE)
        prediction, ranking = own.prediction, own.ranking
        if not own.scores or own.cutoff is None:
            if Input.LABELS in inputs or self.settings.scores == "confidence":
                prediction = prediction or candidate.prediction
            if inputs & {Input.LABELS, Input.RANKING}:
                ranking = ranking or candidate.ranking
        needs_scores = inputs & {Input.SCORES, Input.PROBABILITIES} or not (prediction or ranking)
        needs_scores = needs_scores or (Input.RANKING in inputs and not ranking)
        scores = own.scores or (candidate.scores if needs_scores else None)
        return Output(prediction=prediction, scores=scores, ranking=ranking, cutoff=own.cutoff)


def judge_of(setting: Any, kind: Kind) -> str | None:
    """One word for all kinds, or a map in which `warn` follows `thresholds`."""
    if not isinstance(setting, dict):
        return str(setting) if setting else None
    return setting.get(kind.key) or (None if kind.blocks else setting.get(Kind.key))
