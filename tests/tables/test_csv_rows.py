import csv
import io
import random

import numpy as np
import pytest
from opened import counts, opened, picked, read, refused
from support import HALF, assert_says, gate, write

ROWS = "y_true,y_pred\na,a\nb,b\n"


@pytest.mark.parametrize("seed", range(12))
def test_random_files_give_their_cells_lines_and_counts(seed):
    draw = random.Random(seed)
    separator, ending = draw.choice(",;\t"), draw.choice(["\n", "\r\n"])
    pieces = ["word ", "long text " * 9, "é", separator, '"', "\n", "\n\n"][: 4 + seed % 4]
    columns = draw.sample(["y_true", "y_pred", "text", "n"], 4)
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])

    def line(cells):
        out = io.StringIO()
        csv.writer(out, delimiter=separator, lineterminator=ending, quoting=quoting).writerow(cells)
        return out.getvalue()

    text, rows, numbers, number, blank = [line(columns)], [], [], 2, 0
    for n in range(12_000):
        row = {"y_true": draw.choice("ab"), "y_pred": draw.choice("ab"), "n": str(n)}
        row["text"] = "x" + "".join(draw.choices(pieces, k=4))
        written = line(row[column] for column in columns)
        if seed % 3 == 0 and draw.random() < 0.0002:
            row["text"] = '5" nail'
            written = separator.join(row[column] for column in columns) + ending
        if draw.random() < 0.002 or n == seed % 2:
            text.append(draw.choice(["", " ", separator * 3, separator * 6, '""']) + ending)
            number, blank = number + 1, blank + 1
        text.append(written)
        rows.append(row)
        numbers.append(number)
        number += written.count("\n")
    footer = ["Saved in May" + ending, ending, "End"] if seed % 2 else []
    content = "".join(text + footer).encode()
    with opened(content, columns, skip_footer=2 if footer else 0) as table:
        values, lines = picked(table, columns)
        found = table.row_counts()
    assert {name: list(each) for name, each in values.items()} == {
        name: [row[name] for row in rows] for name in columns
    }
    assert lines == numbers
    assert (found.blank, found.skipped) == ((blank + 1, 2) if footer else (blank, 0))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (ROWS, {}, (2, 0, 0)),
        ("\n" + ROWS + ",\n\n", {}, (4, 2, 0)),
        ('y_true,y_pred,t\na,a,"x\n\ny"\n', {}, (1, 0, 0)),
        (ROWS + "\nTotal,2\n\nEnd\n\n", {"skip_footer": 2}, (7, 3, 2)),
        ('y_true,y_pred\n",",","\n"""",""""\n"",""\n', {}, (3, 1, 0)),
        ("\na,a\n", {"header": ["y_true", "y_pred"]}, (2, 1, 0)),
        ("y_true,y_pred\n,\na b,\n\n,\n", {"label_separator": " "}, (4, 1, 0)),
        ("id,y_true,y_pred\n1,,\n,,\n", {"label_separator": " "}, (2, 1, 0)),
        ("y_true,y_pred\n", {}, (0, 0, 0)),
        ("y_true,y_pred\r\r\na,a\r\r\n", {}, (1, 0, 0)),
        ("n,y_true,y_pred\n1,1,1\n2,0,0\nTotal,1,1\n", {"skip_footer": 1}, (3, 0, 1)),
    ],
)
def test_every_row_is_counted(text, options, expected):
    assert counts(text, **options) == expected


@pytest.mark.parametrize("footer", ["a,b\n", "a,\n", "new,b\n", "b\n", "a,a\nEnd\n", " a , b \n"])
def test_a_footer_never_takes_a_row(footer):
    message = refused(ROWS + footer, skip_footer=footer.count("\n"))
    assert_says(message, "p.csv, line 4", "skip_footer", "own `read`")


def test_a_footer_is_judged_by_the_labels_of_every_shard():
    shards = [write("1.csv", ROWS + "End\n"), write("2.csv", "y_true,y_pred\nc,c\nb,b\n")]
    assert "2.csv, line 3" in refused(shards, skip_footer=1)


def test_a_footer_is_not_cut_off_the_truth_table():
    write("t.csv", "id,y_true\n1,a\n2,b\n3,b\n")
    assert "t.csv, line 4" in refused(["t.csv"], ["id", "y_true"], skip_footer=1)


