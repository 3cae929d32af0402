"""The list of classes, and what the config must then agree with."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from quality_gate import roles
from quality_gate.config.conflicts import covers_every_class, merged_classes
from quality_gate.config.gate import OUTPUT_KEYS, Gate
from quality_gate.config.source import KeyFault
from quality_gate.config.values import EVERY_CLASS, TWINS
from quality_gate.metrics import Input
from quality_gate.metrics.arrays import Flags
from quality_gate.rows.labels import MISSING, LabelReader, natural_order
from quality_gate.rows.questions import YES
from quality_gate.rows.scores import THE_OTHER_CLASS
from quality_gate.text import as_label, listed, nearest, quoted
from quality_gate.validation.spelling import Counted, deciding_columns


@dataclass(frozen=True, kw_only=True)
class Labels:
    names: list[str]  # the classes, then predictions that are no class, then MISSING
    classes: int
    code: dict[str, int]  # by every spelling that a config may use
    named: frozenset[str]  # the classes that the config names
    present: frozenset[str]  # those that have rows somewhere

    @property
    def presence(self) -> Flags:
        return np.array([name in self.present for name in self.names[: self.classes]], bool)


def find_twins(tables: list[Counted]) -> dict[str, str]:
    """Where all labels are booleans, 0 or 1: the spelling to drop, and the one to keep."""
    main, observed, truths = tables[0], set(), set()
    settings = main.plan.gate.settings
    for table in tables:
        portion = table.binding if len(table.binding.cells) else table.whole
        observed |= portion.labels(*deciding_columns(main.plan)) - set(settings.abstain)
        truths |= portion.labels(roles.TRUTH)
    classes = settings.classes or []
    if not observed.union(classes) <= TWINS.keys() or any(TWINS[n] in classes for n in classes):
        return {}
    preferred = [*LabelReader.of(main.plan.gate).named, *sorted(truths), *sorted(observed)]
    twins: dict[str, str] = {}
    for name in [*preferred, *main.reader.named]:
        if name in TWINS and name not in twins:
            twins[TWINS[name]] = name
    spelt = {label for t in tables for each in t.meanings.values() for label in each.values()}
    return twins if twins.keys() & {*spelt, *main.reader.named} else {}


def read_classes(tables: list[Counted], faulty_windows: frozenset[int]) -> Labels:
    """A truth that only earlier windows have is a class; a stray prediction there is not."""
    main, gate = tables[0], tables[0].plan.gate
    if gate.is_multilabel:
        return _multilabel_classes(main)
    renamed = main.twins | {a: main.twins.get(n, n) for a, n in gate.settings.aliases.items()}
    named = [renamed.get(name, name) for name in main.reader.named]
    sound = [table.judged for table in tables]
    if main.plan.windows:
        is_sound = ~pl.col(roles.WINDOW).is_in(list(faulty_windows))
        sound.append(replace(main.others, cells=main.others.cells.filter(is_sound)))
    shown_by = [roles.TRUTH] if gate.needs_truth else list(gate.outputs)
    present = {label for portion in sound for label in portion.labels(*shown_by)}
    observed = present.union(*(each.judged.labels(*deciding_columns(main.plan)) for each in tables))
    classes = gate.settings.classes or sorted(
        {*observed, *named} - set(gate.settings.abstain), key=natural_order
    )
    if len(classes) == 1 and gate.has_lone_score:
        classes = [*classes, f"not {classes[0]}"]
    spelt = {label for t in tables for each in t.meanings.values() for label in each.values()}
    others = sorted({*spelt, *gate.settings.abstain} - {*classes, MISSING, THE_OTHER_CLASS})
    names = [*classes, *others, MISSING]
    code = {name: number for number, name in enumerate(names)}
    code |= {old: code[new] for old, new in renamed.items() if new in code}
    if gate.has_lone_score:
        positive = code[gate.settings.positive or ""]
        rest = [name for name in classes if code[name] != positive]
        code[THE_OTHER_CLASS] = code[max(rest, key=present.__contains__)]
        if not gate.needs_truth:
            present |= set(classes)
    labels = Labels(
        names=names,
        classes=len(classes),
        code=code,
        named=frozenset(named),
        present=frozenset(present),
    )
    if faults := [
        *_named_twice(gate, labels),
        *_unscored(main, labels),
        *_rules(main, labels),
        *_merged(tables),
        *_adopted(tables, labels),
    ]:
        raise gate.tree.error(faults)
    return labels


def _multilabel_classes(main: Counted) -> Labels:
    classes, gate, questions = main.rows.classes, main.plan.gate, main.tallies[0].questions
    assert questions is not None
    is_true = pl.col(roles.TRUTH) == YES if gate.needs_truth else pl.lit(True)
    present = questions.filter(is_true)[roles.CLASS].unique()
    code = main.reader.positions(classes)
    code |= {alias: code[name] for alias, name in gate.settings.aliases.items() if name in code}
    labels = Labels(
        names=[*classes, MISSING],
        classes=len(classes),
        code=code,
        named=frozenset(classes),
        present=frozenset(classes[number] for number in present),
    )
    if faults := [*_named_twice(gate, labels), *_merged([main])]:
        raise gate.tree.error(faults)
    return labels


def _named_twice(gate: Gate, labels: Labels) -> Iterator[KeyFault]:
    """Aliases, and true beside 1, can make two keys of one mapping the same class."""
    mappings = {rule.key: list(rule.limits) for rule in gate.rules}
    mappings |= {("columns", k): list(v) for k, v in gate.settings.columns if isinstance(v, dict)}
    for key, names in mappings.items():
        first: dict[int, str] = {}
        for name in (name for name in names if name != EVERY_CLASS):
            other = first.setdefault(labels.code[name], name)
            if other != name:
                yield key, f"{quoted(other)} and {quoted(name)} are one class; keep one."


def _merged(tables: list[Counted]) -> Iterator[KeyFault]:
    """Under a policy, a model's own `aliases` may not make one class of two."""
    gate = tables[0].plan.gate
    if gate.unvouched_aliases:
        raw = (t.rows.written_truths or t.meanings.get(roles.TRUTH, ()) for t in tables)
        yield from merged_classes(gate, {as_label(text) for texts in raw for text in texts})


