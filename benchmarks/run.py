"""The jobs of docs/performance.md, which has the method."""

import argparse
import compileall
import json
import os
import secrets
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from timing import once, race

HERE = Path(__file__).resolve().parent
K, M = 1_000, 1_000_000
FLOORS = {"balanced_accuracy": 0.5, "recall": 0.01}
JOINED = ("unlabelled", "truth")
SCORED = {"columns": {"score": "score"}, "positive": 1}
IMPORTS = """
import gc, os
gc.disable()
os.environ["OPENBLAS_NUM_THREADS"] = "1"
import narwhals, pandera.pandas, polars, scipy.special, typer, yaml
os._exit(0)
"""
PEERS = {
    "sklearn": "pandas scikit-learn",
    "formats": "pandas scikit-learn pyarrow python-calamine polars xlsxwriter",
    "rapidstats": "rapidstats pyarrow",
    "pycm": "pycm",
    "evidently": "evidently pandas<3",
    "mlflow": "mlflow",
    "fairlearn": "fairlearn pyarrow",
    "sliceline": "sliceline pandas pyarrow",
}


def table(name):
    """Made in a process of its own, so that this one's memory stays out of the figures."""
    if not (WORK / name).exists():
        subprocess.run([python("formats"), HERE / "tables.py", WORK, str(SEED), name], check=True)
    return str(WORK / name)


def python(peer):
    folder = OPTIONS.peers / peer
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *PEERS[peer].split()], check=True)
    return folder / "bin/python"


def peer(name, *arguments):
    script = "sklearn" if name == "formats" else name
    return [python(name), HERE / f"peers/with_{script}.py", *arguments]


def config(name, **settings):
    path = WORK / f"{secrets.token_hex(4)}.yaml"
    settings = {"predictions": table(name), "thresholds": FLOORS, **settings}
    path.write_text(json.dumps({key: value for key, value in settings.items() if value}))
    return path


def command(*arguments):
    return [Path(sys.executable).with_name("quality-gate"), *arguments]


def check(name, **settings):
    return command("check", config(name, **settings))


def joined(rows):
    predictions, truth = (f"{rows}-2-id-{part}.csv" for part in JOINED)
    return check(predictions, truth=table(truth), columns={"id": "id"})


def audit(*configs):
    return command("audit", *configs, "--as-of", "2027-01-01")


def main_job():
    small, large = f"{10 * K}-2.csv", f"{10 * M}-2-id-score-slice20.csv"
    for title, name in {
        "CSV, 10k rows": small,
        "CSV, 1M rows, 10 text classes": f"{M}-10.csv",
        "CSV, 10M rows, 5 columns": large,
        "CSV, 2M rows with text of several lines": f"{2 * M}-2-text.csv",
    }.items():
        race(title, check(name), "scikit-learn", peer("sklearn", table(name)))
    race("CSV, 10k rows", check(small), "its imports alone", [sys.executable, "-c", IMPORTS])
    race("CSV, 10k rows", check(small), "pycm", peer("pycm", table(small)))
    for title, name in {"CSV, 10k rows": small, "CSV, 10M rows, 5 columns": large}.items():
        race(title, check(name), "rapidstats", peer("rapidstats", "labels", table(name)))


def formats():
    for title, name in {
        "Parquet, 10M rows": f"{10 * M}-2.parquet",
        "JSON Lines, 1M rows": f"{M}-2.jsonl",
        "Excel, 1M rows": f"{M}-2.xlsx",
        "CSV, 1M rows, 200 columns": f"{M}-2-wide.csv",
    }.items():
        race(title, check(name), "scikit-learn", peer("formats", table(name)))
    theirs = peer("formats", *(table(f"{10 * M}-2-id-{part}.csv") for part in JOINED))
    race("Two CSVs joined, 10M rows", joined(10 * M), "scikit-learn", theirs)


def outputs():
    folder = WORK / "outputs"
    subprocess.run([python("formats"), HERE / "outputs.py", folder, str(SEED)], check=True)
    script = [python("formats"), HERE / "peers/with_sklearn_outputs.py"]
    scores, truth = str(folder / "scores.npy"), str(folder / "truth.npy")
    for title, job, metric in [("Top 5", "top5", "top_5_accuracy"), ("ROC AUC", "auc", "roc_auc")]:
        ours = check(scores, truth=truth, pair="position", thresholds={metric: 0})
        race(f"{title}, 50,000 x 1,000 .npy", ours, "scikit-learn", [*script, job, scores, truth])
    wide, f1 = (
        str(folder / "columns.parquet"),
        {"task": "multilabel", "thresholds": {"macro_f1": 0}},
    )
    ours = check(wide, columns={"truth": "*_true", "prediction": "*_pred"}, **f1)
    race("F1, 1M rows x 50 labels", ours, "scikit-learn", [*script, "columns", wide])
    for title, name in {"Parquet": "lists.parquet", "JSON Lines": "lists.jsonl"}.items():
        path = str(folder / name)
        theirs = [*script, "lists", path]
        race(f"The same as lists, in {title}", check(path, **f1), "scikit-learn", theirs)
    columns = {"truth": "*_true", "score": "*_score"}
    ours = check(wide, task="multilabel", columns=columns, thresholds={"roc_auc": 0})
    race("ROC AUC, 1M rows x 50 labels", ours, "rapidstats", peer("rapidstats", "multilabel", wide))


