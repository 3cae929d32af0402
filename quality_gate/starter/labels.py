"""Which columns hold the truth and the predicted classes, and whether a row has several."""

from collections.abc import Collection

from quality_gate.starter.columns import YES, Column, best_named, joined, of_classes
from quality_gate.starter.draft import Draft
from quality_gate.starter.names import words
from quality_gate.starter.samples import Sample

_SEPARATORS = "|;, "


def find_truth(draft: Draft, truths: Sample, predictions: Sample) -> Column:
    """By its name, or else by holding the labels that are predicted."""
    if chosen := draft.get("columns.truth"):
        if isinstance(chosen, dict):
            return Column(name="", rows=[], is_list=True, classes=tuple(chosen))
        return truths.find(chosen)
    is_apart = truths is not predictions
    said = best_named("prediction", _label_columns(predictions))
    if isinstance(draft.asked.columns.prediction, str):
        said = [predictions.find(draft.asked.columns.prediction)]
    if is_apart and not said:
        said = _without_ids(_label_columns(predictions))
    predicted = {label for column in said for label in column.labels}
    free = [column for column in _label_columns(truths) if column not in said]
    named = [column for column in free if column.role == "truth"]
    # Classes may be such as 1.5 too.
    named = named or [c for c in truths.columns if c.role == "truth" and c.repeats]
    found = best_named("truth", _sharing(named, predicted) or named)
    found, reason = [each for each in found if not each.is_list] or found, "a usual name"
    flags = None if draft.get("task") == "multiclass" else _flag_columns(truths, predictions)
    if flags and {*found} <= {*flags.members}:
        found, reason = [flags], "a column for each class"
    elif not found and is_apart and len(_without_ids(free)) == 1:
        found, reason = _without_ids(free), "the only column of labels"
    elif not found:
        others = [column for column in free if not column.role]
        found, reason = _alike(others, predicted), "it holds the labels that are predicted"
        found = _named_after(found, said, truths) or found
        draft.guesses.update([] if is_apart else ["truth"])
    truth = truths.the_one("truth", found)
    draft.conclude("columns.truth", truth.name, reason)
    return truth


def find_task(draft: Draft, truth: Column, truths: Sample) -> Column:
    """Gives the truth with its cells split, if they hold several labels."""
    if draft.get("task") == "multiclass":
        return truth
    if truth.is_list:
        is_one_hot = truth.is_flags and all(sum(v in YES for v in row) == 1 for row in truth.rows)
        if not (is_one_hot and truths.table.is_unnamed):
            draft.conclude("task", "multilabel", "a row may have several classes")
        return truth
    separator = truths.table.reading.options.label_separator
    for mark in [separator] if separator else _SEPARATORS:
        pieces = truth.split(mark)
        # Each piece must be a label of its own, which "very" in "very good" is not.
        alone = {row[0] for row in pieces.rows if len(row) == 1}
        combines = pieces.labels == alone or len(truth.labels) >= 2 * len(pieces.labels)
        if separator or (pieces.width > 1 and (combines or draft.get("task"))):
            draft.conclude("task", "multilabel", "a cell has several labels; see --task")
            draft.conclude("read.label_separator", mark)
            return pieces
    return truth


def find_prediction(
    draft: Draft, sample: Sample, truth: Column, scores: list[Column]
) -> Column | None:
    """One class to a row, or with `task: multilabel` a list of them. None if there is none."""
    if chosen := draft.get("columns.prediction"):
        return sample.find(chosen) if isinstance(chosen, str) else truth
    if draft.get("cutoff"):
        return None
    free = sample.columns if truth.has_fractions else _label_columns(sample)
    free = [each for each in free if each is not truth and each not in scores]
    if not draft.get("read.label_separator"):
        free = [each for each in free if each.is_list == (draft.get("task") == "multilabel")]
    named = [column for column in free if column.role == "prediction"]
    found, reason = best_named("prediction", _sharing(named, truth.labels) or named), "a usual name"
    if not found and truth not in sample.columns and len(_without_ids(sample.columns)) == 1:
        found, reason = _without_ids(free), "the only column of labels"
    elif not found:
        # Beside scores, a column of 0 and 1 with no usual name is more likely a feature.
        usual = ["truth", "score", "ranking"] if scores else ["truth", "score", "ranking", ""]
        others = [each for each in free if each.role in usual]
        found, reason = _alike(others, truth.labels), "it holds the labels of the truth"
        draft.guesses.update(["prediction"] if found else [])
    if found:
        draft.conclude("columns.prediction", sample.the_one("prediction", found).name, reason)
    return next(iter(found), None)


