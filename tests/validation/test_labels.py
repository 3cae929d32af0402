import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import DRAFT, HALF, PERFECT, assert_says, by_id, gate, refusal

WRONG = HALF + "invalid_predictions: wrong\n"


def table(rows):
    return "y_true,y_pred\n" + rows.replace(" / ", "\n") + "\n"


@pytest.mark.parametrize(
    ("config", "rows", "classes", "value"),
    [
        (HALF, '1,1.0 / "1",0.0 / 0,-0.0', ["0", "1"], 0.75),
        (HALF, "1,1.000000000000000000e+00 / 0,0.000000000000000000e+00", ["0", "1"], 1),
        (HALF, "01,1 / 1,01 / 2,2", ["1", "2", "01"], 1 / 3),
        (HALF, "1.10,1.1 / 1.1,1.1", ["1.1", "1.10"], 0.5),
        (HALF, "True,1 / TRUE,0 / false,0", ["false", "true"], 0.75),
        (HALF, "true,1 / 1,1 / 2,2", ["1", "2", "true"], 2 / 3),
        (HALF, "caf\u00e9,cafe\u0301 / \u00a0b , b", ["b", "caf\u00e9"], 1),
        (HALF + "classes: [a, A]", "a,A / A,A", ["a", "A"], 0.5),
        (HALF + "aliases: {A: a, NA: b}", "a,A / NA,b", ["a", "b"], 1),
        (HALF + "classes: [None, Mild]", "None,Mild / Mild,Mild", ["None", "Mild"], 0.5),
        (WRONG, "a,a / a, / a,n/a / a,junk / b,b", ["a", "b"], 0.625),
        (WRONG + "classes: [a, b]", "a,a / a,c / b,b", ["a", "b"], 0.75),
        (WRONG, "True,1 / False,0 / False,sorry", ["false", "true"], 0.75),
    ],
)
def test_what_a_label_means(config, rows, classes, value):
    report = gate(config, table(rows))
    assert (report.classes, report.checks[0].value) == (classes, pytest.approx(value))


@pytest.mark.parametrize(
    ("config", "rows", "words"),
    [
        (
            HALF,
            "a,a / b, / b,b / a,  ",
            ["y_pred is missing in 2 of 4 rows", "lines 3, 5", "invalid_predictions"],
        ),
        (
            HALF,
            "a,a *998 / b,b / ,b",
            ["y_true is missing in 1 of 1,000", "line 1001", "max_unlabelled: 0.001"],
        ),
        (HALF, "None,a / a,a / b,b", ["'None'", "classes", "max_unlabelled"]),
        (HALF, "a,NULL / a,a / b,b", ["'NULL'", "classes", "invalid_predictions"]),
        (HALF, "a,A / b,b", ["letter case", "aliases: {A: a}"]),
        (WRONG, "a,A / b,b", ["letter case"]),
        (
            HALF + "max_unlabelled: 0.5\nclasses: [None, a]",
            "none,a / None,None / a,a",
            ["letter case"],
        ),
        (WRONG + "classes: [fraud, b]", "fruad,b / b,b", ["'fruad'", "line 2", "'fraud'"]),
        (
            HALF + "classes: [a, b]",
            "a,c / b,b",
            ["y_pred is not in `classes`", "invalid_predictions"],
        ),
        (WRONG, "1,0.91 / 0,0.12", ["columns.score"]),
        (WRONG, "a, / b,", ["unlike every true label"]),
        (HALF, "1,1.0 / " + " / ".join(f"0,0.{n}1" for n in range(20)), ["columns.score"]),
        (HALF, "a,a / y_true,y_pred / b,b", ["header", "line 3"]),
        (HALF, 'a,a / \ufeffY_pred,"y_true" / b,b', ["header"]),
        (HALF, "\"['a', 'b']\",a / a,a", ["lists of labels"]),
        (HALF, "a|b,a / a,a / b,b", ["lists of labels"]),
        (HALF + "max_unlabelled: 1", ",a / ,b", ["no labelled rows"]),
        (HALF + "expect_rows: {min: 5}", "a,a / b,b", ["2 rows", "at least 5"]),
        (HALF + "expect_rows: {max: 1}", "a,a / b,b", ["2 rows", "at most 1"]),
        (HALF + "columns: {prediction: Y_TRUE}", "a,a / b,b", ["same column"]),
    ],
)
def test_refused(config, rows, words):
    assert_says(refusal(config, table(rows)), "p.csv", *words)


