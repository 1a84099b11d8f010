import csv
import gzip
import hashlib
import io
import random
import sys

import pytest

from auditor.errors import InputError
from auditor.reading.formats import delimited
from auditor.reading.read import read_table
from auditor.settings import ReadSettings

BODY = "1,x\n2,y\n3,x\n4,y\n"
MEANT = {"n": [1, 2, 3, 4], "g": ["x", "y", "x", "y"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n,g\n1,x\n2\n3,y\n", "Line 3 .* 1 cell where 2"),
        ('n,g\n1,"two\nlines"\n\n2,y,z\n3,y\n', "Line 5 .* 3 cells where 2"),
        ("n,g,h\n1,x,a\n2,y,b\n3,x", "Line 4 .* cut short"),
        ("n,g,h\n" + BODY, "Line 2 .* 2 cells where 3"),
        ("n,g\n1,x,a\n2,y,b\n3,x,b\n", "Line 2 .* 3 cells where 2"),
        ("n,g\n" + BODY * 100 + '5,"x\n6,y\n', "line 402 .* never closed.*--quote none"),
        ("n,g\n" + BODY * 100 + '5,"x\n6,"y"\n', "line 402 .* after a closing"),
        (BODY, "Line 1 looks like data.*--columns.*--no-header"),
        ("x,a\ny,a\nx,b\ny,b\n", "Line 1 looks like data"),
        ("x,a\ny,b\nx,a\ny,b\ny,b\n", "Line 1 looks like data"),
        ("?,x\n" + BODY, "Line 1 looks like data"),
        ("c1,c2\nn,g\n" + BODY, "--header-row 1 or --header-row 2"),
        ("", "empty"),
        ("n,g\n", "no rows"),
        (("n,g\n" + BODY).encode("utf-16-le"), "--encoding utf-16-le"),
        (("n,g\n1,é\n" + BODY * 9000).encode() + b"5,\xe9\n", "Line 36,003 .* not utf-8 text.*--encoding"),
        (gzip.compress(("n,g\n" + BODY).encode(), mtime=0)[:-8], r"cut short or damaged at line \d"),
        (bytes(range(256)), "no table in a known format"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_refusals_name_the_line_and_the_way_out(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options", "notice"),
    [
        (BODY, {"columns": "n,g"}, ""),
        (BODY, {"columns": ["n", "g"]}, ""),
        ("|junk\n" + BODY, {"columns": "n,g"}, "Skipped line 1"),
        ("N,G\n" + BODY, {"columns": "n,g"}, ""),
        ("a,b\n" + BODY, {"columns": "n,g", "header_row": 1}, ""),
        ("c1,c2\nn,g\n" + BODY, {"header_row": 2}, "Skipped line 1"),
        ("n,g\nkg,\n" + BODY, {"header_row": 1}, "Skipped line 2"),
        ('"Odd title\nn,g\n' + BODY, {"header_row": 2}, "Skipped line 1"),
        ("Staff, by job, 2024\n\nn,g\n" + BODY, {}, "Skipped line 1"),
        ("n,g\n1,x\n2,y\n,\n \n3,x\n4,y\n", {}, "Skipped 1 empty row"),
        ("n,g\n1,x\n2,y\nn,g\n3,x\n4,y\n", {}, "Skipped 1 repeated header"),
        ("n,g\n" + BODY + "10,Total\n", {}, "totals"),
        ("n,g\n---,---\n" + BODY, {}, "Skipped line 2"),
        ("n,g\n-,\n" + BODY, {}, "Skipped line 2"),
        ("n,g,\n" + BODY, {}, ""),
        ("n   g\n 1  x \n2 y\n3 x\n4     y\n", {}, ""),
        ('n, g\n1, "x"\n2, "y"\n3, x\n4, y\n', {}, ""),
        ("n:g\n1:'x'\n2:y\n3:x\n4:y\n", {"separator": ":", "quote": "'"}, ""),
        (("n,g\n" + BODY).encode("utf-16-le"), {"encoding": "utf-16-le"}, ""),
    ],
)
def test_layouts(read, text, options, notice):
    found = read(text, **options)
    assert found.cells == MEANT
    assert notice in found.notices if notice else not found.notices


def test_numbered_names(read):
    assert read(BODY, header=False).cells == {"column1": MEANT["n"], "column2": MEANT["g"]}


def test_a_frame_saved_with_its_index(read):
    assert read(",g\n" + BODY).cells == {"Unnamed: 0": MEANT["n"], "g": MEANT["g"]}


def test_json_by_columns_is_refused(read):
    with pytest.raises(InputError, match="orient='records'"):
        read('{"n": {"0": 1, "1": 2}}', "table.json")


def test_columns_must_fit_the_file(read):
    with pytest.raises(InputError, match="3 names, but the table has 2"):
        read(BODY, columns="a,b,c")
    with pytest.raises(InputError, match="looks like a header"):
        read("n,g\n" + BODY, columns="a,b")


def test_a_header_without_evidence_is_reported(read):
    assert "--no-header" in read("Ann,Rome\nBob,Oslo\n").notices


def test_a_stray_word_in_the_first_row_is_no_second_header(read):
    assert read("n,g\nunknown,x\n" + BODY).cells["n"] == [None, 1, 2, 3, 4]


def test_windows_letters_far_into_the_file(read):
    found = read(("n,g\n" + BODY * 9000 + "5,Zoë €\n").encode("cp1252"))
    assert found.cells["g"][-1] == "Zoë €"
    assert "Windows-1252" in found.notices


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("word", ["é", "£5", "Köln", "Ísland", "it\u2019s"])
def test_one_foreign_letter_in_a_small_file(read, encoding, word):
    assert read(f"BMI,g\n1,{word}\n2,y\n".encode(encoding)).cells == {"BMI": [1, 2], "g": [word, "y"]}


def test_marks_inside_cells_are_kept(read):
    assert read('n, g\n1, "a, b"\n2, 5" nail\n').cells["g"] == ["a, b", '5" nail']
    assert read('n§g\n1§"a§b"\n2§c\n', separator="§").cells["g"] == ["a§b", "c"]


def test_standard_input(monkeypatch, cells):
    data = gzip.compress(("n,g\n" + BODY).encode())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    table, info = read_table("-", ReadSettings())
    assert cells(table) == MEANT
    assert (info.name, info.sha256) == ("standard input", hashlib.sha256(data).hexdigest())


def test_a_missing_file(tmp_path, read):
    with pytest.raises(InputError, match=r"Cannot read .*nope\.csv: No such file"):
        read(tmp_path / "nope.csv")


WORDS = [
    "red",
    "New York",
    "O'Brien",
    'say "hi"',
    "a,b",
    "a;b",
    "a|b",
    "two\nlines",
    "Zoë",
    "5 €uro",
    "NA",
    "a\tb",
]


def random_file(rng):
    """A file in a random dialect, and the cells that it means."""
    separator, rows = rng.choice(",;\t| "), rng.randint(8, 40)
    comma = separator != "," and rng.random() < 0.4
    makers = [
        lambda: (word := rng.choice(WORDS), word),
        lambda: (str(number := rng.randint(-99, 99_999)), number),
        lambda: (
            f"{(number := rng.randint(0, 10**7) / 100):,.2f}".translate({44: 46, 46: 44} if comma else {}),
            number,
        ),
        lambda: (day := f"20{rng.randint(10, 30)}-0{rng.randint(1, 9)}-{rng.randint(10, 28)}", day),
    ]
    columns = {"group": [(word := rng.choice("xy"), word) for _ in range(rows)]}
    for at in range(rng.randint(1, 6)):
        make = rng.choice(makers)
        columns[rng.choice(["c", "my col", "é"]) + str(at)] = [
            ("?", None) if rng.random() < 0.1 else make() for _ in range(rows)
        ]
    columns = dict(rng.sample(list(columns.items()), len(columns)))
    text = io.StringIO()
    quoting, end = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n"])
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end)
    if separator != " " and rng.random() < 0.2:
        text.write("Staff report" + end * 2)
    writer.writerows([columns, *([cell for cell, _ in row] for row in zip(*columns.values(), strict=True))])
    data = text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    meant = {name: [value for _, value in cells] for name, cells in columns.items()}
    return gzip.compress(data) if rng.random() < 0.2 else data, meant


@pytest.mark.parametrize("seed", range(150))
def test_random_tables_in_random_dialects_read_back(read, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", rng.choice([1, 100, 10**6]))
    data, meant = random_file(rng)
    assert read(data).cells == meant


@pytest.mark.parametrize(
    ("text", "options", "names", "rows"),
    [
        ("sex,when\n" + "".join(f"F,{day} Jan 2020 10:00 AM\n" for day in range(1, 29)), {}, "sex when", 28),
        ("sex,langs\n" + "F,Go;R;Py;Py\nM,R;C;Py;C\n" * 9, {}, "sex langs", 18),
        ("id,Yoga,Golf\n" + "1,Yoga,\n2,,Golf\n3,Yoga,Golf\n" * 9, {}, "id Yoga Golf", 27),
        ("sex,a,b,c\nF,absent,absent,absent\n" + "F,1,2,3\nM,4,5,6\n" * 9, {}, "sex a b c", 19),
        ("a,b\n-,-\n" + "1,2\n4,5\n" * 9, {}, "a b", 19),
        ("a,b\nabsent,absent\n" + "1,2\n4,5\n" * 9, {"missing": "absent"}, "a b", 19),
    ],
)
def test_ordinary_rows_are_taken_for_neither_header_nor_title(tmp_path, text, options, names, rows):
    (tmp_path / "t.csv").write_text(text)
    table, _ = read_table(tmp_path / "t.csv", ReadSettings.build(options))
    assert (list(table.columns), table.rows) == (names.split(), rows)