def find_ranking(draft: Draft, sample: Sample, labels: list[str]) -> Column | None:
    """Different labels in each row, of which the first is the prediction."""
    if chosen := draft.asked.columns.ranking:
        return joined(chosen[0], map(sample.find, chosen))
    if draft.get("columns.prediction") or draft.get("cutoff"):
        return None
    lists = [each for each in sample.columns if each.is_list and not each.classes]
    for pattern in sample.patterns:
        places = [str(n + int("0" not in pattern.classes)) for n in range(len(pattern.classes))]
        is_named = pattern.role in ("ranking", "prediction") or sample.table.is_unnamed
        if is_named and list(pattern.classes) == places:
            lists.append(pattern)
    scalars = [each for each in _label_columns(sample) if not each.is_list]
    said = best_named("prediction", _sharing(scalars, labels))
    texts = [c for c in scalars if c.role in ("prediction", "ranking")]
    texts = [column for column in texts if not _starts_with_classes(column, labels)]
    marks = {column.split(mark): mark for column in texts for mark in _SEPARATORS}
    lists += [each for each in marks if each.width > 1]
    found = [
        each
        for each in lists
        if all(len(set(row)) == len(row) for row in each.rows)
        and _starts_with_classes(each, labels)
        and not (each.has_fractions or each.is_flags or len(set(each.cells)) < 2)
        and (not said or any(each.cells == column.cells for column in said))
    ]
    if len({each.name for each in found}) != 1:
        return None
    names = [each.name for each in found[0].members]
    draft.conclude("columns.ranking", names or found[0].name, "labels, best first")
    if found[0] in marks:
        draft.conclude("predictions.read.label_separator", marks[found[0]])
    return found[0]


def _starts_with_classes(column: Column, classes: list[str]) -> bool:
    spelt = {label.casefold() for label in classes}
    known = sum(cell.casefold() in spelt or cell.startswith("LABEL_") for cell in column.cells)
    return 2 * known > len(column.cells)


def _label_columns(sample: Sample) -> list[Column]:
    return [each for each in sample.columns if not each.has_fractions]


def _without_ids(columns: list[Column]) -> list[Column]:
    """Without ids, texts and whatever else never repeats."""
    repeating = [c for c in columns if c.is_list or c.has_fractions or c.repeats]
    return [each for each in repeating or columns if each.role not in ("id", "cluster", "split")]


def _sharing(columns: list[Column], labels: Collection[str]) -> list[Column]:
    return [column for column in columns if not column.labels.isdisjoint(labels)]


def _alike(columns: list[Column], labels: set[str]) -> list[Column]:
    """The columns with much the same labels as these."""
    wanted = {label.casefold() for label in labels}
    own = {column: {label.casefold() for label in column.labels} for column in columns}
    return [c for c in columns if len(own[c] & wanted) > max(0.6 * len(own[c] | wanted), 1)]


def _flag_columns(truths: Sample, predictions: Sample) -> Column | None:
    """A column of 0 and 1 for each class, where the predictions have those classes too."""
    for pattern in truths.patterns:
        if pattern.role == "truth" or pattern.name == "*":
            members = zip(pattern.classes, pattern.members, strict=True)
            flags = [n for n, column in members if column.is_flags and column.role in ("truth", "")]
            others = [each for each in predictions.patterns if each is not pattern]
            shared = [[name for name in flags if name in each.classes] for each in others]
            if any(each.is_list and each.width == len(flags) for each in predictions.columns):
                shared += [flags] if pattern.role or truths is not predictions else []
            if len(classes := max(shared, key=len, default=[])) > 1:
                return of_classes(pattern, classes)
    return None


def _named_after(found: list[Column], said: list[Column], sample: Sample) -> list[Column]:
    """`churn` beside `predicted_churn`; or the column before PyCaret's own."""
    names = [f"_{words(column.name)}_" for column in said]
    pairs = zip(sample.columns, sample.columns[1:], strict=False)
    last = [column for column, after in pairs if after.name == "prediction_label"]
    return [c for c in found if c in last or any(f"_{words(c.name)}_" in name for name in names)]
