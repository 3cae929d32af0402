import io
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from opened import counts, opened, picked, read, reading, refused
from scipy import sparse
from support import assert_says

from quality_gate.tables.formats.frames import from_values, indexes_differ

MATRIX = np.arange(6).reshape(3, 2) / 8


def saved(array, save=np.save, **arrays):
    out = io.BytesIO()
    save(out, *([] if array is None else [array]), **arrays)
    return out.getvalue()


@pytest.mark.parametrize("name", ["p.npy", "p.npz", "no_extension", None])
@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.array([3, 1], np.uint16), [3, 1]),
        (np.array(["café", "b"], ">U4"), ["café", "b"]),
        (np.array([b"a", b"bc"]), ["a", "bc"]),
        (np.array([True, False]), [True, False]),
        (np.array([[0.5], [0.25]]), [0.5, 0.25]),
        (np.array([["a", "b"], ["c", "d"]]), [["a", "b"], ["c", "d"]]),
        (np.zeros(0), []),
        (MATRIX > 0.2, (MATRIX > 0.2).tolist()),
        (np.asfortranarray(MATRIX), MATRIX.tolist()),
        *[(MATRIX.astype(kind), MATRIX.tolist()) for kind in ("f2", "f4", ">f8", np.longdouble)],
    ],
)
def test_an_array_is_one_unnamed_column(name, array, expected):
    source = saved(array, np.save if name == "p.npy" else np.savez) if name else array
    with opened(source, ["1"], name=name) as table:
        assert (table.is_unnamed, table.columns) == (True, ["1"])
        assert picked(table, ["1"])[0]["1"].to_list() == expected


def test_a_matrix_is_not_copied():
    matrix = np.ones((1000, 50), np.float32)
    with opened(matrix, ["1"]) as table:
        column = table.pick({"s": "1"}).to_native().collect(engine="in-memory")["s"]
    assert column.dtype == pl.Array(pl.Float32, 50)
    assert np.shares_memory(column.to_numpy(), matrix)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (saved(np.array(["a", None])), ["objects", "astype(str)"]),
        (saved(MATRIX)[:-8], ["(3, 2)", "cut short"]),
        (saved(MATRIX).replace(b"(3, 2), }" + b" " * 12, b"(3000000000000, 2), }"), ["claims"]),
        (saved(MATRIX) * 2, ["concatenate"]),
        (saved(np.ones((2, 2, 2))), ["(2, 2, 2)"]),
        (saved(np.float64(1)), ["shape ()"]),
        (saved(np.ones(2, complex)), ["complex"]),
        (saved(MATRIX).replace(b"'descr'", b"'descr("), ["damaged"]),
        (b"not an array", ["damaged"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refused_arrays(content, words):
    assert_says(refused(content, ["1"], name="p.npy"), "p.npy", *words)


def test_an_archive_has_a_column_for_each_array():
    arrays = {
        "y_true": [1, 0, 1],
        "p": MATRIX,
        "classes": ["a", "b"],
        "notes": [{}, {}, {}],
        "n": 3,
    }
    content = saved(None, np.savez_compressed, **arrays)
    assert read(content, ["y_true", "p"], name="p.npz") == {
        "y_true": [1, 0, 1],
        "p": MATRIX.tolist(),
    }
    assert_says(refused(content, ["y_true", "classes"], name="p.npz"), "2 rows", "has 3")
    assert_says(refused(content, ["notes"], name="p.npz"), "'notes'", "never unpickled")
    assert "damaged" in refused(content[:-30], name="p.npz")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["a", None, "b"], ["a", None, "b"]),
        ([1, None, 2**60 + 1], [1, None, 2**60 + 1]),
        ([0.5, 2**60 + 1], ["0.5", str(2**60 + 1)]),
        ([1, 0.5], [1, 0.5]),
        (["a", 1], ["a", "1"]),
        ([np.array(1), np.array(0)], [1, 0]),
        ([[1, 0], [0.5, 0.5]], [[1, 0], [0.5, 0.5]]),
        ([("a",), {"b"}, [], None], [["a"], ["b"], [], None]),
        ([["a"], "b"], ['["a"]', "b"]),
        (list(MATRIX), MATRIX.tolist()),
        (np.array(["a", None]), ["a", None]),
        (np.ma.masked_array([1, 2], [False, True]), [1, None]),
        (sparse.csr_matrix(MATRIX), MATRIX.tolist()),
        (pd.Series(["a", None], [5, 3], "category", "name"), ["a", None]),
        (pd.Series([1, None], dtype="Int64"), [1, None]),
        (pd.Categorical(["a", "b"]), ["a", "b"]),
        (pd.Index(["a", "b"]), ["a", "b"]),
        (pl.Series("name", ["a"]), ["a"]),
    ],
)
def test_bare_values(values, expected):
    table = from_values(values, reading())
    assert table.is_unnamed
    assert table.is_ordered
    assert picked(table, ["1"])[0]["1"].to_list() == expected


