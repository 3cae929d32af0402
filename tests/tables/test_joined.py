"""Files that `cat` has joined. Laid out alike, they parse, and the wrong part would go unseen."""

import gzip
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from support import assert_says, gate, refusal, write

ALL = "thresholds: {accuracy: 1}\n"
JOINED = ("holds several files", "their folder")
RIGHT = pl.DataFrame({"y_true": ["a", "b"], "y_pred": ["a", "b"]})
WRONG = RIGHT.with_columns(pl.col("y_pred").reverse())


def by_pyarrow(frame, path):
    options = {"row_group_size": 500, "compression": "none", "write_page_index": True}
    pytest.importorskip("pyarrow.parquet").write_table(frame.to_arrow(), path, **options)


def by_feather(frame, path):
    rows = frame.to_arrow()
    with pytest.importorskip("pyarrow.ipc").new_file(path, rows.schema) as writer:
        writer.write_table(rows, 500)


def by_duckdb(frame, path):
    frame.write_parquet(path + ".in")
    rows = pytest.importorskip("duckdb").read_parquet(path + ".in")
    rows.write_parquet(path, compression="uncompressed")


WRITERS = {
    "parquet": lambda frame, path: frame.write_parquet(path, compression="uncompressed"),
    "arrow": pl.DataFrame.write_ipc,
    "stream": pl.DataFrame.write_ipc_stream,
    "pyarrow": by_pyarrow,
    "feather": by_feather,
    "duckdb": by_duckdb,
}


def saved(frame, writer="parquet"):
    WRITERS[writer](frame, "saved")
    return Path("saved").read_bytes()


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("others", [[WRONG], [WRONG, RIGHT], [WRONG.clear()], [WRONG[[0] * 2000]]])
def test_any_shard_is_refused(writer, others):
    right, rest = saved(RIGHT, writer), b"".join(saved(each, writer) for each in others)
    write("d/0", right)
    write("d/1", right)
    assert gate(ALL, Path("d")).rows == 4
    for content in (right + rest, rest + right, gzip.compress(right) + gzip.compress(rest)):
        write("d/1", content)
        assert_says(refusal(ALL, Path("d")), "d/1", *JOINED)


@pytest.mark.parametrize("writer", ["parquet", "arrow"])
def test_a_joint_far_from_the_start(writer):
    noise = pl.Series("noise", [np.random.default_rng(0).bytes(2**25), b""])
    right, wrong = (saved(each.with_columns(noise), writer) for each in (RIGHT, WRONG))
    assert_says(refusal(ALL, right + wrong, "p"), *JOINED)


@pytest.mark.parametrize("writer", WRITERS)
def test_the_rows_of_a_sound_file_are_not_searched(writer):
    text = pl.int_range(pl.len()).cast(pl.String) + "PAR1PAR1ARROW1ARROW1"
    rows = RIGHT[[0, 1] * 1000].select(pl.int_range(pl.len()).alias("n"), pl.all(), text=text)
    assert gate(ALL, saved(rows, writer), "p").rows == 2000


def test_an_old_footer_does_not_hide_new_rows():
    old, new = (pl.lit(datetime(year, 3, 1)).alias("t") for year in (2020, 2026))
    write("d/0.parquet", saved(RIGHT.with_columns(new)))
    write("d/1.parquet", saved(WRONG.with_columns(new)) + saved(RIGHT.with_columns(old)))
    config = ALL + "columns: {time: t}\naudit: {every: day, lookback: 0}"
    assert_says(refusal(config, Path("d"), as_of="2026-03-02"), "d/1.parquet", *JOINED)


def test_on_spark(spark):
    spark.createDataFrame(RIGHT.rows(), RIGHT.columns).write.parquet(str(Path("d").resolve()))
    assert gate(ALL, Path("d"), spark=spark).rows == gate(ALL, Path("d")).rows == 2
    write("d/z.parquet", saved(RIGHT) + saved(WRONG))
    assert_says(refusal(ALL, Path("d"), spark=spark), "z.parquet", *JOINED)
