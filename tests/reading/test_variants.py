"""One small table, saved in every way that people save tables, gives the clean file's findings."""

import bz2
import csv
import gzip
import hashlib
import io
import lzma
import zipfile

import arff
import pandas as pd
import pytest
import xlwt

from auditor.errors import InputError


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def zipped(**files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def binary(write, **options):
    write(data := io.BytesIO(), **options)
    return data.getvalue()


def xlsx(top=0, **sheets):
    with pd.ExcelWriter(data := io.BytesIO(), engine="openpyxl") as book:
        for name, frame in sheets.items():
            frame.to_excel(book, sheet_name=name, index=False, startrow=top, startcol=top)
            if top:
                book.sheets[name]["A1"] = "Staff report"
    return data.getvalue()


def xls(frame):
    book = xlwt.Workbook()
    sheet, date = book.add_sheet("Staff"), xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for row, cells in enumerate([list(frame), *frame.to_numpy().tolist()]):
        for at, cell in enumerate(cells):
            if not pd.isna(cell):
                sheet.write(row, at, cell, *[date] * isinstance(cell, pd.Timestamp))
    return binary(book.save)


def as_arff(frame):
    kinds = [
        (name, {"pay": "REAL", "age": "INTEGER", "sex": ["Male", "Female"]}.get(name, "STRING"))
        for name in frame
    ]
    rows = frame.astype({"hired": str}).astype(object).where(frame.notna(), None).to_numpy().tolist()
    return arff.dumps({"relation": "staff", "attributes": kinds, "data": rows}).replace(
        "hired STRING", 'hired DATE "yyyy-MM-dd"'
    )


def pay(frame, form):
    return frame.assign(pay=frame.pay.map(form))


def sloppy(frame):
    return frame.assign(sex=[f" {sex.lower()}" if at % 7 == 0 else sex for at, sex in enumerate(frame.sex)])


NAMES = "job,pay,age,hired,city,sex"
EUROPEAN = {ord(","): ".", ord("."): ","}
VARIANTS = {
    "tabs.tsv": lambda f: text(f, sep="\t"),
    "pipes.txt": lambda f: text(f, sep="|"),
    "spaces.dat": lambda f: text(f, sep=" ", na_rep="?"),
    "crlf.csv": lambda f: text(f, lineterminator="\r\n"),
    "cr.csv": lambda f: text(f, lineterminator="\r"),
    "bom.csv": lambda f: text(f).encode("utf-8-sig"),
    "utf-16.txt": lambda f: text(f, sep="\t").encode("utf-16"),
    "windows.csv": lambda f: text(f, sep=";", decimal=",").encode("cp1252"),
    "quoted.csv": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "title.csv": lambda f: "Staff report\nExported,2024-05-01\n\n" + text(f),
    "padded-title.csv": lambda f: "Staff report,,,,,\n,,,,,\n" + text(f) + ",,,,,\n\n",
    "empty-column.csv": lambda f: text(f).replace("\n", ",\n"),
    "spaced-names.csv": lambda f: text(f.rename(columns=" {} ".format)),
    "question-marks.csv": lambda f: text(f, na_rep="?"),
    "case.csv": lambda f: text(sloppy(f)),
    "dollars.csv": lambda f: text(pay(f, "${:,.2f}".format)),
    "euros.csv": lambda f: text(pay(f, lambda x: f"{x:,.2f} €".translate(EUROPEAN)), sep=";"),
    "percent.csv": lambda f: text(pay(f, "{}%".format)),
    "day-first.csv": lambda f: text(f, date_format="%d/%m/%Y"),
    "month-names.csv": lambda f: text(f, date_format="%b %d, %Y"),
    "id-and-constant.csv": lambda f: text(f.assign(id=[f"P{at}" for at in f.index], firm="Acme")),
    "gzip.csv.gz": lambda f: gzip.compress(text(f).encode()),
    "bzip.csv.bz2": lambda f: bz2.compress(text(f).encode()),
    "xz.csv.xz": lambda f: lzma.compress(text(f).encode()),
    "archive.zip": lambda f: zipped(**{"staff.csv": text(f), "__MACOSX/._staff.csv": "x"}),
    "workbook.zip": lambda f: zipped(**{"staff.xlsx": xlsx(Staff=f)}),
    "staff.parquet": lambda f: f.set_axis(f.index**2).to_parquet(),
    "staff.parquet.gz": lambda f: gzip.compress(f.to_parquet()),
    "staff.feather": lambda f: binary(f.to_feather),
    "staff.jsonl": lambda f: f.to_json(orient="records", lines=True, date_format="iso"),
    "staff.json": lambda f: f.to_json(orient="records", indent=1, date_format="iso"),
    "staff.xlsx": lambda f: xlsx(Staff=f, Empty=pd.DataFrame()),
    "title.xlsx": lambda f: xlsx(2, Staff=f),
    "staff.xls": xls,
    "staff.arff": as_arff,
    "staff.dta": lambda f: binary(f.astype({"sex": "category"}).to_stata, write_index=False, version=118),
}
ASKED = {
    "headerless.csv": (lambda f: text(f, header=False), {"columns": NAMES}),
    "two-headers.csv": (lambda f: "A,B,C,D,E,F\n" + text(f), {"header_row": 2}),
    "sheets.xlsx": (lambda f: xlsx(Notes=f[:3], Staff=f), {"sheet": "staff"}),
    "files.zip": (lambda f: zipped(README="Hello", data=text(f)), {"sheet": "data"}),
}


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.fixture
def clean(people, findings, tmp_path):
    found = findings(save(tmp_path / "clean.csv", text(people)))
    assert {"job", "pay", "hired"} <= {c["column"] for f in found["findings"] for c in f["conditions"]}
    return found


@pytest.mark.parametrize("name", VARIANTS)
def test_variant(name, people, clean, findings, read, tmp_path):
    path = save(tmp_path / name, VARIANTS[name](people))
    found = read(path)
    assert {column: found.cells[column] for column in people} == read(people).cells
    assert (found.info.name, found.info.sha256) == (name, hashlib.sha256(path.read_bytes()).hexdigest())
    assert findings(path) == clean


@pytest.mark.parametrize("name", ASKED)
def test_ambiguous_variant_names_its_option(name, people, clean, findings, tmp_path):
    make, options = ASKED[name]
    path = save(tmp_path / name, make(people))
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        findings(path)
    assert findings(path, **options) == clean


def test_a_frame_from_read_csv(people, clean, findings):
    assert findings(pd.read_csv(io.StringIO(text(sloppy(people), na_rep="?")))) == clean


@pytest.mark.parametrize(
    "name", [name for name in VARIANTS if not name.endswith(("csv", "tsv", "txt", "dat", "arff"))]
)
def test_half_a_file_is_refused(name, people, read):
    content = VARIANTS[name](people)
    with pytest.raises(InputError, match=name):
        read(content[: len(content) // 2], name)


@pytest.mark.parametrize(
    ("file", "options", "shape"),
    [
        ("uci/adult.data.gz", {"header": False}, (32561, 15)),
        ("uci/adult.test.gz", {"header": False}, (16281, 15)),
        ("uci/german.data.gz", {"header": False}, (1000, 21)),
        ("as-downloaded/bank-additional.csv", {}, (4119, 21)),
        ("as-downloaded/student-mat.csv", {}, (395, 33)),
        ("as-downloaded/default of credit card clients.xlsx", {"header_row": 2}, (30000, 25)),
    ],
)
@pytest.mark.slow
def test_files_as_they_are_downloaded(reference, read, file, options, shape):
    if options:
        with pytest.raises(InputError, match="--header-row 2" if "header_row" in options else "--no-header"):
            read(reference / file)
    found = read(reference / file, **options)
    assert (found.info.rows, len(found.columns)) == shape
