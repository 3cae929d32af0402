import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import HALF, assert_says, gate, read_json, refusal, run, write

JOINED = HALF + "columns: {id: id}\ntruth: t.csv\n"
COMPARED = "columns: {id: id}\nbaseline: b.csv\nmax_regression: {accuracy: 0}\n"
TRUTH = "id,y_true\n1,a\n2,b\n"


@pytest.mark.parametrize(
    ("extra", "truth", "table", "counts"),
    [
        ("", TRUTH, "id,y_pred\n 2.0,b\n1,a\n", (2, 0, 0)),
        (
            "",
            "id,y_true\n9007199254740993,a\n9007199254740992,b\n",
            "id,y_pred\n9007199254740992,b\n9007199254740993,a\n",
            (2, 0, 0),
        ),
        ("", "id,y_true\n01,a\n1,b\n+1,a\n", "id,y_pred\n1,b\n01,a\n+1,a\n", (3, 0, 0)),
        ("", "id,y_true\n2.1.0,a\n2.1,b\n", "id,y_pred\n2.1,b\n2.1.0,a\n", (2, 0, 0)),
        ("", TRUTH, "id,y_true,y_pred\n1,a,a\n2,,b\n", (2, 0, 0)),
        ("max_unlabelled: 0.4", TRUTH, "id,y_pred\n1,a\n2,b\n3,b\n", (2, 1, 0)),
        ("max_unlabelled: 0.4", TRUTH, "id,y_pred\n1,a\n2,b\n02,b\n", (2, 1, 0)),
        (
            "where: {m: x}",
            TRUTH + "3,a\n3,b\n",
            "id,m,y_pred\n1,x,a\n2,x,b\n4,z,b\n3,z,\n",
            (2, 0, 2),
        ),
        (
            "where: {m: x}",
            "id,m,y_true\n1,x,a\n2,x,b\n3,z,a\n",
            "id,y_pred\n1,a\n2,b\n3,b\n",
            (2, 0, 1),
        ),
        (
            "where: {m: x}",
            "id,m,y_true\n1,x,a\n2,x,b\n1,z,b\n",
            "id,m,y_pred\n1,x,a\n2,x,b\n1,z,a\n",
            (2, 0, 1),
        ),
    ],
)
def test_joined(extra, truth, table, counts):
    write("t.csv", truth)
    report = gate(JOINED + extra, table)
    assert (
        report.checks[0].value,
        (report.rows, report.rows_unlabelled, report.rows_filtered),
    ) == (1, counts)


@pytest.mark.parametrize(
    ("truth", "table", "words"),
    [
        (
            TRUTH + "k3,b\n",
            "id,y_pred\n1,a\n2,b\n",
            ["t.csv", "'k3'", "line 4", "needs a prediction"],
        ),
        (TRUTH, "id,y_pred\n1,a\n2,b\n3,b\n", ["y_true is missing", "1 of 3", "max_unlabelled"]),
        (TRUTH + "2,a\n", "id,y_pred\n1,a\n2,b\n", ["t.csv", "repeated", "'2'", "lines 3, 4"]),
        (TRUTH, "id,y_pred\n1,a\n2,b\n2.0,b\n", ["p.csv", "repeated"]),
        (TRUTH, "id,y_pred\n1,a\n ,b\n", ["p.csv", "empty", "line 3"]),
        (TRUTH, "id,y_true,y_pred\n1,a,a\n2,a,b\n", ["disagrees", "'a' against 'b'", "line 3"]),
        (TRUTH + "id,y_true\n", "id,y_pred\n1,a\n2,b\nid,y_pred\n", ["header"]),
    ],
)
def test_refused(truth, table, words):
    write("t.csv", truth)
    assert_says(refusal(JOINED, table), *words)


def test_ids_of_different_types_meet_but_never_through_a_float():
    truth = pl.DataFrame({"id": ["2", "1"], "y_true": ["b", "a"]})
    for ids in ([1, 2], [1.0, 2.0]):
        assert (
            gate(
                JOINED, pd.DataFrame({"id": ids, "y_pred": ["a", "b"]}).set_index("id"), truth=truth
            ).rows
            == 2
        )
    for ids in ([1.5, 2.0], [2.0**53, 2.0]):
        assert "no usable id" in refusal(
            JOINED, pl.DataFrame({"id": ids, "y_pred": "a"}), truth=truth
        )
    assert "'02'" in refusal(
        JOINED,
        pl.DataFrame({"id": [1, 2], "y_pred": "a"}),
        truth=truth.with_columns(id=pl.Series(["02", "1"])),
    )


