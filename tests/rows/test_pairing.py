import numpy as np
import polars as pl
import pytest
from support import assert_says, gate, refusal, write

import quality_gate

ALL = "thresholds: {accuracy: 0}\n"
PAIRED = ALL + "pair: position\ntruth: t.csv\n"
WITH_ID = ALL + "columns: {id: id}\n"


def test_rows_are_paired_before_where():
    write("t.csv", "s,y_true\ntrain,a\ntest,a\ntest,b\n")
    report = gate(PAIRED + "where: {s: test}", "y_pred\nb\na\nb\n")
    assert (report.rows, report.rows_filtered, report.checks[0].value) == (2, 1, 1)
    write("t.csv", "y_true\na\na\nb\n")
    report = gate(PAIRED + "where: {s: test}", "s,y_pred\ntrain,b\ntest,a\ntest,b\n")
    assert (report.rows, report.inputs[1]["rows_filtered"], report.checks[0].value) == (2, 1, 1)


def test_tables_that_disagree_on_a_row_s_split():
    write("t.csv", "s,y_true\ntest,a\ntest,b\n")
    message = refusal(PAIRED + "where: {s: test}", "s,y_pred\ntest,a\ntrain,a\n")
    assert_says(message, "t.csv", "line 3", "needs a prediction")


def test_unequal_lengths_and_undefined_orders():
    write("t.csv", "y_true\na *3\n")
    assert_says(refusal(PAIRED, "y_pred\na *2\n"), "2 rows", "has 3")
    write("d/1.csv", "y_pred\na\n")
    write("d/2.csv", "y_pred\nb *2\n")
    assert "no defined order" in refusal(PAIRED, ["d"])
    assert gate(PAIRED, ["d/1.csv", "d/2.csv"]).checks[0].hits == 1


def test_a_lazy_frame_is_counted_before_it_is_paired():
    """Its reader does not know its length, and the empty lines of its partner are no rows."""
    write("t.csv", "s,y_true\nx,a\n\nx,b\ny,b\n")
    said = pl.LazyFrame({"y_pred": ["a", "b", "a", "b"]})
    report = gate(PAIRED + "where: {s: x}", said.head(3))
    assert (report.rows_read, report.rows, report.checks[0].value) == (3, 2, 1)
    assert_says(refusal(PAIRED, said), "has 4 rows", "t.csv has 3")
    assert_says(refusal(PAIRED, said.filter(y_pred="a")), "has 2 rows", "t.csv has 3")
    assert_says(refusal(PAIRED, said.clear()), "has 0 rows", "t.csv has 3")


def test_a_footer_is_not_paired():
    write("t.csv", "s,y_true\nx,a\nx,b\nTotal,2\n")
    config = ALL + "pair: position\ntruth: {path: t.csv, read: {skip_footer: 1}}"
    assert gate(config, pl.LazyFrame({"y_pred": ["a", "b"]})).checks[0].hits == 2


def test_ids_must_agree_where_both_tables_have_them():
    write("t.csv", "id,y_true\n1,a\n2,b\n")
    config = PAIRED + "columns: {id: id}"
    assert gate(config, "id,y_pred\n1,a\n2,b\n").rows == gate(config, "y_pred\na\nb\n").rows == 2
    assert_says(refusal(config, "id,y_pred\n2,b\n1,a\n"), "differs from the id", "'2'")


def test_a_baseline_by_position():
    config = {"max_regression": {"accuracy": 0}}
    report = quality_gate.check(config, [0, 1, 1], truth=[0, 1, 0], baseline=np.array([1, 0, 0]))
    assert (report.checks[0].candidate, report.checks[0].baseline) == (2 / 3, 1 / 3)


@pytest.mark.parametrize(
    ("setting", "table", "hits", "superseded"),
    [
        ("identical", "id,x,y_true,y_pred\n1,p,a,a\n1.0,q,a,a\n2,p,a,b\n2,p,a,b\n3,p,a,a\n", 2, 2),
        ("{latest: x}", "id,x,y_true,y_pred\n1,9,a,a\n1,10,a,b\n2,,a,a\n", 1, 1),
        ("{latest: x}", "id,x,y_true,y_pred\n1,2,a,a\n1,2,a,a\n1,1,a,b\n", 1, 2),
        (
            "{latest: x}",
            "id,x,y_true,y_pred\n1,2026-05-04T10:00+05:00,a,b\n1,2026-05-04T09:00Z,a,a\n",
            1,
            1,
        ),
    ],
)
def test_duplicates(setting, table, hits, superseded):
    report = gate(WITH_ID + f"duplicates: {setting}", table)
    assert (report.checks[0].hits, report.rows_superseded) == (hits, superseded)
    assert report.rows + superseded == report.rows_read == table.count("\n") - 1


@pytest.mark.parametrize(
    ("setting", "rows", "words"),
    [
        ("identical", "k7,1,a,a\nk7,1,a,b\n", ["other values", "'k7'", "lines 2, 3"]),
        ("{latest: x}", "k7,1,a,a\nk7,1,a,b\nk7,0,a,a\n", ["tie", "'k7'", "2 of 3"]),
        ("{latest: x}", "k7,1,a,a\nk7,,a,b\n", ["x is missing", "line 3"]),
        ("{latest: z}", "k7,1,a,a\n", ["no column 'z'"]),
        ("identical", ",1,a,a\n,1,a,a\n", ["no usable id"]),
    ],
)
def test_duplicates_that_cannot_be_settled(setting, rows, words):
    message = refusal(WITH_ID + f"duplicates: {setting}", "id,x,y_true,y_pred\n" + rows)
    assert_says(message, *words)


def test_latest_applies_to_the_tables_that_have_its_column():
    write("t.csv", "id,at,y_true\n1,1,b\n1,2,a\n")
    config = WITH_ID + "truth: t.csv\nduplicates: {latest: at}"
    report = gate(config, "id,y_pred\n1,a\n")
    assert (report.checks[0].value, report.inputs[1]["rows_superseded"]) == (1, 1)
    assert "p.csv: id is repeated" in refusal(config, "id,y_pred\n1,a\n1,b\n")


def test_latest_equals_sorting_and_keeping_the_last():
    random = np.random.default_rng(0)
    columns = {"id": random.integers(0, 3000, 5000), "at": random.permutation(5000)}
    frame = pl.DataFrame(
        columns | {name: random.integers(0, 2, 5000) for name in ("y_true", "y_pred")}
    )
    expected = gate(ALL, frame.sort("at").unique("id", keep="last"))
    assert gate(WITH_ID + "duplicates: {latest: at}", frame).confusion == expected.confusion


def test_an_ignore_mark_in_a_bare_truth():
    config = {"where": {1: {"not": [-100]}}, "thresholds": {"accuracy": 0}}
    report = quality_gate.check(config, [0, 1, -100], truth=[0, -100, 1])
    assert (report.rows_filtered, report.checks[0].value) == (1, 0.5)
