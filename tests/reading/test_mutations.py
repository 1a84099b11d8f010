"""A damaged file is read or refused: nothing but InputError may come out, and the process must live.

AUDITOR_MUTATIONS=50 runs fifty times as many mutations.
"""

import contextlib
import gzip
import lzma
import os
import random
import zipfile
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.feather
import pyreadstat
import pytest

from auditor.errors import InputError

SCALE = int(os.environ.get("AUDITOR_MUTATIONS", "1"))
PIECES = [
    b'"',
    b",",
    b"\n",
    b"\0",
    b"\xff\xff\xff\x7f",
    b"\xff" * 8,
    b"{",
    b"[",
    b"%",
    b"-",
    b"9" * 30,
    b"e999",
]
ARFF = """@relation t
@attribute n numeric
@attribute 'a b' {x,y}
@attribute day date "dd/MM/yyyy"
@data
1.5,x,01/02/2024
2,'y',?
{0 3, 1 y}
"""


def mutate(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, piece = (
            rng.randrange(len(data) + 1),
            rng.choice([*PIECES, *(rng.randbytes(1) for _ in range(12))]),
        )
        replaced = rng.choice([len(piece)] * 6 + [0, 20, len(data)])
        data[at : at + replaced] = piece
    return bytes(data)


def rich(frame):
    """With the types that only Arrow's formats hold."""
    return frame.assign(
        job=frame.job.astype(pd.CategoricalDtype(ordered=True)),
        pay=[Decimal(f"{pay:.2f}") for pay in frame.pay],
        home=[{"city": city, "rooms": [1, 2]} for city in frame.city.fillna("")],
        month=frame.hired.dt.to_period("M"),
    )


def feather(frame, path, compression):
    pyarrow.feather.write_feather(pa.table(rich(frame)), path, compression)


# Few for the formats that are read in a child process, which takes time to start.
WRITERS = {
    "t.csv": (100, lambda f, path: f.to_csv(path, index=False)),
    "t.txt": (40, lambda f, path: f.to_csv(path, index=False, sep=" ", na_rep="?", encoding="utf-16")),
    "t.csv.gz": (30, lambda f, path: path.write_bytes(gzip.compress(f.to_csv().encode(), mtime=0))),
    "t.csv.xz": (20, lambda f, path: path.write_bytes(lzma.compress(f.to_csv().encode()))),
    "t.csv.bz2": (20, lambda f, path: f.to_csv(path)),
    "t.zip": (60, lambda f, path: rezip(path, {"t.csv": f.to_csv()})),
    "t.jsonl": (60, lambda f, path: f.to_json(path, orient="records", lines=True, date_format="iso")),
    "t.arff": (100, lambda f, path: path.write_text(ARFF)),
    "t.parquet": (100, lambda f, path: rich(f).to_parquet(path, compression=None)),
    "t.feather": (150, lambda f, path: feather(f, path, "uncompressed")),
    "lz4.feather": (50, lambda f, path: feather(f, path, "lz4")),
    "t.xlsx": (12, lambda f, path: f.to_excel(path)),
    "t.dta": (3, lambda f, path: f.astype({"sex": "category"}).to_stata(path, version=118)),
    "t.sav": (3, lambda f, path: pyreadstat.write_sav(f, path)),
    "t.xpt": (2, lambda f, path: pyreadstat.write_xport(f, path)),
}


def rezip(path, members):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


@pytest.mark.parametrize("name", WRITERS)
def test_only_input_errors_come_out(read, people, tmp_path, name):
    count, write = WRITERS[name]
    write(people[:12], path := tmp_path / name)
    assert read(path).info.rows in (3, 12)
    whole, sheet = path.read_bytes(), "xl/worksheets/sheet1.xml"
    if name == "t.xlsx":
        with zipfile.ZipFile(path) as archive:
            members = {member: archive.read(member) for member in archive.namelist()}
    for seed in range(count * SCALE):
        print("seed", seed)
        rng = random.Random(seed)
        if name == "t.xlsx":  # Inside the archive, or its checksum would catch every change.
            rezip(path, members | {sheet: mutate(members[sheet], rng)})
        else:
            path.write_bytes(mutate(whole, rng))
        with contextlib.suppress(InputError):
            read(path)
