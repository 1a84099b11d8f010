"""A small file that stands for a vast table is refused, and reading keeps to the time."""

import gzip
import io
import json
import time
import zipfile

import openpyxl
import pandas as pd
import pytest

from auditor.errors import InputError, OutOfTimeError
from auditor.reading.formats import delimited, feather, file, isolated
from auditor.reading.source import open_dataset
from auditor.runtime import Run
from auditor.settings import Settings


@pytest.mark.parametrize("cell", ["Z1048576", "CL1048576", "XFD1048576"])
def test_a_far_cell(read, cell):
    book = openpyxl.Workbook()
    for row in (["n", "g"], [1, "x"]):
        book.active.append(row)
    book.active[cell] = "stray"
    book.save(data := io.BytesIO())
    with pytest.raises(InputError, match="stray cell far from the table"):
        read(data.getvalue(), "t.xlsx")


@pytest.mark.parametrize("start", ["", "n,g\n1,", "n,g\n" + "1,x\n" * 300 + "2,"], ids=len)
def test_a_line_without_end(read, monkeypatch, start):
    monkeypatch.setattr(delimited, "LONGEST_ROW", 20_000)
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 100)
    with pytest.raises(InputError, match="a line of over 20,000 characters"):
        read(gzip.compress((start + "x" * 100_000).encode()))


@pytest.mark.parametrize(
    ("name", "text"),
    [("t.jsonl", '{"n": 1}\n' * 100_000), ("t.csv", "n,g\n" + "1,x\n" * 100_000)],
    ids=["json", "csv"],
)
def test_a_file_that_unpacks_without_end(read, monkeypatch, name, text):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 100_000)
    for limit in ("UNPACKED_WHOLE", "UNPACKED_TEXT"):
        monkeypatch.setattr(file, limit, (10_000, 100))
    with pytest.raises(InputError, match=r"more than 100 times its size.*unpack it first"):
        read(gzip.compress(text.encode()), name + ".gz")
    assert read(text, name).info.rows == 100_000


def test_feather_that_unpacks_without_end(read, monkeypatch, tmp_path):
    monkeypatch.setattr(feather, "FREE_BYTES", 10_000)
    pd.DataFrame({"n": [0] * 100_000}).to_feather(tmp_path / "t.feather", compression="zstd")
    with pytest.raises(InputError, match="Save it as Parquet"):
        read(tmp_path / "t.feather")


def test_keys_that_hardly_any_row_has(read):
    text = "".join(json.dumps({f"key{at}": 1}) + "\n" for at in range(9000))
    with pytest.raises(InputError, match="9,000 columns, in which nearly every cell is left out"):
        read(text, "t.jsonl")


def test_a_key_that_first_comes_late(read):
    found = read('{"n": 1}\n' * 10_001 + '{"late": true}\n', "t.jsonl").cells
    assert found == {"n": [1] * 10_001 + [None], "late": [None] * 10_001 + ["True"]}


@pytest.mark.parametrize(
    "text", ["[" * 100_000, '{"a":' * 100_000, '{"a": 1}\n{"a":' + "[" * 100_000], ids=len
)
def test_deep_json(read, text):
    with pytest.raises(InputError, match="nested too deeply"):
        read(text, "t.json")


def test_an_encrypted_archive(read):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("t.csv", "n\n1\n")
        archive.infolist()[0].flag_bits |= 1
    with pytest.raises(InputError, match="password"):
        read(data.getvalue(), "t.zip")


LONG = {
    "t.csv": lambda path: path.write_text("n,g\n" + "1,x\n" * 1000),
    "wide.parquet": lambda path: pd.DataFrame([range(600)]).add_prefix("c").to_parquet(path),
    "t.jsonl": lambda path: path.write_text('{"n": 1}\n' * 20_000),
    "t.arff": lambda path: path.write_text("@relation t\n@attribute n real\n@data\n" + "1\n" * 200_002),
    "t.xlsx": lambda path: pd.DataFrame({"n": [1]}).to_excel(path),
}


@pytest.mark.parametrize("name", LONG)
def test_reading_stops_at_the_deadline(monkeypatch, tmp_path, name):
    monkeypatch.setattr(delimited, "BATCH_CHARACTERS", 100)
    monkeypatch.setattr(isolated, "_LEAST_SECONDS", 0)
    LONG[name](tmp_path / name)
    with pytest.raises(OutOfTimeError):
        open_dataset(tmp_path / name, Settings(), Run(deadline=time.monotonic()))
