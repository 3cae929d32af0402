"""Tables, queries and Parquet files on Spark."""

import glob
import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from quality_gate.errors import optional, reason, refusal
from quality_gate.tables.engines.frames import from_frame
from quality_gate.tables.engines.spark_files import WHOLE, Cluster, read_shards
from quality_gate.tables.faults import refusing
from quality_gate.tables.formats import stated_format
from quality_gate.tables.formats.joined import refuse_joined
from quality_gate.tables.lakes import find_lake, read_lake_on_spark
from quality_gate.tables.periods import pruned
from quality_gate.tables.reading import Reading
from quality_gate.tables.sources import Disk, Store, confirm_unchanged, identify
from quality_gate.tables.sources.folders import combined, list_files
from quality_gate.tables.table import Table
from quality_gate.text import redact

_UNREAD = "Spark cannot read it"


def connect(url: str) -> Any:
    """A session with a master, or with a Spark Connect server."""
    builder = optional("pyspark.sql", "spark").SparkSession.builder.appName("quality-gate")
    with refusing("", f"Spark at {url.partition(';')[0]} cannot be reached"):
        if not url.startswith("sc://"):
            quiet = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
            return builder.master(url).config(map=quiet).getOrCreate()
        from pyspark.sql.connect.client import SparkConnectClient
        from pyspark.sql.connect.session import SparkSession

        # By default a refused connection is tried for ten minutes, even in building the session.
        probe = SparkConnectClient(url, retry_policy={"max_retries": 3})
        probe._analyze("spark_version")
        probe.close()
        session = SparkSession(url)
        session.client.set_retry_policies(probe.get_retry_policies())
        return session


def read_spark_table(name: str, reading: Reading) -> Table:
    """A table or view of the cluster's catalog."""
    with refusing(name, _UNREAD):
        frame = reading.spark.read.options(**WHOLE).table(name)
        return from_frame(frame, reading, f"table {redact(name)}", key=name.lower())


def read_spark_query(query: str, reading: Reading) -> Table:
    """Spark runs a command as soon as it is parsed, but its grammar has none in a subquery."""
    from pyspark.errors import ParseException

    name, select = "the query", query.strip().removesuffix(";")
    with refusing(name, _UNREAD):
        try:
            frame = reading.spark.sql(f"SELECT * FROM (\n{select}\n)")
        except ParseException as error:
            problem = f"is not one SELECT statement, and a gate is read-only ({reason(error)})"
            raise refusal(name, problem) from None
        return from_frame(frame, reading, name, key=select)


def read_spark(sources: list[str], folder: Path, reading: Reading, version: str | None) -> Table:
    """Parquet files, a Delta or Iceberg table, or a name in the catalog."""
    name = redact(", ".join(sources))
    paths = [source if "://" in source else os.path.abspath(folder / source) for source in sources]
    is_word = "/" not in name and not glob.has_magic(name) and not stated_format(name, reading)
    if is_word and len(sources) == 1 and not version and not os.path.exists(paths[0]):
        return read_spark_table(sources[0], reading)
    with refusing(name, _UNREAD):
        places = [_locate(path, reading) for path in paths]
        if lake := find_lake(places, version):
            return read_lake_on_spark(lake, reading)
        listing = combined([list_files(store, path) for store, path in places])
        for file in listing.files:
            _refuse_other_format(file.name, reading)
        needed = pruned(listing, reading, by_statistics=False)
        for file in needed.files:
            if isinstance(file.store, Disk):
                refuse_joined(file.name, Path(file.location))
        table = from_frame(read_shards(needed.files, reading), reading, name)
        is_here = all(isinstance(store, Disk) for store, _ in places)
        is_hashed = reading.hashes_all and is_here
        return replace(
            table,
            parts=[replace(part, read_keys=part.read_keys | {"format"}) for part in table.parts],
            identity=identify(needed.files, reading) if is_hashed else table.identity,
            keys=frozenset(file.key for file in listing.files),
            passed_over=needed.passed_over,
            is_partial=len(needed.files) < len(listing.files),
            confirm_unchanged=partial(confirm_unchanged, needed.files),
        )


def _locate(path: str, reading: Reading) -> tuple[Store, str]:
    if "://" not in path and (os.path.exists(path) or next(glob.iglob(path, recursive=True), None)):
        return Disk(reading), path
    _refuse_other_format(path, reading)
    cluster = Cluster(path, reading.spark)
    return cluster, cluster.path


def _refuse_other_format(name: str, reading: Reading) -> None:
    if stated_format(name, reading) not in (None, "parquet") and ".metadata.json" not in name:
        problem = "on Spark, only tables and Parquet are read: its CSV reader accepts broken rows"
        raise refusal(name, problem, "Convert the file, or leave out --spark.")