def test_both_tables_may_call_their_column_label():
    write("t.csv", "id,label,region\n1,a,x\n2,b,x\n")
    report = gate(
        HALF
        + "truth: t.csv\ncolumns: {id: id, truth: label, prediction: label}\n"
        + "slices: [{by: region}]",
        "id,label\n1,a\n2,a\n",
    )
    assert [check.value for check in report.checks] == [0.5, 0.5]


def test_a_baseline_table():
    table = "id,y_true,y_pred\n1,a,a\n2,b,b\n"
    write("b.csv", "id,y_pred\n2,a\n1,a\n")
    assert gate(COMPARED, table).checks[0].value == 0.5
    write("b.csv", "id,y_pred\n1,a\n9,b\n")
    assert_says(refusal(COMPARED, table), "'9'", "'2'", "same rows")
    write("b.csv", "id,y_true,y_pred\n1,b,a\n2,b,b\n")
    assert "disagrees" in refusal(COMPARED, table)
    assert "both the predictions and the baseline" in refusal(COMPARED, table, baseline="./p.csv")
    assert "same column" in refusal(
        "columns: {baseline: Y_pred}\nmax_regression: {accuracy: 0}", table
    )


def test_a_baseline_table_of_scores():
    write("b.csv", "id,s\n2,0.9\n1,0.1\n")
    config = "columns: {id: id, score: s}\npositive: a\ncutoff: 0.5\nbaseline: b.csv\n"
    config += "max_regression: {accuracy: 0, roc_auc: 0}"
    assert [check.value for check in gate(config, "id,y_true,s\n1,a,0.8\n2,b,0.2\n").checks] == [
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("n: 3", 2),
        ("n: [3.0, 4]", 3),
        ("n: (missing)", 1),
        ("flag: TRUE", 3),
        ("x: 0.1", 2),
        ("x: 12345678", 1),
        ("text: b, n: 3", 1),
    ],
)
def test_where_compares_values_as_labels(where, rows):
    frame = pl.DataFrame(
        {
            "y_true": "a",
            "y_pred": "a",
            "n": [3, 3, 4, None],
            "flag": [True, True, True, False],
            "text": [" b", "a", "b ", None],
        }
    ).with_columns(x=pl.Series([0.1, 0.1, 12345678, float("nan")], dtype=pl.Float32))
    assert gate(f"thresholds: {{accuracy: 1}}\nwhere: {{{where}}}", frame).rows == rows


def test_where_must_match():
    table = "split,y_true,y_pred\ntest,a,a\n"
    assert_says(refusal(HALF + "where: {split: [test, tset]}", table), "line 2", "'tset'", "'test'")


@pytest.mark.parametrize("last", [2**32 + 1, 2**63 + 1, -1, "01", "x"])
def test_an_odd_id_far_down_meets_only_itself(last):
    ids, labels = [*range(300), last], ["a"] * 300 + ["b"]
    rows = [f"{key},{label}\n" for key, label in zip(ids, labels, strict=True)]
    write("t.csv", "id,y_true\n" + "".join(rows[299::-1] + rows[300:]))
    report = gate(JOINED, "id,y_pred\n" + "".join(rows))
    assert report.confusion == [("a", "a", 300), ("b", "b", 1)]


def test_a_join_in_partitions_gives_the_counts_of_pandas():
    random = np.random.default_rng(0)
    truth, said = (
        pd.DataFrame({"id": random.permutation(300_000), name: random.choice([*"abc"], 300_000)})
        for name in ("y_true", "y_pred")
    )
    truth.to_csv("t.csv", index=False)
    said.to_csv("p.csv", index=False)
    scarce = {"POLARS_JOIN_MEMORY_GRANT_FRACTION": "0.00001"}
    run("check", write("gate.yaml", JOINED), "p.csv", "--json", "r.json", env=scarce)
    expected = truth.merge(said).value_counts(["y_true", "y_pred"]).to_dict()
    cells = read_json("r.json")["confusion"]
    assert {(cell["truth"], cell["prediction"]): cell["rows"] for cell in cells} == expected