def _adopted(tables: list[Counted], labels: Labels) -> Iterator[KeyFault]:
    """Nor may it make a class of a stray prediction, which is a false alarm of every class."""
    gate = tables[0].plan.gate
    scored = [name for names in tables[0].rows.scored_classes.values() for name in names]
    for policy, named in gate.policy_classes.items():
        known = {labels.code.get(name) for name in (*named, *labels.present, *scored)}
        said = {label for table in tables for label in table.binding.labels(*gate.outputs)}
        unknown = (name for n, name in enumerate(labels.names[: labels.classes]) if n not in known)
        if strays := [name for name in unknown if name in said]:
            key = ("classes",) if gate.settings.classes else gate.named_classes.get(strays[0], ())
            problem = (
                f"would loosen {policy}, which counts {listed(strays)} as wrong, not as a class."
            )
            yield key, f"{problem} List `classes` there. For a known failure, add a waiver."


def _unscored(main: Counted, labels: Labels) -> Iterator[KeyFault]:
    """A class without a score could never be predicted."""
    gate = main.plan.gate
    known = gate.settings.classes or sorted(labels.present, key=natural_order)
    for model, names in main.rows.scored_classes.items():
        scored = {labels.names[labels.code[name]] for name in names}
        others = [name for name in known if name not in scored]
        if len(others) <= (1 if gate.has_lone_score else 0):
            continue
        what = (
            f"only {quoted(names[0])}, which suits two classes"
            if gate.has_lone_score
            else listed(names)
        )
        hints = "".join(nearest(name, others) for name in sorted(scored - labels.present)[:3])
        advice = (
            "Give each class a score; for a matrix, list `classes` in the order of its columns."
        )
        problem = f"scores {what}, but the truth also has {listed(others)}.{hints} {advice}"
        yield ("columns", OUTPUT_KEYS[model][1]), problem


def _rules(main: Counted, labels: Labels) -> Iterator[KeyFault]:
    gate, classes = main.plan.gate, labels.names[: labels.classes]
    for rule in gate.rules:
        if rule.metric.reads is Input.RANKING and rule.metric.depth >= labels.classes > 0:
            yield (
                rule.key,
                f"needs more than {rule.metric.depth} classes, and there are {labels.classes}.",
            )
    if gate.settings.abstain and not covers_every_class(gate, classes):
        yield ("abstain",), f"needs a floor on `coverage` for each of {listed(classes, 20)}."