def test_a_footer_without_label_columns_or_with_lists():
    scores = "id,s\n1,0.5\n2,0.7\n"
    assert "line 3" in refused(scores, ["id", "s"], skip_footer=1)
    assert counts(scores + "2 rows\n", ["id", "s"], skip_footer=1) == (3, 0, 1)
    assert "line 4" in refused(ROWS + "a b,b a\n", skip_footer=1, label_separator=" ")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y_pred\n\na\n\nb\n\n\n", [None, "a", None, "b"]),
        ("y_pred\r\na\r\n\r\nb\r\n \r\n", ["a", None, "b"]),
        ("y_pred\n,,\na\n", [None, "a"]),
        ('y_pred\na\n""\n\n', ["a", ""]),
    ],
)
def test_an_empty_line_of_one_column_is_a_missing_value(text, expected):
    assert read(text, ["y_pred"]) == {"y_pred": expected}


@pytest.mark.parametrize(
    "text",
    [
        'text,y_true,y_pred\n"Dear all,\nthanks, and again, sorry\nbye",a,a\nhello,b,b\n',
        'text,y_true,y_pred\n"one, two, three\nfour",a,a\nhello,b,b\n',
        'y_true,y_pred,text\na,a,"one\nfour, five, six"\nb,b,x\n',
        'y_true,y_pred,text\na,a,"one\na, five, six\n,,\nend"\nb,b,5" nail\n',
    ],
)
def test_text_of_several_lines_is_no_rows(text):
    assert gate(HALF, text).rows == 2


@pytest.mark.parametrize(
    "text",
    [
        'text,y_true,y_pred\n"x,a,b\ny",a,a\nz,b,b\n',
        'y_true,y_pred,text\r\na,a,"x\r\nb,,y\r\nb,a,z"\r\nb,b,x\r\n',
        'y_true,y_pred,text\na,a,"x\nb,a,y\nb,a,"z" w\nb,b,x\n',
        'n,y_true,y_pred,text,m\n"1,5",a,a,"x,1\n2,b,a,y","2,5"\n3,b,b,x,1\n',
        'y_true,y_pred\na,"a\nb,b\nb,a"\n',
    ],
)
def test_stray_quotes_swallow_no_rows(text):
    assert_says(refused(text), "line 2", "read.quote")


def test_without_labels_any_whole_line_may_be_a_row():
    text = 'id,s,text\n1,0.5,"one\ntwo, three, four\nfive"\n'
    assert "read.multiline" in refused(text, ["id", "s"])
    assert read(text, ["id"], multiline=True) == {"id": ["1"]}


@pytest.mark.parametrize("fault", ["b,b", "b,b,x,y", 'b,b,"x\nb,a,y"', "b,b,x\ry"])
def test_a_fault_below_many_long_records_has_its_line(fault):
    long = 'a,b,"one\ntwo\nthree"\n' * 30_000
    assert "line 90002:" in refused(f"y_true,y_pred,t\n{long}{fault}\n{long}".encode())


@pytest.mark.parametrize(
    ("name", "text", "options", "expected"),
    [
        (
            "p.txt",
            "\ufeffnot sure\n\nyes, really\nno\n\n",
            {},
            [["not sure", None, "yes, really", "no"]],
        ),
        ("p.txt", "\na b\nc d\n", {}, [[None, "a b", "c d"]]),
        ("p.txt", "tench, Tinca\ncock, Gallus\n", {}, [["tench, Tinca", "cock, Gallus"]]),
        ("p.txt", "a,b\nc,d\n", {}, [["a", "c"], ["b", "d"]]),
        ("p.txt", "a,b\nc,d\n", {"label_separator": ","}, [["a,b", "c,d"]]),
        ("p.txt", "\na b\n\n", {"label_separator": " "}, [[None, "a b", None]]),
        ("p.txt", "1 2\n3 4\n", {"label_separator": " "}, [["1 2", "3 4"]]),
        ("p.txt", "0,5\n0,7\n", {"decimal": ","}, [["0,5", "0,7"]]),
        ("p.txt", "   0.5   10.5\n  11.0    1.0\n", {}, [["0.5", "11.0"], ["10.5", "1.0"]]),
        ("p.tsv", "a, b\tx\nc, d\ty\n", {}, [["a, b", "c, d"], ["x", "y"]]),
        ("p.csv", "0,5;a\n0,7;b\n", {}, [["0,5", "0,7"], ["a", "b"]]),
        ("p.csv", '"a,b"\nc\n', {}, [["a,b", "c"]]),
    ],
)
def test_files_without_a_header(name, text, options, expected):
    with opened(text, name=name, header=False, **options) as table:
        assert table.is_unnamed
        assert table.columns == [str(n + 1) for n in range(len(expected))]
        assert [list(each) for each in picked(table, table.columns)[0].values()] == expected


