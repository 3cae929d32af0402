"""The rows behind the checks that did not pass, against a plain filter of the table."""

import csv
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import gate, run, write

TRUE, SAID, OLD = pl.col("y_true"), pl.col("y_pred"), pl.col("old")
WRONG = TRUE != SAID
WAIVER = {"check": "threshold/recall/a", "limit": 0.1, "until": "2999-01-01", "reason": "Known"}
CASES = {
    "whole": ({"thresholds": {"macro_f1": 1}}, WRONG),
    "recall": ({"thresholds": {"recall": {"a": 1, "b": 0}}}, WRONG & (TRUE == "a")),
    "precision": ({"thresholds": {"precision": {"a": 1}}}, WRONG & (SAID == "a")),
    "f1": ({"thresholds": {"f1": {"c": 1}}}, WRONG & ((SAID == "c") | (TRUE == "c"))),
    "warned": ({"warn": {"specificity": {"b": 1}}}, WRONG & (SAID == "b")),
    "waived": ({"thresholds": {"recall": {"a": 1}}, "waivers": [WAIVER]}, WRONG & (TRUE == "a")),
    "inconclusive": ({"min_rows": 1000}, WRONG),
    "slice": (
        {"slices": [{"by": "g", "thresholds": {"accuracy": 0.6}}]},
        WRONG & pl.col("g").is_null(),
    ),
    "bins": (
        {"slices": [{"by": ["x", "flag"], "bins": {"x": [0.25]}, "thresholds": {"accuracy": 0.6}}]},
        WRONG & (pl.col("x") < 0.25),
    ),
    "regression": (
        {"columns": {"id": "id", "baseline": "old"}, "max_regression": {"recall": {"b": 0}}},
        WRONG & (TRUE == "b") & (OLD == "b"),
    ),
}


def table(rows=400):
    random = np.random.default_rng(0)
    x, (truth, guess) = random.random(rows), random.choice(["a", "b", "c"], (2, rows))
    made = {"id": np.arange(rows), "y_true": truth, "x": x, "flag": random.random(rows) < 0.5}
    made["y_pred"] = np.where(random.random(rows) < np.where(x < 0.25, 0.1, 0.8), truth, guess)
    made["old"] = np.where(random.random(rows) < 0.9, truth, guess)
    return pl.DataFrame(made).with_columns(
        g=pl.when(pl.col("x") >= 0.25).then(pl.col("id") % 2 / 2),
        day=pl.format("2026-01-0{}", pl.col("id") % 3 + 1),
    )


@pytest.fixture(params=["frame", "postgres", "spark"])
def judge(request):
    def judged(config, made, **options):
        config = {"columns": {"id": "id"}, "thresholds": {"accuracy": 0}} | config
        if request.param == "postgres":
            return gate(
                config | {"predictions": request.getfixturevalue("postgres")(made)}, **options
            )
        if request.param == "spark":
            made = request.getfixturevalue("spark").createDataFrame(made.to_arrow())
        return gate(config, made, **options)

    judged.engine = request.param
    return judged


@pytest.mark.parametrize("name", CASES)
def test_each_check_blames_its_own_rows(name, judge):
    if judge.engine == "spark" and name not in ("slice", "regression"):
        name = "whole"
    (config, blamed), made = CASES[name], table()
    expected = made.filter(blamed).select("id", "y_true", "y_pred").rows()
    found = judge(config, made).misses()[["id", "truth", "prediction"]]
    assert expected and list(found.itertuples(index=False, name=None)) == expected


def test_only_the_windows_that_did_not_pass(judge):
    made = table().with_columns(y_pred=pl.when(day="2026-01-03").then(TRUE).otherwise(SAID))
    config = {"columns": {"id": "id", "time": "day"}, "audit": {"every": "day", "last": 2}}
    found = judge(config | {"thresholds": {"accuracy": 0.9}}, made, as_of="2026-01-04").misses()
    assert list(found["id"]) == made.filter(WRONG, day="2026-01-02")["id"].to_list()
    assert set(found["window"]) == {"2026-01-02"}