def test_dicts_and_records():
    columns = {"y_true": ["a", "b"], "y_pred": ["a", None]}
    assert read({"y_true": np.array(["a", "b"]), "y_pred": ["a", None], "seed": 1}) == columns
    assert read([{"y_true": "a", "y_pred": "a"}, {"y_true": "b"}]) == columns
    assert read(np.array([("a", 1)], [("y_true", "U1"), ("y_pred", int)]))["y_pred"] == [1]
    assert_says(refused({"y_true": [1, 2], "y_pred": [1]}), "1 row", "has 2")


def test_series_that_pandas_would_pair_otherwise():
    truth = pd.Series([1, 0])
    assert indexes_differ(truth, truth[::-1].to_frame())
    assert not indexes_differ(truth, truth.copy())
    assert not indexes_differ(truth[::-1], [1, 0])
    assert "indexes" in refused({"y_true": truth, "y_pred": truth[::-1]})


NESTED = [{"out": {"label": "a", "p": [0.5, 0.5]}}, {"out": None}, {"out": {"p": [1.0]}}]


@pytest.mark.parametrize("form", [list, pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_paths_into_structs(form):
    with opened(form(NESTED), ["out.label", "out.p"]) as table:
        assert table.paths() == ["out.label", "out.p"]
        found = picked(table, ["OUT.Label", "out.p"])[0]
    assert [list(each) for each in map(pl.Series.to_list, found.values())] == [
        ["a", None, None],
        [[0.5, 0.5], None, [1]],
    ]


def test_paths_into_the_structs_of_a_database():
    duckdb = pytest.importorskip("duckdb")
    with opened(duckdb.sql("select {'top': {'label': 'a'}} as out"), ["out.top.label"]) as table:
        assert table.paths() == ["out.top.label"]
        assert not table.has("out.label")
        assert table.pick({"p": "out.top.label"}).to_native().fetchall() == [("a",)]


def test_shards_whose_nested_types_differ_give_json():
    pl.DataFrame({"p": [[1, 0], None]}).write_parquet("a.parquet")
    pl.DataFrame({"p": np.array([[0.5, 0.5]])}).write_parquet("b.parquet")
    assert read(["a.parquet", "b.parquet"], ["p"]) == {"p": ["[1,0]", None, "[0.5,0.5]"]}
    assert counts(["a.parquet", "b.parquet"], ["p"]) == (3, 0, 0)


@pytest.mark.parametrize("form", ["p.parquet", "p.arrow", None])
def test_uuids_and_half_floats(form):
    pa = pytest.importorskip("pyarrow")
    from pyarrow import feather, parquet

    ids = [uuid.UUID(int=1), uuid.UUID(int=2)]
    source = pa.table(
        {
            "id": pa.array([each.bytes for each in ids], pa.uuid()),
            "label": [b"sixteen letters!"] * 2,
            "s": np.array([0.7, 0.1], np.float16),
        }
    )
    if form:
        (parquet.write_table if form == "p.parquet" else feather.write_feather)(source, form)
    with opened(Path(form) if form else source) as table:
        found = picked(table, ["id", "label", "s"])[0]
    assert list(found["id"]) == list(map(str, ids))
    assert found["label"][0] == b"sixteen letters!"
    assert found["s"].dtype == pl.Float16


def test_read_keys_depend_on_the_format():
    def keys(source, name=None):
        with opened(source, name=name) as table:
            return table.read_keys - {"decimal", "label_separator", "time_format"}

    assert keys(MATRIX) == set()
    assert keys(saved(MATRIX), "p.npy") == {"format"}
    assert keys('[{"a": 1}]', "p.json") == {"format", "encoding"}
    assert keys('{"rows": [{"a": 1}]}', "p.json") == {"format", "encoding", "records"}
    assert {"sheet", "records"}.isdisjoint(keys("a,b\n1,2\n", "p.csv"))