def test_a_matrix_from_savetxt():
    matrix = np.random.default_rng(0).normal(size=(100, 3))
    np.savetxt("m.txt", matrix)
    found = read(["m.txt"], ["1", "2", "3"], header=False)
    assert (matrix == np.array(list(found.values()), float).T).all()


def test_a_short_row_without_a_header():
    assert "line 2" in refused("a,b\nc\na,b\n", ["1"], header=False)


def test_messages_stay_short():
    assert len(refused("y_true," * 50_000 + "y_pred\n" + "a," * 50_000 + "a\n")) < 300
    assert len(refused("x" * 300_000 + "\na\n")) < 500


def test_the_advice_names_the_setting():
    with opened(ROWS) as table, pytest.raises(Exception, match="under `slices`"):
        table.pick({"g": "region"}, setting="slices")


@pytest.mark.parametrize("width", [2, 3, 9, 70, 300])
def test_one_odd_line_is_found_at_any_byte(width):
    """A long row and a short one leave the file's count of separators as it should be."""
    draw = random.Random(width)
    header = ",".join(["y_true", "y_pred", *(f"x{n}" for n in range(width - 2))]) + "\n"
    for _ in range(25):
        longest = draw.choice([0, 3, 90])
        rows = [
            ",".join(["a", "b", *("x" * draw.randint(0, longest) for _ in range(width - 2))])
            for _ in range(30)
        ]
        at, joined = draw.randrange(1, 28), lambda lines: header + "\n".join(lines) + "\n"
        assert counts(joined(rows)) == (30, 0, 0)
        assert counts(joined([*rows[:at], "," * (width - 1), *rows[at:]])) == (31, 1, 0)
        long, short = rows[at] + ",x", rows[at + 1].replace(",", "", 1)
        odd = draw.sample([long, short], 2)
        assert f"line {at + 2}:" in refused(joined([*rows[:at], *odd, *rows[at + 2 :]]))


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_stray_quote_in_most_rows(separator):
    draw = random.Random(0)
    texts = ['5" nail', 'a "b" c', '"Hi" he said', "plain", '"two\nlines"', ""]
    rows = [["a", draw.choice(texts), draw.choice("ab")] for _ in range(40_000)]
    text = "".join(separator.join(row) + "\n" for row in [["y_true", "t", "y_pred"], *rows])
    expected = list(csv.DictReader(io.StringIO(text), delimiter=separator))
    found = read(text, ["y_true", "t", "y_pred"])
    assert [cell or "" for cell in found["t"]] == [row["t"] for row in expected]
    assert found["y_pred"] == [row["y_pred"] for row in expected]


def test_a_line_of_spaces_after_stray_quotes_is_blank():
    assert counts('5" nail\nb\n \n', ["1"], header=False) == (3, 1, 0)


@pytest.mark.parametrize(
    ("row", "cells"), [('5",6"', ['5"', '6"']), ('"Hi" he said,b', ["Hi he said", "b"])]
)
def test_a_pair_of_quotes_that_encloses_no_field(row, cells):
    assert [column[-1] for column in read(f"{ROWS}{row}\n").values()] == cells


def test_a_ragged_row_with_stray_quotes_is_told_to_check_them():
    assert_says(refused(f'{ROWS}"Hi" there\na,a\n'), "line 4: has 1 field", "Check its quotes")


@pytest.mark.parametrize("rows", ['b       b\nb       b"', 'b       "b"'])
def test_stray_quotes_swallow_no_rows_that_are_lined_up_with_spaces(rows):
    text = f'y_true  y_pred\na       "a\n{rows}\na       a\nb       b\n'
    assert_says(refused(text, separator=" "), "line 2: a quote opens here and swallows")


def test_a_quoted_value_keeps_its_spaces_among_lined_up_columns():
    assert read('y_true  y_pred\na       "x  y"\n', separator=" ")["y_pred"] == ["x  y"]