@pytest.mark.parametrize("task", ["", "task: multilabel\nread: {label_separator: +}\n"])
@pytest.mark.parametrize(
    "odd", ["\uff41", "a\0", "a \u200b", "\ufeffa", "a\xad", "a\U000e0001", "\x1b[1;31ma\x1b[0m"]
)
def test_a_label_that_only_looks_like_a_class_does_not_hide_its_misses(odd, task):
    config = task + "thresholds: {recall: {a: 0.9}}\n"
    rows = {"y_true": ["a", "a", "a", odd, "b"], "y_pred": ["a", "a", "a", "b", "b"]}
    message = refusal(config, rows)
    assert "width or hidden characters" in message
    assert gate(config + message.split("`")[1], rows).checks[0].value == 0.75
    assert gate({"thresholds": {"recall": {"a": 0.9}}, "classes": ["a", "b", odd]}, rows)


def test_true_and_1_answer_to_either_name():
    assert gate("thresholds: {recall: {true: 0.75, 0: 0.9}}", DRAFT)


def test_a_class_may_share_its_column_s_name():
    assert gate(HALF + "columns: {truth: spam}", "spam,y_pred\nspam,spam\nham,ham\n")


def test_rows_left_out_are_counted():
    report = gate(
        HALF + "max_unlabelled: 0.5\nwhere: {g: x}", "g,y_true,y_pred\nx,a,a\nx,b,b\nx,NA,b\nz,,\n"
    )
    assert (report.rows, report.rows_unlabelled, report.rows_filtered) == (2, 1, 1)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, 0, None], dtype="Int64"),
        pd.Series([1.0, 0.0, np.nan], dtype="float32"),
        pd.Series([True, False, None], dtype="boolean"),
        pd.Series([1, "0", None], dtype=object),
        pd.Series(["1", "0", None], dtype="category"),
        pd.Series(["1", "0", pd.NA], dtype="string"),
        pd.Series([b"1", b"0", None]),
    ],
    ids=lambda column: str(column.dtype),
)
def test_pandas_types(column):
    frame = pd.DataFrame({"y_true": [1, 0, 0], "y_pred": column})
    assert by_id(gate(WRONG, frame))["threshold/balanced_accuracy"].value == 0.75
    assert_says(refusal(HALF, frame), "y_pred is missing in 1 of 3 rows", "position 2")


def test_nested_cells_are_refused():
    assert "lists" in refusal(HALF, pl.DataFrame({"y_true": [[1], [0]], "y_pred": [1, 0]}))
    assert "lists" in refusal(HALF, pd.DataFrame({"y_true": [[1], [0]], "y_pred": [1, 0]}))


def test_25_000_classes_are_within_the_limit_and_an_id_is_not():
    labels = np.arange(200_000)
    report = gate(
        "thresholds: {recall: 1}",
        pl.DataFrame({"y_true": labels % 25_000, "y_pred": labels % 25_000}),
    )
    assert (report.verdict, len(report.checks)) == ("pass", 25_000)
    assert_says(
        refusal(HALF, pl.DataFrame({"y_true": labels, "y_pred": 1})), "y_true", "limit of 50,000"
    )


def test_a_leak_gets_a_note():
    assert_says(" ".join(gate(HALF, PERFECT).notes), "equal the truth", "rests on only 2 rows")
