"""Failures that look more like a mix-up than a weak model."""

from collections.abc import Iterator
from math import sqrt

import narwhals as nw
import numpy as np
import polars as pl

from quality_gate.advice import noted
from quality_gate.advice.codes import as_yaml, label_code
from quality_gate.metrics.arrays import ROWS, Flags, Floats, Ints, sum_by
from quality_gate.report import Report
from quality_gate.roles import CANDIDATE, ID, TRUTH
from quality_gate.rows.questions import BLANK, answer
from quality_gate.rows.scores import THE_OTHER_CLASS
from quality_gate.rows.shape import place_aliases, scores_field
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.text import counted, listed, quoted
from quality_gate.validation import ValidCounts
from quality_gate.verdict.overview import judged_cells, label_pairs

SAMPLED_ROWS, SAMPLED_VALUES = 20_000, 1_000_000
MAX_PASTED = 50  # classes in a note


def with_mixups(counts: ValidCounts, report: Report) -> Report:
    """One note at most: the first explanation that fits."""
    gate = counts.gate
    finders = [_inverted_score(counts, report)]
    if gate.predicts(CANDIDATE):
        finders.insert(0, _of_label_sets(counts) if gate.is_multilabel else _of_labels(counts))
    note = next((note for finder in finders for note in finder), None)
    return noted(report, note) if note else report


def _of_labels(counts: ValidCounts) -> Iterator[str]:
    names, (cells, _) = counts.labels.names, judged_cells(counts, [CANDIDATE])
    truth, said, sums = label_pairs(counts, cells)
    rows = sums[ROWS]
    size = sum_by(truth, rows, len(names))
    recall = sum_by(truth, rows * (truth == said), len(names)) / np.maximum(size, 1)
    is_label = said < len(names) - 1
    shares = (rows - 1) / size[truth]  # any one row would fit some mapping
    if meant := _mapping(truth[is_label], said[is_label], shares[is_label], recall, size):
        yield _another_order(counts, meant)
    yield from _never_predicted(counts, np.bincount(said, minlength=len(names)) > 0, recall, size)
    is_poor = size.any() and recall[size > 0].mean() < 0.5 + 0.5 / np.count_nonzero(size)
    if is_poor and _is_ordered(counts):
        first = _first_rows(counts, [label_code(counts, role) for role in (TRUTH, CANDIDATE)])
        yield from _shifted(first[:, :1], first[:, 1:])


def _never_predicted(
    counts: ValidCounts, is_predicted: Flags, recall: Floats, size: Floats
) -> Iterator[str]:
    """A label or two that the config does not name, where the model is good at all the others."""
    rows, labels = counts.rows, counts.labels
    unseen = [labels.names[n] for n in np.flatnonzero((size > 0) & ~is_predicted)]
    rest, total = recall[(size > 0) & is_predicted], size[~is_predicted].sum()
    if len(unseen) > 2 or total < 5 or labels.named.intersection(unseen) or TRUTH in rows.choices:
        return
    if len(rest) > 1 and rest.mean() > 0.5 + 0.5 / len(rest):
        where = as_yaml({"where": {rows.fields[TRUTH].names[TRUTH]: {"not": unseen}}})
        yield (
            f"The truth has {listed(unseen)} in {counted(total)}, but the model never predicts "
            f"that. If it marks rows to ignore, add `{where}`."
        )


def _of_label_sets(counts: ValidCounts) -> Iterator[str]:
    """The tally does not cross one class with another, so the first rows are looked at."""
    size = counts.labels.classes
    columns = [nw.col(answer(role, n)) for role in (TRUTH, CANDIDATE) for n in range(size)]
    first = _first_rows(counts, columns)
    truth, said = np.hsplit(first[(first < BLANK).all(axis=1)], 2)
    true, false = truth.sum(axis=0), (1 - truth).sum(axis=0)
    hits = truth.T @ said
    # For each true and each predicted class: recall less the rate of false alarms.
    fit = (hits - 1) / true.clip(1)[:, None] - (said.sum(axis=0) - hits) / false.clip(1)[:, None]
    own, rows = fit.diagonal() + 1 / true.clip(1), np.minimum(true, false).clip(1)
    pairs = np.nonzero((fit > 0.2) | np.eye(size, dtype=bool))
    if meant := _mapping(pairs[0], pairs[1], fit[pairs], own, rows):
        yield _another_order(counts, meant)
    if inverted := [counts.labels.names[n] for n in np.flatnonzero(own + 2.5 / rows**0.5 < -0.25)]:
        yield f"For {listed(inverted)}, yes and no seem to be swapped, or the score inverted."
    if _is_ordered(counts):
        yield from _shifted(truth, said)


