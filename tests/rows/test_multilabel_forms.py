"""Every way to write several labels to a row gives one report."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from support import assert_says, gate, refusal, write

import quality_gate

CLASSES = ["cat", "dog", "sea lion"]
RANDOM = np.random.default_rng(0)
TRUTH = (RANDOM.random((80, 3)) < 0.4).astype(int)
SCORES = (TRUTH + 2 * RANDOM.random((80, 3))) / 3
SAID = (SCORES >= 0.5).astype(int)
BASE = {"task": "multilabel", "thresholds": {"accuracy": 0, "macro_f1": 0, "recall": 0}}
TEXT = "task: multilabel\nread: {label_separator: '|'}\nthresholds: {accuracy: 0, precision: 0}\n"


def lists(matrix):
    return [[name for name, has in zip(CLASSES, row, strict=True) if has] for row in matrix]


def cells(spell):
    return pl.DataFrame({"id": range(80), "y_true": spell(TRUTH), "y_pred": spell(SAID)})


def columns(spell):
    sides = {"true": TRUTH, "pred": SAID}
    return pl.DataFrame(
        {
            f"{name}_{side}": spell(sides[side][:, n])
            for side in sides
            for n, name in enumerate(CLASSES)
        }
    )


BY_PATTERN = {"columns": {"truth": "*_true", "prediction": "*_pred"}}
FORMS = {
    "lists": ({}, lambda: cells(lists)),
    "JSON": ({}, lambda: [write("p.jsonl", cells(lists).write_ndjson())]),
    "JSON in CSV": ({}, lambda: cells(lambda m: list(map(json.dumps, lists(m)))).write_csv()),
    "Python in CSV": ({}, lambda: cells(lambda m: list(map(repr, lists(m)))).write_csv()),
    "separated": (
        {"read": {"label_separator": ";"}},
        lambda: cells(lambda m: ["; ".join(row) for row in lists(m)]).write_csv(),
    ),
    "arrays": ({"classes": CLASSES}, lambda: cells(lambda m: m)),
    "multi-hot lists": (
        {"classes": CLASSES},
        lambda: [write("p.jsonl", cells(lambda m: m.tolist()).write_ndjson())],
    ),
    "columns": (BY_PATTERN, lambda: columns(lambda c: c)),
    "booleans": (BY_PATTERN, lambda: columns(lambda c: c > 0)),
    "words": (BY_PATTERN, lambda: columns(lambda c: np.where(c, " True", "0.0")).write_csv()),
    "scores": (
        {"classes": CLASSES, "columns": {"score": "p"}, "cutoff": 0.5},
        lambda: cells(lists).with_columns(p=SCORES),
    ),
    "logits": (
        {"classes": CLASSES, "columns": {"score": "p"}, "cutoff": {"*": 0.5}, "scores": "logit"},
        lambda: cells(lists).with_columns(p=SCORES - 0.5),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms(form):
    settings, table = FORMS[form]
    report = gate(BASE | settings, table())
    expected = [sk.accuracy_score(TRUTH, SAID), sk.f1_score(TRUTH, SAID, average="macro")]
    expected += list(sk.recall_score(TRUTH, SAID, average=None))
    assert (report.classes, report.rows, report.confusion) == (CLASSES, 80, [])
    assert [check.value for check in report.checks] == pytest.approx(expected)
    counts = [[each[key] for key in ("tn", "fp", "fn", "tp")] for each in report.class_counts]
    assert counts == sk.multilabel_confusion_matrix(TRUTH, SAID).reshape(3, 4).tolist()


def test_bare_matrices_and_lists_of_indexes():
    indexes = [np.flatnonzero(row).tolist() for row in TRUTH]
    for truth in (TRUTH, indexes):
        for said, settings in ((SAID, {}), (SCORES, {"cutoff": 0.5})):
            report = quality_gate.check(BASE | settings, said, truth=truth)
            assert report.checks[0].value == sk.accuracy_score(TRUTH, SAID)


def test_an_empty_cell_has_no_labels_but_an_absent_row_has_no_truth():
    write("t.csv", "id,y_true\n1,a\n2,\n")
    config = TEXT + "truth: t.csv\ncolumns: {id: id}\n"
    table = "id,y_pred\n1,a\n2,\n3,a\n"
    assert "max_unlabelled" in refusal(config, table)
    report = gate(config + "max_unlabelled: 0.5", table)
    assert (report.rows, report.rows_unlabelled, report.checks[0].value) == (2, 1, 1)


def test_missing_and_strange_answers():
    table = "y_true,y_pred\na|b,a|b\nb,NA\na,a|z\n"
    assert_says(
        refusal(TEXT + "classes: [a, b]", table), "y_pred", "not in `classes`", "'z'", "line 4"
    )
    assert_says(refusal(TEXT, table), "y_pred is missing", "line 3")
    report = gate(TEXT + "invalid_predictions: wrong", table)
    assert [check.value for check in report.checks] == [1 / 3, 2 / 3, 1]
    assert "letter case" in refusal(TEXT, "y_true,y_pred\na,A\n")
    assert "label_separator" in refusal(BASE, "y_true,y_pred\na b,a\n")


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("1,0.7", "neither yes nor no"),
        ("1,", "is missing"),
        ("2,1", "neither"),
        (",1", "max_unlabelled"),
    ],
)
def test_a_class_s_column_holds_yes_or_no(row, words):
    assert_says(refusal(BASE | BY_PATTERN, f"a_true,a_pred\n1,1\n{row}\n"), words, "line 3")


def test_a_class_without_a_column_or_a_cutoff():
    table = "a_true,b_true,a_pred\n1,1,1\n"
    assert_says(refusal(BASE | BY_PATTERN, table), "nothing for the classes 'b'")
    config = BASE | {"cutoff": {0: 0.5, 1: 0.5}}
    assert "has none for '2'" in refusal(config, SCORES, truth=TRUTH)


def test_a_star_leaves_out_the_columns_with_another_role():
    write("t.csv", ",id,region,a,b\n0,k1,x,1,0\n1,k2,x,0,1\n")
    config = BASE | {"truth": "t.csv", "slices": [{"by": "region"}]}
    config["columns"] = {"truth": "*", "prediction": "*", "id": "id"}
    report = gate(config, "id,b,a\nk2,1,0\nk1,0,1\n")
    assert (report.classes, {check.value for check in report.checks}) == (["a", "b"], {1})


def test_an_audit_with_drift_and_a_baseline():
    days = ["2026-05-01", "2026-05-04"] * 40
    frame = cells(lists).with_columns(t=pl.Series(days), old=pl.Series(lists(1 - SAID)))
    config = BASE | {"columns": {"time": "t", "baseline": "old"}}
    config |= {"max_drift": {"macro_f1": 1}, "max_regression": {"macro_f1": 1}}
    config["audit"] = {"every": "day", "reference": {"from": "2026-05-01", "to": "2026-05-01"}}
    checks = {check.kind: check for check in gate(config, frame, as_of="2026-05-05").checks}
    now, then, old = (
        sk.f1_score(TRUTH[start::2], said[start::2], average="macro")
        for start, said in ((1, SAID), (0, SAID), (1, 1 - SAID))
    )
    assert checks["max_drift"].value == pytest.approx(now - then)
    assert checks["max_regression"].value == pytest.approx(now - old)


@pytest.mark.parametrize("size", [2, 4, 5, 7])
def test_any_number_of_classes_beside_a_baseline(size):
    sides = dict(zip(["true", "pred", "old"], RANDOM.integers(0, 2, (3, 200, size)), strict=True))
    table = {f"c{n}_{side}": sides[side][:, n] for side in sides for n in range(size)}
    config = {
        "task": "multilabel",
        "columns": {"truth": "*_true", "prediction": "*_pred", "baseline": "*_old"},
        "max_regression": {"recall": 1},
    }
    checks = gate(config, table).checks
    for side, found in {"pred": "candidate", "old": "baseline"}.items():
        expected = sk.recall_score(sides["true"], sides[side], average=None)
        assert [getattr(check, found) for check in checks] == pytest.approx(expected)
