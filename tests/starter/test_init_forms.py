"""Each way to save one model's outputs gives a config that measures what scikit-learn does."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score, top_k_accuracy_score
from support import assert_says, write

import quality_gate
from quality_gate.starter.start import start

ROWS = 240
IDS = np.arange(ROWS)
TEXTS = [f"line {n}, as written" for n in IDS]
RANDOM = np.random.default_rng(12)
MIXED = RANDOM.permutation(ROWS)


class Model:
    def __init__(self, *names):
        self.names = np.array(names)
        self.y = RANDOM.integers(len(names), size=ROWS)
        self.logits = RANDOM.normal(size=(ROWS, len(names))) + 2 * np.eye(len(names))[self.y]
        self.p = np.exp(self.logits) / np.exp(self.logits).sum(axis=1, keepdims=True)
        self.order = np.argsort(-self.p)
        self.said = self.order[:, 0]
        self.truth, self.predicted = self.names[self.y], self.names[self.said]
        self.value = balanced_accuracy_score(self.y, self.said)

    def labelled(self, most=None, names=None):
        names = names or self.names.tolist()
        return [
            [{"label": names[n], "score": row[n]} for n in order[:most]]
            for row, order in zip(self.p, self.order, strict=True)
        ]


TWO, THREE, SEVEN = Model("ham", "spam"), Model("bad", "good", "very good"), Model(*"abcdefg")
TAGS = ["rude", "very_rude", "threat"]
HAS = (RANDOM.random((ROWS, 3)) < 0.3).astype(int)
CHANCES = 0.4 * HAS + 0.6 * RANDOM.random((ROWS, 3))
FLAGGED = (CHANCES >= 0.5).astype(int)


def csv(name, table, **options):
    pd.DataFrame(table).to_csv(name, **{"index": False} | options)


def jsonl(name, table):
    pd.DataFrame(table).to_json(name, orient="records", lines=True)


def lines(name, values):
    write(name, "".join(f"{value}\n" for value in values))


def columns(pattern, names, matrix):
    return {pattern.replace("*", str(name)): matrix[:, n] for n, name in enumerate(names)}


def tags(matrix, separator=None):
    lists = [[tag for tag, flag in zip(TAGS, row, strict=True) if flag] for row in matrix]
    return [separator.join(each) for each in lists] if separator else lists


def started(*changes):
    """Of the files p.* and t.*, as the command does it."""
    found = {"predictions": Path().glob("p.*"), "truth": Path().glob("t.*")}
    sources = {role: str(path) for role, paths in found.items() for path in paths}
    return start(sources, "gate.yaml", {}, changes)


def assert_understood(value, *words, changes=()):
    text = started(*changes).text
    report = quality_gate.check(write("gate.yaml", text))
    assert report
    assert report.checks[0].metric == "balanced_accuracy"
    assert report.checks[0].value == pytest.approx(value)
    assert_says(text, *words)
    return report


def refusal(*changes):
    with pytest.raises(quality_gate.GateError) as caught:
        started(*changes)
    return str(caught.value)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (columns("prob_*", THREE.names, THREE.p), ['score: "prob_*"', "scores: probability"]),
        (columns("*", THREE.names, THREE.p) | {"age": IDS / 7}, ['score: "*"']),
        (columns("logit_*", range(3), THREE.logits), ["good: logit_1", "scores: logit"]),
        (columns("* score", np.char.title(THREE.names), THREE.p), ['bad: "Bad score"']),
        ({"logits": [str(row) for row in THREE.logits]}, ["score: logits", "order of the scores"]),
        ({"out": [json.dumps(row) for row in THREE.labelled()]}, ["score: out"]),
        (
            columns("logit_*", THREE.names, THREE.logits) | columns("p_*", THREE.names, THREE.p),
            ['score: "p_*"'],
        ),
        ({"pred_idx": THREE.said, "pred_name": THREE.predicted}, ["prediction: pred_name"]),
        ({"roberta": THREE.predicted, "text": TEXTS}, ["prediction: roberta"]),
        ({"pred": np.char.upper(THREE.predicted)}, ["aliases:", "BAD: bad"]),
    ],
    ids=range(10),
)
def test_outputs_beside_the_truth(table, words):
    csv("p.csv", {"label": THREE.truth} | table)
    assert_understood(THREE.value, *words)


def test_nested_records():
    outputs = [
        {"label": label, "probs": dict(zip(THREE.names, row, strict=True))}
        for label, row in zip(THREE.predicted, THREE.p, strict=True)
    ]
    rows = [{"doc": {"id": n}, "gold": THREE.truth[n], "out": outputs[n]} for n in range(ROWS)]
    write("p.json", json.dumps({"seed": 1, "rows": rows}))
    assert_understood(THREE.value, "prediction: out.label", '"out.probs.*"', "id: doc.id")


def test_typed_lists_of_labels_with_scores():
    pl.DataFrame({"label": THREE.truth, "out": THREE.labelled()}).write_parquet("p.parquet")
    assert_understood(THREE.value, "score: out")


def test_a_pipeline_s_numbered_labels():
    write("p.json", json.dumps(THREE.labelled(names=["LABEL_0", "LABEL_1", "LABEL_2"])))
    lines("t.txt", THREE.y)
    assert_understood(THREE.value, "LABEL_2: 2", "pair: position")


@pytest.mark.parametrize(
    "truth", [THREE.y, THREE.y + 1, THREE.truth, np.eye(3)[THREE.y]], ids=range(4)
)
@pytest.mark.parametrize("kind", ["npy", "txt"])
def test_a_matrix_and_its_truth(kind, truth):
    np.save("t.npy", truth)
    (np.save if kind == "npy" else np.savetxt)(f"p.{kind}", THREE.logits)
    assert_understood(THREE.value, "pair: position", "scores: logit")


def test_a_matrix_as_pandas_saves_it():
    csv("p.csv", THREE.p, index=True)
    csv("t.csv", THREE.y, index=True)
    assert assert_understood(THREE.value).rows == ROWS


def test_the_arrays_of_a_trainer():
    np.savez("p.npz", predictions=THREE.logits, label_ids=THREE.y)
    assert_understood(THREE.value, "truth: label_ids", "score: predictions")


def test_a_guessed_order_of_classes_must_fit():
    names = np.array([*"bacdefg"])
    np.save("p.npy", SEVEN.p)
    lines("t.txt", names[SEVEN.y])
    assert_says(refusal(), "--classes", "[b, a, c")
    assert_understood(SEVEN.value, changes=[f"classes=[{', '.join(names)}]"])


def test_a_scored_class_without_rows_gets_no_floor():
    np.save("p.npy", THREE.p[THREE.y < 2])
    np.save("t.npy", THREE.y[THREE.y < 2])
    text = started().text
    assert quality_gate.check(write("gate.yaml", text))
    assert_says(text, "without a floor: '2'")


BEST = SEVEN.names[SEVEN.order[:, :3]]


@pytest.mark.parametrize(
    "table",
    [
        {"top3": BEST.tolist(), "prediction": SEVEN.predicted},
        columns("top*_label", [1, 2, 3], BEST),
        {"predictions": [" | ".join(row) for row in BEST]},
        {"out": SEVEN.labelled(3)},
        {"labels": BEST.tolist(), "scores": (-np.sort(-SEVEN.p))[:, :3].tolist()},
    ],
    ids=range(5),
)
def test_rankings(table):
    jsonl("p.jsonl", {"gold": SEVEN.truth} | table)
    report = assert_understood(SEVEN.value, "ranking:")
    values = {check.metric: check.value for check in report.checks}
    assert values["top_3_accuracy"] == pytest.approx(top_k_accuracy_score(SEVEN.y, SEVEN.p, k=3))


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"prob_spam": TWO.p[:, 1]}, ["positive: spam", "scores: probability"]),
        ({"confidence": TWO.p.max(axis=1)}, ["scores: confidence"]),
        ({"logit_spam": np.diff(TWO.logits)[:, 0]}, ["scores: logit"]),
        ({"score_spam": np.diff(TWO.logits)[:, 0]}, ["scores: raw"]),
        ({"credit_score": IDS / ROWS, "spam_prob_spam": TWO.p[:, 1]}, ["score: spam_prob_spam"]),
    ],
    ids=range(5),
)
def test_what_one_score_means(table, words):
    csv("p.csv", {"actual": TWO.truth, "predicted": TWO.predicted} | table)
    report = assert_understood(TWO.value, *words)
    assert report.checks[-1].value == pytest.approx(roc_auc_score(TWO.y, TWO.p[:, 1]))


def test_a_cutoff_on_scores_that_are_no_probabilities():
    csv("p.csv", {"label": TWO.y, "score": np.diff(TWO.logits)[:, 0]})
    assert_says(refusal("cutoff=0.5"), "--scores logit", "--scores raw")
    assert_understood(TWO.value, changes=["cutoff=0.5", "scores=logit"])
    assert_understood(TWO.value, "scores: raw", changes=["cutoff=0"])


@pytest.mark.parametrize("name", ["prediction_label", "predicted_churn"])
def test_the_truth_among_features(name):
    csv("p.csv", {"male": IDS % 2, "churn": TWO.y, name: TWO.said})
    assert_understood(TWO.value, "truth: churn")


def test_a_copy_of_the_truth_is_not_taken_for_the_prediction():
    csv("p.csv", {"target": THREE.y, "answer": THREE.y})
    assert_says(refusal(), "copy", "--prediction-column")


def test_a_submission_is_joined_on_its_id():
    csv("p.csv", {"PassengerId": IDS, "Survived": TWO.said})
    csv("t.csv", {"PassengerId": MIXED, "Sex": IDS % 2, "Survived": TWO.y[MIXED]})
    assert_understood(TWO.value, "id: PassengerId", "pair: id")


def test_each_table_has_its_own_id():
    csv("p.txt", {"index": IDS, "prediction": THREE.predicted}, sep="\t")
    jsonl("t.jsonl", {"idx": MIXED, "label": THREE.y[MIXED]})
    assert_says(refusal(), "--classes")
    assert_understood(THREE.value, "id: idx", changes=["classes=[bad, good, very good]"])


def test_ids_that_only_overlap_pair_nothing():
    csv("p.csv", {"index": IDS, "prediction": THREE.said})
    csv("t.csv", {"id": IDS + 1, "label": THREE.y})
    assert_understood(THREE.value, "pair: position")


def test_ids_of_one_name_that_never_meet():
    csv("p.csv", {"id": IDS, "prediction": THREE.said})
    csv("t.csv", {"id": IDS + 1000, "label": THREE.y})
    assert_says(refusal(), "--pair position")
    assert_understood(THREE.value, changes=["pair=position"])


def test_ids_without_a_header():
    csv("p.tsv", {"id": IDS + 900, "p": THREE.predicted}, sep="\t", header=False)
    csv("t.tsv", {"id": MIXED + 900, "y": THREE.truth[MIXED]}, sep="\t", header=False)
    assert assert_understood(THREE.value, "pair: id", "header: false").rows == ROWS


def test_unequal_lengths():
    lines("p.txt", THREE.predicted[1:])
    lines("t.txt", THREE.truth)
    assert_says(refusal(), "239", "240")


def test_quotes_that_mean_nothing():
    texts = ['"Well' if n % 9 == 0 else "So" for n in IDS]
    lines("p.txt", THREE.predicted)
    lines("t.tsv", map("{} then\t{}".format, texts, THREE.truth))
    assert_understood(THREE.value, "quote: none", "truth: 2")


def test_a_title_is_skipped_but_never_a_row():
    rows = list(map("{},{}".format, THREE.y, THREE.said))
    lines("p.csv", ["Export of May", "", "actual,predicted", *rows])
    assert_understood(THREE.value, "skip_rows: 2")
    lines("p.csv", rows)
    changes = ["columns.truth=1", "columns.prediction=2"]
    assert assert_understood(THREE.value, changes=changes).rows == ROWS


def test_a_padded_last_batch():
    padded = [*IDS, 0, 1, 2]
    csv("p.csv", {"idx": padded, "label": THREE.y[padded], "pred": THREE.said[padded]})
    report = assert_understood(THREE.value, "duplicates: identical", "repeated in 3 rows")
    assert report.rows_superseded == 3


def test_stacked_models_are_not_pooled_unasked():
    table = {"id": [*IDS, *IDS], "arm": np.repeat(["new", "old"], ROWS), "gold": [*TWO.y, *TWO.y]}
    csv("p.csv", table | {"pred": [*TWO.said, *TWO.y]})
    assert_says(refusal(), "--set where.arm=", "'new', 'old'")
    assert_understood(TWO.value, "id: id", changes=["where.arm=new"])
    assert_understood((TWO.value + 1) / 2, changes=["columns.cluster=id"])


def test_a_cluster_is_offered_and_never_taken_for_copies():
    csv("p.csv", {"patient_id": IDS // 3, "label": TWO.y, "pred": TWO.said})
    assert assert_understood(TWO.value, "--set columns.cluster=patient_id").rows == ROWS


@pytest.mark.parametrize("mark", ["-100", "-"])
def test_rows_marked_to_be_ignored(mark):
    csv("p.csv", {"label": [*THREE.y, *[mark] * 9], "pred": [*THREE.said, *[0] * 9]})
    assert assert_understood(THREE.value, "where:").rows_filtered == 9


def test_a_mark_that_may_be_a_class_is_only_offered():
    csv("p.csv", {"label": [*THREE.y, *[-1] * 9], "pred": [*THREE.said, *[0] * 9]})
    assert assert_understood(0.75 * THREE.value, "where: {label:").rows_filtered == 0


def test_abstention_is_offered_and_then_gated():
    said = np.where(IDS % 10, THREE.predicted, "unsure")
    jsonl("p.jsonl", {"answer": THREE.truth, "response": said})
    assert_says(started().text, "invalid_predictions: wrong", "--set abstain=unsure")
    value = balanced_accuracy_score(THREE.y[IDS % 10 > 0], THREE.said[IDS % 10 > 0])
    assert_understood(value, "coverage:", changes=["abstain=unsure"])


def test_shifted_rows_get_no_gate():
    lines("p.txt", np.roll(THREE.predicted, 1))
    lines("t.txt", THREE.truth)
    assert_says(refusal(), "chance", "shifted by one")


def test_luck_is_no_better_than_chance():
    write("p.csv", "y_true,y_pred\na,a *53\na,b *47\nb,b *53\nb,a *47\n")
    assert_says(refusal(), "chance")


MULTILABEL = np.mean([balanced_accuracy_score(HAS[:, n], FLAGGED[:, n]) for n in range(3)])


@pytest.mark.parametrize(
    "table",
    [
        columns("*_true", TAGS, HAS) | columns("*_pred", TAGS, FLAGGED),
        columns("*", TAGS, HAS) | columns("pred_*", TAGS, FLAGGED) | {"male": IDS % 2},
        {"labels": tags(HAS), "predictions": tags(FLAGGED)},
        {"labels": HAS.tolist(), "preds": FLAGGED.tolist(), "probs": CHANCES.tolist()},
        {"y_true": tags(HAS, ";"), "y_pred": tags(FLAGGED, ";")},
        {"y_true": tags(HAS, " ")} | columns("*", TAGS, FLAGGED),
    ],
    ids=range(6),
)
def test_several_labels_to_a_row(table):
    jsonl("p.jsonl", {"id": IDS} | table)
    assert_understood(MULTILABEL, "task: multilabel", "macro_f1")


def test_classes_that_are_numbers_stay_a_header():
    csv("p.csv", {"id": TEXTS} | columns("*", range(3), FLAGGED))
    csv("t.csv", {"id": TEXTS} | columns("*", range(3), HAS))
    assert assert_understood(MULTILABEL, "pair: id").rows == ROWS


def test_multilabel_scores_need_a_cutoff():
    np.save("p.npy", CHANCES)
    csv("t.csv", columns("*", TAGS, HAS))
    assert_says(refusal(), "--cutoff")
    assert_understood(MULTILABEL, "classes: [rude, very_rude, threat]", changes=["cutoff=0.5"])


def test_a_stray_label_in_a_list_is_a_miss():
    jsonl("p.jsonl", {"labels": tags(HAS), "preds": [[*row, "odd"] for row in tags(FLAGGED)]})
    assert_understood(MULTILABEL, "invalid_predictions: wrong")


def test_a_table_sorted_by_class_with_a_rare_one():
    write("p.csv", "label,p_a,p_b,p_c\na,.8,.1,.1 *9000\nb,.1,.8,.1 *9000\nc,.1,.1,.8\n")
    assert_understood(1, "classes: [a, b, c]")


@pytest.mark.parametrize(
    ("table", "named"),
    [
        (columns("a_*", THREE.names, THREE.p), "a_*"),
        (columns("*", THREE.names, THREE.p) | {"age": IDS / 7}, "'*'"),
        (columns("*", "xyz", THREE.p), "{bad: x, good: y, very good: z}"),
        ({"v": [str(row) for row in THREE.logits.tolist()]}, "v"),
    ],
    ids=range(4),
)
def test_scores_that_the_user_names(table, named):
    csv("p.csv", {"label": THREE.truth} | table)
    assert_understood(THREE.value, "roc_auc", changes=[f"columns.score={named}"])


def test_a_ranking_that_the_user_names():
    csv("p.csv", {"gold": SEVEN.truth} | columns("*", "xyz", BEST))
    assert_understood(SEVEN.value, "top_3_accuracy", changes=["columns.ranking=[x, y, z]"])


def test_labels_in_columns_that_the_user_maps():
    csv("p.csv", columns("*", "abc", HAS) | columns("*", "xyz", FLAGGED))
    changes = ["task=multilabel", "columns.truth={rude: a, very_rude: b, threat: c}"]
    changes.append("columns.prediction={rude: x, very_rude: y, threat: z}")
    assert_understood(MULTILABEL, changes=changes)


def test_a_score_with_gaps_is_done_without():
    gaps = np.where(IDS % 9, TWO.p[:, 1], np.nan)
    csv("p.csv", {"label": TWO.y, "pred": TWO.said, "score": gaps})
    assert_understood(TWO.value, "score is not used as the score")


def test_a_first_label_that_comes_again_only_late_is_no_header():
    write("t.txt", "rare\na *500\nb *500\nrare\n")
    write("p.txt", "rare\na *500\nb *500\nrare\n")
    assert assert_understood(1, "header: false").rows == 1002