def test_multilabel_with_the_surest_mistake_first(judge):
    rows = [(1, 1, 0, 0.4, 0.1), (2, 1, 1, 0.9, 0.01), (3, 0, 1, 0.8, 0.9), (4, 1, 0, 0.9, 0.2)]
    made = pl.DataFrame(rows, ["id", "a_true", "b_true", "a_p", "b_p"], orient="row")
    config = {"task": "multilabel", "columns": {"id": "id", "truth": "*_true", "score": "*_p"}}
    found = judge(config | {"cutoff": 0.5, "thresholds": {"macro_f1": 1}}, made).misses()
    assert found.values.tolist() == [
        [2, "a; b", "a", 0.01],
        [3, "b", "a; b", 0.8],
        [1, "a", "", 0.4],
    ]
    for rules, ids in [({"recall": {"a": 1}}, [1]), ({"accuracy": 1}, [2, 3, 1])]:
        assert (
            list(judge(config | {"cutoff": 0.5, "thresholds": rules}, made).misses()["id"]) == ids
        )
    assert list(judge(config | {"thresholds": {"roc_auc": {"b": 1}}}, made).misses()["id"]) == [2]


@pytest.mark.parametrize(
    "rules", [{"cutoff": 0.5, "thresholds": {"recall": 1}}, {"thresholds": {"roc_auc": 1}}]
)
def test_one_score_with_the_surest_mistake_first(rules):
    config = {"columns": {"score": "s"}, "positive": 1} | rules
    found = gate(config, "y_true,s\n1,0.3\n0,0.99\n1,0.1\n1,0.9\n0,0.1\n0,0.6\n").misses()
    assert found[["line", "score"]].values.tolist() == [[3, 0.99], [4, 0.1], [2, 0.3], [7, 0.6]]


def test_top_k_blames_the_rows_outside_it():
    scores = np.array([[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.8, 0.15, 0.05], [0.9, 0.1, 0]])
    found = gate({"thresholds": {"top_2_accuracy": 1}}, scores, truth=[1, 2, 2, 0]).misses()
    assert found.values.tolist() == [[2, "2", "0", 0.8], [1, "2", "0", 0.5]]


def test_abstentions_are_behind_coverage_alone():
    made, config = (
        "y_true,y_pred\na,a\na,b\na,?\nb,b\n,b\n",
        {"abstain": ["?"], "max_unlabelled": 1},
    )
    for rules, line in [({"coverage": 1}, 4), ({"coverage": 0, "recall": 1}, 3)]:
        assert list(gate(config | {"thresholds": rules}, made).misses()["line"]) == [line]


def test_a_gap_blames_its_two_slices():
    made = "truth,y_true,y_pred\nn,a,a *9\nn,a,b\nm,a,a *2\nm,a,b\ns,a,b\ns,b,b\n"
    found = gate("slices: [{by: truth, max_gap: {accuracy: 0.1}}]", made).misses()
    assert list(found["slice.truth"]) == ["n", "s"]


def test_the_command_writes_csv_that_no_spreadsheet_runs():
    write("gate.yaml", "thresholds: {accuracy: 1}\nslices: [{by: '=g'}]")
    rows = '=g,y_true,y_pred\n@sum(1),-1,+x\n" =1",+x,-1\nsecret,-1,+x\nok,-1,-1\n'
    done = run("check", "gate.yaml", "-", "--misses", "m.csv", input=rows)
    assert done.returncode == 1
    assert list(csv.reader(Path("m.csv").read_text().splitlines()))[:3] == [
        ["line", "truth", "prediction", "'=g"],
        ["2", "-1", "'+x", "'@sum(1)"],
        ["3", "'+x", "-1", "' =1"],
    ]


def test_shards_are_named_and_the_cap_is_stated():
    write("gate.yaml", "thresholds: {accuracy: 1}")
    for name in "12":
        write(f"t/{name}.csv", "y_true,y_pred\nb,b\na,b *60000\n")
    assert "limit of 100,000" in run("check", "gate.yaml", "t", "--misses", "m.parquet").text
    found = pl.read_parquet("m.parquet")
    assert (len(found), found.row(-1)) == (100_000, (str(Path("t/2.csv")), 40_002, "a", "b"))


def test_a_pass_has_no_misses():
    assert gate("thresholds: {accuracy: 0}", table()).misses().empty
    table().write_csv("t.csv")
    assert run("check", "gate.yaml", "t.csv", "--misses", "m.csv").returncode == 0
    assert Path("m.csv").read_text() == "line,truth,prediction\n"


def test_a_window_without_rows_in_an_audit_with_slices():
    made = table().filter(pl.col("day") != "2026-01-03")
    config = {"columns": {"id": "id", "time": "day"}, "audit": {"every": "day", "last": 2}}
    config |= {"thresholds": {"accuracy": 0.9}, "slices": [{"by": "flag"}]}
    found = gate(config, made, as_of="2026-01-04").misses()
    assert list(found["id"]) == made.filter(WRONG, day="2026-01-02")["id"].to_list()
