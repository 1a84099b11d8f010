"""What searching inside cells costs, and what it finds in noise and in real text."""

import uuid
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from measuring import AUDITOR, paper_tables, process, seconds, show

import auditor


def made_up(rng, count, length=6):
    return np.array(
        ["".join(word) for word in rng.choice(list("abcdefghijklmnopqrstuvwxyz"), (count, length))]
    )


def prose(rng, vocabulary, rows, words):
    """The n-th commonest word is 1/n as common as the first, as in real text."""
    shares = 1 / np.arange(1, len(vocabulary) + 1)
    drawn = pa.array(vocabulary).take(rng.choice(len(vocabulary), rows * words, p=shares / shares.sum()))
    return pc.binary_join(pa.FixedSizeListArray.from_arrays(drawn, words).cast(pa.list_(pa.string())), " ")


def write_texts(path, rows, batch=100_000):
    rng = np.random.default_rng(0)
    vocabulary, tables = made_up(rng, 50_000), []
    for _ in range(rows // batch):
        female = rng.random(batch) < 0.5
        last = np.where(female & (rng.random(batch) < 0.3), "sorority", "society")
        columns = {
            "cv": pc.binary_join_element_wise(prose(rng, vocabulary, batch, 49), pa.array(last), " "),
            "age": rng.integers(20, 65, batch),
            "job": rng.choice(["clerk", "chef", "driver"], batch),
            "sex": np.where(female, "F", "M"),
        }
        tables.append(pa.table(columns))
    pq.write_table(pa.concat_tables(tables), path, row_group_size=batch)


def long_text(scratch):
    measured = []
    for rows in (200_000, 2_000_000):
        write_texts(scratch / "texts.parquet", rows)
        saved = scratch / "texts.json"
        measured.append(
            process(AUDITOR, "audit", scratch / "texts.parquet", "--protected", "sex", "--json", saved)
        )
        found = auditor.load(saved).findings.filter(group="F")[0].rule.body
        if found != "{cv has word sorority}":
            raise SystemExit(f"The planted word was not found first, but {found}.")
    (small, peak), (large, large_peak) = measured
    show("auditor audit, 200,000 texts of 50 words", small, 20, "s")
    show("  its memory", peak, 2, "GB")
    show("  ten times the rows", large / small, 11, "times", f"{large:.3g} s and {large_peak:.2g} GB")


def tables_without_such_columns():
    """The time that goes into choosing formulas, as a share of ``discover``."""
    from auditor.language.deriving import choose
    from auditor.reading.source import open_dataset
    from auditor.runtime import Run
    from auditor.settings import Settings

    for name in ("Adult-sex", "CreditCard-marriage"):
        frame, settings = pd.read_csv(paper_tables() / f"{name}.csv.gz"), Settings()
        dataset = open_dataset(frame, settings, Run())
        choosing = partial(choose, dataset, dataset.info.columns[:-1], settings, Run())
        share = seconds(choosing) / seconds(partial(auditor.discover, frame, frame.columns[-1]))
        show(f"looking inside cells, {name}", 100 * share, 5, "%", f"{len(choosing().formulas)} formulas")


def noise(rng, rows):
    """A column for every kind of formula, and a group that has nothing to do with any."""
    names, numbers = made_up(rng, rows // 4), rng.integers(1, 900, (3, rows)).astype(str)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**8, rows), "s")
    columns = {
        "id": [f"C{number:07}" for number in rng.permutation(10 * rows)[:rows]],
        "uuid": [str(uuid.UUID(bytes=rng.bytes(16))) for _ in range(rows)],
        "hash": [rng.bytes(8).hex() for _ in range(rows)],
        "time": times.strftime("%Y-%m-%dT%H:%M:%S")
        + rng.choice(["Z", "+01:00", "-05:00"], rows).astype(object),
        "prose": prose(rng, made_up(rng, 3000), rows, 20).to_pylist(),
        "email": [
            f"{name}@{host}.org"
            for name, host in zip(rng.choice(names, rows), rng.choice(names[:30], rows), strict=True)
        ],
        "options": [";".join(own) for own in rng.choice(names[:12], (rows, 3))],
        "hours": np.where(rng.random(rows) < 0.2, rng.choice(["", "N/A"], rows), numbers[0]),
        "pay": rng.choice(["$", "£"], rows).astype(object) + numbers[1],
        "rate": np.where(rng.random(rows) < 0.2, rng.choice(["exempt", "withheld"], rows), numbers[2]),
        "group": rng.choice(["a", "b", "c"], rows, p=[0.6, 0.3, 0.1]),
    }
    return pd.DataFrame(columns)


def false_alarms(runs=100):
    rng, alarms = np.random.default_rng(0), 0
    for run in range(runs):
        alarms += bool(auditor.audit(noise(rng, (300, 1000, 3000)[run % 3]), "group").findings.confirmed)
    show("false alarms, ids, hashes, times and prose", alarms, runs // 20, "runs", f"of {runs}")


def identity_words():
    """It prints counts alone, since the words that these tables give away include slurs."""
    own_word = {"Black": "black", "Muslim": "muslim", "LGBTQ": "gay"}
    for name, text in (("hatexplain", "comment"), ("toxigen", "text")):
        frame = pd.read_csv(paper_tables().parent / "toxicity" / f"{name}.csv.gz")
        for column, word in own_word.items():
            found = auditor.discover(frame[[text, column]], column).findings.confirmed.filter(group=1)
            (best,) = found[0].conditions
            named = word in best.formula.quoted
            figures = f"recall {found[0].recall:.0%}, strength {found[0].strength:.0f}"
            print(f"{name}, {column}: {figures}; the rule has the group's own name: {named}", flush=True)