def evidence():
    name = f"{10 * M}-2-score.parquet"
    ours = check(name, thresholds={"roc_auc": 0.5}, **SCORED)
    race("ROC AUC, 10M rows", ours, "rapidstats", peer("rapidstats", "auc", table(name)))
    name = f"{M}-2-slice20.parquet"
    ours, theirs = (
        check(name, slices=[{"by": "slice20"}]),
        peer("rapidstats", "bootstrap", table(name)),
    )
    race("20 slices with bounds, 1M rows", ours, "rapidstats bootstrap", theirs)
    ours = check(name, thresholds=None, slices=[{"by": "slice20", "max_gap": {"recall": {1: 1}}}])
    race("A gap over 20 groups, 1M rows", ours, "fairlearn", peer("fairlearn", table(name)))
    name = f"{M}-2-features.parquet"
    ours = [*check(name), "--explore"]
    race("`--explore`, 1M rows x 10 columns", ours, "sliceline", peer("sliceline", table(name)))


def platforms():
    name, floors = f"{10 * K}-10.csv", {"accuracy": 0.5, "recall": 0.5}
    title, mlflow = "CSV, 10k rows, 10 text classes", peer("mlflow", table(name))
    race(title, check(name), "Evidently", peer("evidently", table(name)))
    once(mlflow)  # which makes its store
    race(title, check(name, thresholds=floors), "MLflow", mlflow)


def scale():
    name = f"{100 * M}-2.parquet"
    race("Parquet, 100M rows", check(name), "rapidstats", peer("rapidstats", "labels", table(name)))
    name = f"{100 * M}-2-id-score-slice20.csv"
    theirs = peer("rapidstats", "labels", table(name))
    race("CSV, 100M rows, 5 columns", check(name), "rapidstats", theirs)
    race("Two CSVs joined, 100M rows", joined(100 * M), "10M rows", joined(10 * M))
    ours, tenth = check(f"{1000 * M}-2.shards"), check(f"{100 * M}-2.shards")
    race("A billion rows in shards", ours, "100M rows", tenth)


def features():
    schema = WORK / "schema.yaml"
    schema.write_text("columns: {score: {dtype: float64, checks: {greater_than: 0}}}")
    name = f"{10 * M}-2-score-y_prod-weight-slice20.csv"
    for title, ours in {
        "`where`": check(name, where={"slice20": [1, 2, 3]}),
        "A baseline": check(name, columns={"baseline": "y_prod"}, max_regression={"recall": 0.01}),
        "Sampling weights": check(name, columns={"weight": "weight"}, weights="sampling"),
        "A failing cutoff": check(name, **SCORED, cutoff=0.99, thresholds={"recall": 0.7}),
        "Your own schema": check(name, schema=str(schema)),
        "`--misses`": [*check(name, thresholds={"recall": 1}), "--misses", WORK / "misses.csv"],
    }.items():
        race(f"{title}, CSV, 10M rows", ours, "plain check", check(name))
    name = f"{10 * M}-2-patient.parquet"
    ours = check(name, columns={"cluster": "patient"})
    race("1M clusters, Parquet, 10M rows", ours, "plain check", check(name))
    name = f"{M}-100-slice1000.parquet"
    ours = check(name, slices=[{"by": "slice1000"}])
    race("1,000 slices by 100 classes, 1M rows", ours, "plain check", check(name))


def audits():
    timed, year = {"time": "time"}, {"every": "day", "last": 365, "timezone": "Europe/Paris"}
    for title, kind in {"Parquet": "parquet", "CSV": "csv"}.items():
        name = f"{10 * M}-2-time.{kind}"
        ours = audit(config(name, columns=timed, audit=year))
        race(f"365 daily windows, {title}, 10M rows", ours, "plain check", check(name))
    week = {"columns": timed, "audit": {"every": "day", "lookback": 7}}
    years, month = (audit(config(f"{days}-2.days", **week)) for days in (1095, 30))
    race("`lookback: 7`, three years of partitions", years, "one month", month)
    name = f"{10 * M}-2-id-retried-attempt.parquet"
    ours = check(name, columns={"id": "retried"}, duplicates={"latest": "attempt"})
    race("`duplicates: latest`, 10M rows", ours, "id check", check(name, columns={"id": "id"}))
    for runs in (10, 10_000):
        arguments = [table(f"{10 * K}-2.csv"), WORK / f"{runs}.db", str(runs)]
        subprocess.run([sys.executable, HERE / "history.py", *arguments], check=True)
    many, few = (command("history", WORK / f"{n}.db", "--html", os.devnull) for n in (10_000, 10))
    race("A history of 10,000 runs as HTML", many, "10 runs", few)


JOBS = (main_job, formats, outputs, evidence, platforms, scale, features, audits)
GROUPS = {job.__name__: job for job in JOBS}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"some of: {', '.join(GROUPS)}; default: all")
    parser.add_argument("--peers", type=Path, default=HERE / "data", help="for their environments")
    OPTIONS, SEED = parser.parse_args(), secrets.randbelow(10**6)
    compileall.compile_dir(Path(find_spec("quality_gate").origin).parent, quiet=1)
    print(
        f"Seed {SEED}\n\n| Job | quality-gate | Against | Theirs | Ratio |\n|---|---|---|---|---|"
    )
    for group in OPTIONS.groups or GROUPS:
        with tempfile.TemporaryDirectory() as folder:
            WORK = Path(folder)
            GROUPS[group]()
