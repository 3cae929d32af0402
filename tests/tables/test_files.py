import csv
import gzip
import io
import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from support import HALF, PERFECT, assert_says, gate, refusal, write

import quality_gate

RULES = {
    "columns": {"id": "id", "score": "s", "prediction": "y_pred"},
    "positive": 1,
    "thresholds": {"recall": 0.5, "roc_auc": 0.5, "log_loss": 1},
    "slices": [{"by": "note", "thresholds": {"accuracy": 0.5}}],
}


def delimited(frame, ending="\n", pad="", tail="", **dialect):
    out = io.StringIO()
    rows = [
        [f"{pad}{cell}{pad}" for cell in row] + [""] * len(tail)
        for row in [frame.columns, *frame.rows()]
    ]
    csv.writer(out, lineterminator=ending, **dialect).writerows(rows)
    return out.getvalue()


def saved(method, **options):
    def save(frame):
        out = io.BytesIO()
        getattr(frame, method)(out, **options)
        return out.getvalue()

    return save


def as_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


FORMS = {
    "plain.csv": (delimited, {}),
    "UPPER.CSV": (lambda f: delimited(f.rename(lambda name: f" {name.upper()} ")), {}),
    "windows.csv": (lambda f: "\ufeff" + delimited(f, "\r\n"), {}),
    "mac.csv": (lambda f: delimited(f, "\r"), {}),
    "doubled.csv": (lambda f: delimited(f, "\r\r\n"), {}),
    "unended.csv": (lambda f: delimited(f).rstrip(), {}),
    "quoted.csv": (lambda f: "\ufeff" + delimited(f, quoting=csv.QUOTE_ALL), {}),
    "roomy.csv": (lambda f: delimited(f, quoting=csv.QUOTE_ALL).replace('","', '", "'), {}),
    "padded.csv": (lambda f: delimited(f, pad=" "), {}),
    "gaps.csv": (
        lambda f: "\n,,\n" + delimited(f).replace("\n", '\n\n , ,,"",\n,,\n', 9) + "\n\n",
        {},
    ),
    "trailing.csv": (lambda f: delimited(f, tail=","), {}),
    "trailing_rows.csv": (lambda f: delimited(f, tail=",").replace(",\n", "\n", 1), {}),
    "trailing_header.csv": (lambda f: delimited(f).replace("\n", ",\n", 1), {}),
    "tabs.tsv": (lambda f: delimited(f, delimiter="\t"), {}),
    "pipes.txt": (lambda f: delimited(f, delimiter="|"), {}),
    "declared.csv": (lambda f: "sep=;\n" + delimited(f, delimiter=";"), {}),
    "index.csv": (lambda f: as_pandas(f).to_csv(), {}),
    "floats.csv": (lambda f: as_pandas(f).astype({"id": float, "y_pred": float}).to_csv(), {}),
    "german.csv": (
        lambda f: as_pandas(f).astype({"y_pred": float}).to_csv(sep=";", decimal=","),
        {},
    ),
    "latin.csv": (lambda f: delimited(f).encode("cp1252"), {"encoding": "cp1252"}),
    "unicode.txt": (
        lambda f: delimited(f, "\r\n", delimiter="\t").encode("utf-16"),
        {"encoding": "utf-16"},
    ),
    "titled.csv": (
        lambda f: "Results\n\n" + delimited(f) + "Total,,,9,\n\nEnd\n",
        {"skip_rows": 2, "skip_footer": 2},
    ),
    "bare.csv": (
        lambda f: "\ufeff" + delimited(f).partition("\n")[2],
        {"header": ["id", "y_true", "y_pred", "s", "note"]},
    ),
    "packed.csv.GZ": (lambda f: gzip.compress(delimited(f).encode()), {}),
    "packed.csv.zst": (saved("write_csv", compression="zstd"), {}),
    "p.parquet": (saved("write_parquet"), {}),
    "p.PQ": (
        lambda f: saved("write_parquet")(f.cast({"note": pl.Categorical, "y_pred": pl.Boolean})),
        {},
    ),
    "no_extension": (saved("write_parquet"), {}),
    "p.feather": (saved("write_ipc"), {}),
    "p.arrows": (saved("write_ipc_stream"), {}),
    "p.jsonl": (saved("write_ndjson"), {}),
    "python.jsonl": (
        lambda f: (
            "\ufeff" + "".join(json.dumps(r | {"x": float("nan")}) + "\r\n\n" for r in f.to_dicts())
        ),
        {},
    ),
    "lines.json.gz": (lambda f: gzip.compress(saved("write_ndjson")(f)), {}),
    "p.json": (
        lambda f: json.dumps([r | {"x": [float("inf")]} for r in f.to_dicts()], indent=2),
        {},
    ),
    "p.xlsx": (saved("write_excel", position="B3"), {}),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_and_dialect_gives_one_report(name):
    random = np.random.default_rng(list(FORMS).index(name))
    rows = int(random.integers(60, 200))
    frame = pl.DataFrame(
        {
            "id": random.permutation(rows),
            "y_true": random.integers(0, 2, rows),
            "y_pred": random.integers(0, 2, rows),
            "s": random.random(rows) ** 9,
            "note": random.choice(["café", "a, b; c", '5" nail', "NA", "007"], rows),
        }
    )
    save, read = FORMS[name]
    found, expected = (
        gate(RULES | ({"read": read} if read else {}), save(frame), name),
        gate(RULES, frame),
    )
    assert (found.rows, found.confusion) == (rows, expected.confusion)
    assert {c.id: c.value for c in found.checks} == pytest.approx(
        {c.id: c.value for c in expected.checks}, abs=1e-12
    )


HEAD = "y_true,y_pred,note\n"


@pytest.mark.parametrize(
    ("read", "text", "rows"),
    [
        ("", HEAD + 'a,a,5" nail\na,b,x\nb,b,7" nail\n', 3),
        ("", HEAD + 'a,a,"Hi" she said\nb,b,"x"\n', 2),
        ("", HEAD + 'a,a,"one\n\ntwo, three"\nb,b,x\n', 2),
        ("", 'note,y_true,y_pred\n"one\ntwo",a,a\nx,b,b\n', 2),
        ("", '"a\nnote",y_true,y_pred\nx,a,a\nx,b,b\n', 2),
        ("", HEAD + f'a,a,"{"long " * 100_000}\n"\nb,b,\n', 2),
        ("", "y_true,y_pred,x,x\na,a,1,2\nb,b,1,2\n", 2),
        ("", "y_true,y_pred\ntotal,total\ndate,date\ntotal,date\n", 3),
        ("read: {multiline: true}", HEAD + 'a,a,"one\nb,a,x\ntwo"\nb,b,x\n', 2),
        ("read: {quote: none}", HEAD + 'a,a,"one\nb,a,x\nb,b,two"\n', 3),
        ("read: {separator: ' '}", "y_true y_pred\na a\nb b\n", 2),
        ("read: {skip_footer: 0}", "y_true,y_pred\na,a\ntotal,total\n", 2),
    ],
    ids=lambda value: str(value)[:40],
)
def test_odd_but_sound(read, text, rows):
    assert gate(HALF + read, text).rows == rows


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("p.csv", HEAD + "a,a,x\na,b\nb,b,x,y\n", ["line 3", "2 fields"]),
        ("p.csv", HEAD + "a,a,x\nb,b,x,\nb,b,x\n", ["line 3", "4 fields"]),
        ("p.csv", HEAD + "a,a,x,\nb,b,x,\nb,b,x\n", ["line 4", "3 fields"]),
        ("p.csv", HEAD + 'a,a,"x\ny"\n\nb,,x\n', ["line 5", "y_pred"]),
        ("p.csv", HEAD + 'a,a,x\nb,b,"cut', ["line 3", "never closes"]),
        ("p.csv", HEAD + 'a,a,"x\nb,a,y"\nb,b,z\n', ["line 2", "read.quote", "read.multiline"]),
        ("p.csv", HEAD + "a,a,x\n" * 20_000 + "b,b,x\rb,a,y\n", ["line 20002", "carriage return"]),
        ("p.csv", "Results\n\n" + PERFECT, ["read.skip_rows: 2"]),
        ("p.csv", "n,y_true,y_pred\n1,1,1\n2,0,0\nTotal,1,1\n", ["line 4", "read.skip_footer"]),
        ("p.csv", PERFECT + "4 rows\n", ["line 6", "read.skip_footer"]),
        ("p.csv", "a,a\nb,b\n", ["read.header"]),
        ("p.csv", "y_true:y_pred\na:a\n", ["read.separator"]),
        ("p.csv", "y_true,y_prd\na,a\n", ["'y_pred'", "Did you mean 'y_prd'"]),
        ("p.csv", "y_true,y_pred,y_pred\na,a,b\n", ["appears 2 times"]),
        ("p.csv", "y_true,Y_pred,y_Pred\na,a,b\n", ["appears 2 times"]),
        (
            "p.csv",
            (HEAD + "a,a,x\n" * 20_000 + "b,b,é\n").encode("cp1252"),
            ["line 20002", "read.encoding"],
        ),
        ("p.csv", HEAD.encode("utf-16"), ["read.encoding"]),
        ("p.csv", "", ["empty"]),
        ("p.csv", HEAD + ",,\n", ["no rows"]),
        ("p.csv", b"PAR1....", ["read.format"]),
        ("p.csv.gz", gzip.compress(os.urandom(5000).hex().encode())[:-20], ["cut short"]),
        (
            "p.csv.zst",
            saved("write_csv", compression="zstd")(pl.DataFrame({"y_true": range(9999)}))[:-20],
            ["cut short"],
        ),
        ("p.parquet", "not a table", ["damaged"]),
        ("p.arrow", "not a table", ["damaged"]),
        ("p.xlsx", "not a table", ["damaged"]),
        (
            "p.jsonl",
            '{"y_true": 1, "y_pred": 1}\n' * 30_000 + '{"y_true": 1, "y_p',
            ["line 30001", "cut short"],
        ),
        ("p.jsonl", '{"y_true": 1, "y_pred": 1}\n' * 300 + "[1]\n", ["line 301", "no", "object"]),
        ("p.jsonl", '{"y_true": 1, "y_pred": 1, "y_pred": 0}\n', ["appears 2 times"]),
        (
            "p.jsonl",
            '{"y_true": 1, "y_pred": NaN}\n{"y_true": 1, "y_pred": 1}\n',
            ["y_pred is missing", "record 1"],
        ),
        ("p.json", '[{"y_true": 1, "y_pred": 1},\n{"y_true"', ["line 2"]),
        ("p.json", '[{"y_true": [1], "y_pred": 1}]', ["lists"]),
        ("p.json", '{"y_true": {"0": 1}, "y_pred": {"0": 1}}', ["records"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refused(name, content, words):
    assert_says(refusal(HALF, content, name), name, *words)


@pytest.mark.parametrize("fault", ["b,b", "b,b,x,y", 'b,b,"x', "b,b\nb,b,x,y"])
@pytest.mark.parametrize("line", [3, 43_690, 250_001])
def test_a_fault_is_found_anywhere_in_a_large_file(fault, line):
    lines = [HEAD.strip(), *["a,a,x"] * 250_000]
    lines[line - 1] = fault
    assert f"p.csv, line {line}:" in refusal(HALF, "\n".join(lines).encode())


def test_a_damaged_shard_is_named():
    frame = pl.DataFrame({"y_true": np.arange(50_000) % 7, "y_pred": np.arange(50_000) % 5})
    content = saved("write_parquet")(frame)
    write("out/a.parquet", content)
    write("out/b.parquet", content[:4] + bytes(200) + content[204:])
    assert_says(refusal(HALF, Path("out")), "b.parquet", "damaged")


def test_a_long_json_array_with_records_inside_its_records():
    rows = [
        {"y_true": n % 3, "y_pred": n % 2, "text": "},{", "parts": [{"a": 1}, {}]}
        for n in range(60_000)
    ]
    assert gate(HALF, json.dumps(rows), "p.json").confusion == [
        (t, p, 10_000) for t in "012" for p in "01"
    ]


def test_thousands_of_quoted_columns():
    rest = ',"x"' * 5000
    assert gate(HALF, f"y_true,y_pred{rest}\na,a{rest}\nb,b{rest}\n").rows == 2


def test_a_key_that_first_appears_far_down():
    lines = '{"y_pred": "a"}\n' * 500 + '{"Y_true": "a", "y_pred": "a"}\n'
    assert gate(HALF + "max_unlabelled: 1", lines, "p[1].jsonl").rows_unlabelled == 500


def test_a_folder_as_spark_writes_it():
    write("out/_SUCCESS", "")
    write("out/_temporary/part.csv", "junk")
    write("out/region=EU/.part-0.csv.crc", "junk")
    write("out/region=EU/part-0.csv", PERFECT)
    write("out/region=EU/part-1.csv", "")
    write("out/region=a%2Fb/part-0.csv", "y_pred,y_true\nb,a\nb,b\n")
    write(
        "out/region=__HIVE_DEFAULT_PARTITION__/part-0.parquet",
        saved("write_parquet")(pl.DataFrame({"y_true": ["a", "b"], "y_pred": "a"})),
    )
    report = gate(HALF + "slices: [{by: region}]", Path("out"))
    assert {check.slice["region"]: check.value for check in report.checks[1:]} == {
        "EU": 1,
        "a/b": 0.5,
        "(missing)": 0.5,
    }
    assert gate(HALF + "where: {region: EU}", Path("out")).rows == 4


def test_shards_of_different_types():
    for n, labels in enumerate([[0, 1], [0.0, 1.0], ["0", "1"]]):
        pl.DataFrame({"y_true": labels, "y_pred": labels}).write_parquet(f"part-{n}.parquet")
    assert gate(HALF + "predictions: part-*.parquet").confusion == [("0", "0", 3), ("1", "1", 3)]


def test_files_named_twice_or_not_at_all():
    os.symlink(write("a.csv", PERFECT), "b.csv")
    assert "twice" in refusal(HALF, ["a.csv", "b.csv"])
    assert "no such file" in refusal(HALF, ["a.csv", "lost-*.csv"])
    assert "empty" in refusal(HALF, [""])
    assert "not a set" in refusal(HALF, {1, 2})
    write("c.csv", "y_true\na\n")
    assert_says(refusal(HALF, ["a.csv", "c.csv"]), "c.csv", "'y_pred'")


def test_sheets():
    with xlsxwriter.Workbook("p.xlsx") as book:
        book.add_worksheet("Empty")
        for name, rows in {"Train": 3, "Test": 2}.items():
            sheet = book.add_worksheet(name)
            for n, row in enumerate(
                [
                    ["Results"],
                    ["y_true", "y_pred"],
                    *[[True, 1]] * rows,
                    [],
                    [False, 0],
                    ["Total", 9],
                ]
            ):
                sheet.write_row(n, 0, row)
    for read, advice in [
        ("", "read.sheet"),
        ("sheet: Tset", "'Test'"),
        ("sheet: Test, skip_rows: 1", "read.skip_footer"),
        ("sheet: Test, skip_footer: 1", "read.skip_rows: 1"),
    ]:
        assert advice in refusal(HALF + f"read: {{{read}}}" * bool(read), Path("p.xlsx"))
    assert (
        gate(HALF + "read: {sheet: Test, skip_footer: 1, skip_rows: 1}", Path("p.xlsx")).rows == 3
    )


@pytest.mark.parametrize("seed", range(6))
def test_random_damage_gives_no_crash_and_loses_no_row(seed):
    random = np.random.default_rng(seed)
    config = b"columns: {id: id}\nthresholds: {accuracy: 0.1, recall: {a: 0.1}}\n"
    config += b"slices: [{by: g, skip_below: 2}]\n"
    frame = pl.DataFrame(
        {
            "id": range(100, 140),
            "y_true": list("ab" * 20),
            "y_pred": list("aabb" * 10),
            "g": ["x y"] * 40,
        }
    )
    forms = {
        "p.csv": saved("write_csv"),
        "q.csv": saved("write_csv", quote_style="always"),
        "p.jsonl": saved("write_ndjson"),
    }
    forms |= {
        "p.json": saved("write_json"),
        "p.parquet": saved("write_parquet"),
        "p.xlsx": saved("write_excel"),
    }
    name, save = list(forms.items())[seed]

    def damaged(content):
        content = bytearray(content)
        for at in random.integers(0, len(content), random.integers(1, 4)):
            junk = random.choice(
                [b"", b'"', b",", b"\n", b"\r", b"\xff", b":", b"{", b"[", b"*", b"#", b" "]
            )
            content[at : at + random.integers(0, 2)] = junk
        return bytes(content)

    outcomes = set()
    for n in range(120):
        hurts_table = n % 3 > 0
        write("gate.yaml", config if hurts_table else damaged(config))
        try:
            report = quality_gate.check(
                "gate.yaml", write(name, damaged(save(frame)) if hurts_table else save(frame))
            )
            assert report.rows == 40 or not report
            outcomes.add(report.verdict)
        except quality_gate.GateError:
            outcomes.add("error")
    assert {"pass", "error"} <= outcomes