def _mapping(truth: Ints, said: Ints, fit: Floats, own: Floats, rows: Floats) -> dict[int, int]:
    """The class that each misread prediction stands for, where that fits far better than now.

    Pairs are matched greedily by `fit`. `own` is the fit of each class with itself.
    """
    matched: dict[int, int] = {}  # the pair, by its prediction
    taken = set()
    for pair in np.lexsort((truth != said, -fit)).tolist():
        if said[pair] not in matched and truth[pair] not in taken:
            matched[said[pair]] = pair
            taken.add(truth[pair])
    moved = [pair for pair in matched.values() if truth[pair] != said[pair]]
    if not moved:
        return {}
    # A class that lost its prediction to another and got none back counts against the mapping.
    classes = np.union1d(truth[moved], np.intersect1d(said[moved], truth))
    after, noise = fit[moved].sum() / len(classes), sqrt((1 / rows[classes]).sum()) / len(classes)
    if after < 0.5 or after - own[classes].mean() - 2.5 * noise < 0.25:
        return {}
    return dict(sorted(zip(said[moved].tolist(), truth[moved].tolist(), strict=True)))


def _another_order(counts: ValidCounts, codes: dict[int, int]) -> str:
    rows, names = counts.rows, counts.labels.names
    meant = {names[said]: names[truth] for said, truth in codes.items()}
    output = counts.gate.outputs[CANDIDATE]
    if counts.gate.has_lone_score and not output.prediction:
        return _wrong_positive(counts, "The predictions would fit the other way round")
    field = rows.fields.get(CANDIDATE) or rows.fields[scores_field(CANDIDATE)]
    columns = rows.classes or rows.choices.get(CANDIDATE, [])
    ordered = [meant.get(name, name) for name in columns]
    is_matrix = not field.classes and not output.ranking and sorted(ordered) == sorted(columns)
    fix = "Correct the mapping where the predictions are written."
    if columns and is_matrix and not rows.classes and len(columns) <= MAX_PASTED:
        fix = f"If the columns go by position, set `{as_yaml({'classes': ordered})}`."
    elif not counts.labels.present.intersection(meant) and len(meant) <= MAX_PASTED:
        fix = f"If so, add `{as_yaml({'aliases': meant})}`."
    pairs = [f"{quoted(said)} meant {quoted(truth)}" for said, truth in meant.items()]
    more = f" and so on for {len(pairs) - 10:,} more" if len(pairs) > 10 else ""
    return (
        "The classes seem to be in another order or under other names: the predictions would fit "
        f"if {', '.join(pairs[:10])}{more}. {fix}"
    )


def _inverted_score(counts: ValidCounts, report: Report) -> Iterator[str]:
    for check in report.checks:
        if (check.kind, check.metric) != ("threshold", "roc_auc") or check.slice:
            continue
        # A guesser's ROC AUC has a variance of about 1 / (6 * rows) at most.
        if check.value is not None and check.value + 3 / sqrt(6 * check.rows + 1) < 0.4:
            evidence = f"The {check.rule} is far under the 0.5 of a guess"
            if counts.gate.has_lone_score:
                yield _wrong_positive(counts, evidence)
            else:
                yield f"{evidence}: the scores may be inverted, or in another order."


def _wrong_positive(counts: ValidCounts, evidence: str) -> str:
    other = as_yaml({"positive": counts.labels.names[counts.labels.code[THE_OTHER_CLASS]]})
    return f"{evidence}, so the score seems inverted. If it is the other class's, set `{other}`."


def _first_rows(counts: ValidCounts, columns: list[nw.Expr]) -> Floats:
    """In the order of their file, where they have one."""
    frame, named = counts.rows.frame, {f"c{n}": c for n, c in enumerate(columns)}
    place = place_aliases("predictions") if is_local(frame) else ()
    most = min(SAMPLED_ROWS, 2 * SAMPLED_VALUES // len(columns))
    first = collect(frame.select(*place, **named).head(most))[0]
    if place:
        first = first.sort(place)
    return first.select(pl.col(*named).fill_null(BLANK).cast(float)).to_numpy()


def _is_ordered(counts: ValidCounts) -> bool:
    """Was it their place in a file that put a truth beside a prediction?"""
    return is_local(counts.rows.frame) and counts.rows.join_key != ID


def _shifted(truth: Floats, said: Floats) -> Iterator[str]:
    """Each has a line for each row."""
    wrong = np.count_nonzero(truth != said)
    shuffled = np.count_nonzero(truth != np.random.default_rng(0).permutation(said))
    for word, differ in (("next", said[:-1] != truth[1:]), ("previous", said[1:] != truth[:-1])):
        if 2 * differ.sum() + 2 * sqrt(wrong) + 5 < min(wrong, shuffled):
            yield (
                f"The rows seem to be shifted by one: each prediction would fit the {word} row's "
                "truth. Look for a header that was read as a row, or a row that was lost."
            )
