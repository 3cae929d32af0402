"""Which columns hold scores, in what form, and what they mean."""

import re
from itertools import groupby

import numpy as np

from quality_gate.errors import refusal
from quality_gate.starter.columns import YES, Column, best_named, joined, of_classes
from quality_gate.starter.draft import Draft
from quality_gate.starter.names import role_of, words
from quality_gate.starter.samples import Sample
from quality_gate.text import listed, quoted

_KEYS = ["columns.score", "scores", "positive"]
_OUTPUTS = ("score", "prediction")


def vectors(sample: Sample, truth: Column, classes: list[str]) -> list[Column]:
    """Whatever holds a number for each class: lists, and patterns of columns."""
    is_apart = not {truth, *truth.members} & {*sample.columns}
    found = [
        column
        for column in sample.columns
        if column.is_list and column is not truth and column.width > 1
        if column.role in _OUTPUTS or column.classes or is_apart or column.adds_up_to_one
    ]
    numbers = [str(n) for n in range(len(classes))]
    for pattern in (each for each in sample.patterns if is_apart or each.name != truth.name):
        if set(classes) <= set(pattern.classes):
            is_all = pattern.name != "*" and len(pattern.numbers) and not truth.is_list
            vector = pattern if is_all else of_classes(pattern, classes)
        elif set(numbers) == set(pattern.classes):
            vector = joined(pattern.name, of_classes(pattern, numbers).members)
        elif {*map(str.casefold, pattern.classes)} == {*map(str.casefold, classes)}:
            spelt = {name.casefold(): name for name in pattern.classes}
            in_order = of_classes(pattern, (spelt[name.casefold()] for name in classes))
            vector = joined(pattern.name, in_order.members)
        else:
            continue
        is_bare = pattern.name == "*" and vector.classes
        if vector.role in _OUTPUTS or vector.adds_up_to_one or is_bare:
            found.append(vector)
    fractions = joined("", (each for each in sample.columns if each.has_fractions))
    if sample.table.is_unnamed and len(fractions.members) == len(classes):
        found.append(fractions)
    return [each for each in found if each.is_flags or (each.has_fractions and not _falls(each))]


def lone_scores(sample: Sample) -> list[Column]:
    """The columns that may hold one score for each row."""
    numeric = [each for each in sample.columns if not each.is_list and len(each.numbers)]
    fractions = [each for each in numeric if each.has_fractions]
    named = best_named("score", [each for each in numeric if not each.is_flags])
    is_alone = len(fractions) == 1 and all(c.role == "id" for c in {*sample.columns} - {*fractions})
    return named or best_named("prediction", fractions) or (fractions if is_alone else [])


def use_vector(
    draft: Draft, sample: Sample, vector: Column, classes: list[str], *, is_extra: bool
) -> None:
    """`classes` is the order of the scores, where they have no names."""
    if vector.members and vector.classes:  # a pattern then takes no other column
        aliases = draft.get("aliases") or {}
        draft.conclude("classes", [aliases.get(name, name) for name in vector.classes])
    draft.conclude("columns.score", spelled(vector, classes), "a score for each class")
    _conclude_meaning(draft, sample, vector)
    if is_extra:
        draft.extras[f"{vector.name} is not used as the score."] = _KEYS


def pick_vector(sample: Sample, found: list[Column]) -> Column:
    """Probabilities, where logits stand beside them."""
    return sample.the_one("score", [each for each in found if each.adds_up_to_one] or found)


def spelled(vector: Column, classes: list[str]) -> str | dict[str, str]:
    """As the config names it."""
    is_whole_file = vector.name == "*" and vector.members[0].name == "1"
    if vector.members and not (vector.classes or is_whole_file):
        return dict(zip(classes, (each.name for each in vector.members), strict=False))
    return vector.name


def use_lone_score(
    draft: Draft, sample: Sample, found: list[Column], said: Column | None, labels: list[str]
) -> None:
    """It makes the predictions, with a cutoff; or it stands beside those in `said`."""
    is_needed = said is None or draft.get("columns.score")
    if said and not is_needed and (len(found) > 1 or role_of(found[0].name)[1] > 1):
        found = [each for each in found if _is_cut(each, said)]  # credit_score is a feature
        if len(found) != 1:
            return
    score = sample.the_one("score", found)
    positive = draft.get("positive") or _positive(score, labels)
    is_confidence = said and score.numbers.min(initial=1) >= 0.5 and not _is_cut(score, said)
    if is_confidence and len(labels) == 2 and score.numbers.max(initial=0) <= 1:
        draft.conclude("scores", "confidence", "the probability of the predicted class")
        positive = positive or labels[-1]
    if len(labels) > 2 or not positive:
        problem = f"One score suits two classes, and there are {len(labels):,}"
        if len(labels) <= 2:
            problem = f"Say which of {listed(labels)} it scores with --positive"
        if is_needed:
            raise refusal(sample.table.name, f"{quoted(score.name)} cannot be used", f"{problem}.")
        draft.notes.append(f"{score.name} is not used as the score. {problem}.")
        return
    draft.conclude("columns.score", score.name, "one score for each row")
    draft.conclude("positive", positive, "the class that is scored")
    _conclude_meaning(draft, sample, score)
    if not is_needed:
        draft.extras[f"{score.name} is not used as the score."] = _KEYS


def _conclude_meaning(draft: Draft, sample: Sample, score: Column) -> None:
    if draft.get("scores") or not len(score.numbers):
        return
    low, high = score.numbers.min(), score.numbers.max()
    span, cutoff = f"they run from {low:.3g} to {high:.3g}; see --scores", draft.asked.cutoff
    is_named_logit = re.search("logit|log_?prob", words(score.name))
    if low >= 0 and high <= 1:
        draft.conclude("scores", "probability", "all are from 0 to 1")
    elif isinstance(cutoff, float) and not 0 < cutoff < 1:
        draft.conclude("scores", "raw", span)
    elif cutoff and not is_named_logit:
        problem = f"the scores run from {low:.3g} to {high:.3g}, but the cutoff is from 0 to 1"
        advice = "If it is a probability, give --scores logit; if on their scale, --scores raw."
        raise refusal(sample.table.name, problem, advice)
    else:
        is_logit = is_named_logit or (score.is_list and low < 0 and "decision" not in score.name)
        draft.conclude("scores", "logit" if is_logit else "raw", span)


def _positive(score: Column, labels: list[str]) -> str | None:
    named = [label for label in labels if words(score.name).endswith(f"_{words(label)}")]
    usual = [label for label in labels if label.lower() in {*YES, "positive", "pos"}]
    return max(named or usual, key=len, default=None)


def _is_cut(score: Column, said: Column) -> bool:
    """Does some cutoff on the score give the predictions?"""
    if len(score.numbers) != len(said.cells):
        return False
    in_order = [label for _, label in sorted(zip(score.numbers, said.cells, strict=True))]
    return len(list(groupby(in_order))) <= 2


def _falls(vector: Column) -> bool:
    """The scores of a ranking fall in every row, and are in no order of classes."""
    steps = np.diff(vector.matrix)
    return not vector.classes and len(steps) > 1 and bool((steps <= 0).all())
