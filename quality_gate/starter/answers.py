"""The truth and the model's answers: the task, their columns and their classes."""

from quality_gate.errors import refusal
from quality_gate.starter import scores
from quality_gate.starter.classes import (
    leave_out_marks,
    match_spellings,
    order_classes,
    true_labels,
    without_marks,
)
from quality_gate.starter.columns import Column, joined, of_classes
from quality_gate.starter.draft import Draft
from quality_gate.starter.labels import (
    find_prediction,
    find_ranking,
    find_task,
    find_truth,
)
from quality_gate.starter.samples import Sample
from quality_gate.text import quoted


def find_answers(draft: Draft, sample: Sample, truths: Sample) -> tuple[list[Column], int]:
    """Gives the columns in use, the truth first, and how many classes the model ranks."""
    found = find_truth(draft, truths, sample)
    truth = find_task(draft, found, truths)
    is_multilabel, source = draft.get("task") == "multilabel", sample.table.name
    labels = true_labels(draft, truths, truth)
    classes = draft.asked.classes or without_marks(labels)
    vectors, lone = _score_columns(draft, sample, found, classes)

    ranking = None if is_multilabel else find_ranking(draft, sample, labels)
    said, flags = ranking, [each for each in vectors if each.is_flags and is_multilabel]
    if flags and not (draft.get("columns.prediction") or draft.get("cutoff")):
        said = sample.the_one("prediction", flags)
    elif not ranking:
        said = find_prediction(draft, sample, found, [*vectors, *lone])
    vectors = [each for each in vectors if each not in flags]
    if not (said or vectors or lone):
        sample.the_one("score" if draft.get("cutoff") else "prediction", [])

    scored = scores.pick_vector(sample, vectors) if vectors else None
    names = {*(said.labels if said else ()), *(scored.classes if scored else ())}
    labels = leave_out_marks(draft, truth, labels, names, is_scored=bool(scored))
    by_place = [each for each in (scored, *flags) if each and not each.classes]
    if by_place:
        classes = order_classes(draft, source, labels, by_place[0].width)
    if not is_multilabel:
        match_spellings(draft, source, labels, names)
    elif truth.classes:
        draft.conclude("classes", labels)
    if said in flags:
        draft.conclude("columns.prediction", scores.spelled(said, classes), "0 or 1 for each class")
    if not (said or draft.get("cutoff")) and (is_multilabel or not scored):
        problem = f"has the scores {quoted((scored or lone[0]).name)}, but no predicted classes"
        advice = "Say where to cut them, as in --cutoff 0.5, or give --prediction-column."
        raise refusal(source, problem, advice)
    if scored:
        scores.use_vector(draft, sample, scored, classes, is_extra=said is not None)
    elif lone and not (is_multilabel or ranking):
        scores.use_lone_score(draft, sample, lone, said, draft.asked.classes or labels)
    depth = scored.width if scored else 1
    if ranking:  # one that lists every class always has the right one
        depth = min(ranking.width, len(labels) - 1)
    return [found, *filter(None, [said, scored])], depth


def _score_columns(
    draft: Draft, sample: Sample, truth: Column, classes: list[str]
) -> tuple[list[Column], list[Column]]:
    """The candidates with a score for each class, and those with one score."""
    chosen = draft.get("columns.score")
    if not chosen:
        lone = [] if truth.has_fractions else scores.lone_scores(sample)
        return scores.vectors(sample, truth, classes), lone
    if isinstance(chosen, dict):
        return [joined("", map(sample.find, chosen.values()), chosen)], []
    column = sample.find(chosen)
    if column.members and set(classes) <= set(column.classes) and chosen == "*":
        column = of_classes(column, classes)
    return ([column], []) if column.is_list else ([], [column])
