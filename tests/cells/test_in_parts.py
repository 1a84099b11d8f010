"""Streamed and on Dask, every kind of formula gives what it gives in memory."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.pipeline.prepare import prepare
from auditor.reading import stream
from auditor.runtime import Run
from auditor.settings import Settings

ROWS = 900


@pytest.fixture
def frame(rng, made_up, prose):
    member = rng.random(ROWS) < 0.4

    def either(ours, theirs):
        return np.where(member & (rng.random(ROWS) < 0.6), ours, theirs).astype(object)

    names, born = made_up(200), rng.integers(1940, 2000, ROWS)
    numbers = rng.integers(10, 99, ROWS).astype(str).astype(object)
    frame = pd.DataFrame(
        {
            "cv": prose(ROWS) + either(" Sorority", ""),
            "first": either(rng.choice(names[:60], ROWS), rng.choice(names[60:], ROWS)),
            "clubs": either("mothers;", "") + rng.choice(["go;chess", "go", "chess;rowing"], ROWS),
            "postcode": either("SW", "NE") + numbers,
            "hours": np.where(rng.random(ROWS) < 0.3, either("N/A", ""), numbers),
            "pay": either("£", "") + numbers,
            "login": "2024-03-12T10:" + either("00+05:30", "00"),
            "rate": np.where(rng.random(ROWS) < 0.1, rng.choice(["x", "y"], ROWS), either("1", "") + numbers),
            "born": born,
            "retired": born + 65 - 5 * member,
            "g": np.where(member, "A", "B"),
        }
    )
    # Sorted, so that some parts lack a group, a word and a written form.
    return frame.sort_values("g", kind="stable", ignore_index=True)


def told(audit):
    search = audit.search.model_copy(update={"streamed": False})
    return audit.findings, audit.columns, search, audit.leakage, audit.scorecards, audit.remedy


def test_a_streamed_file_agrees_with_memory(frame, tmp_path):
    frame.to_csv(tmp_path / "t.csv", index=False)
    held, streamed = (auditor.discover(tmp_path / "t.csv", "g", chunk_rows=rows) for rows in (None, 320))
    assert {finding.columns[0] for finding in held.findings.confirmed} >= set(frame.columns[:8])
    assert streamed.search.streamed and told(streamed) == told(held)


@pytest.mark.slow
def test_leakage_scorecards_and_arithmetic_agree_too(frame):
    frame = frame[["hours", "clubs", "born", "retired", "g"]]
    held, streamed = (auditor.audit(frame, "g", chunk_rows=rows) for rows in (None, 450))
    assert held.findings[0].columns == ("born", "retired")
    assert streamed.search.streamed and told(streamed) == told(held)


@pytest.mark.slow
def test_dask_agrees_with_memory(frame):
    dask = pytest.importorskip("dask.dataframe")
    on_dask = auditor.discover(dask.from_pandas(frame, npartitions=2), "g")
    assert on_dask.search.streamed and told(on_dask) == told(auditor.discover(frame, "g"))


@pytest.mark.parametrize("chunk_rows", [None, 500])
def test_a_word_that_only_repeats_one_uncommon_value_is_no_candidate(chunk_rows):
    shops = [f"shop n{at}" for at in range(200) for _ in range(10)]
    # In parts, the two values that share "north" never meet.
    cells = ["north mall"] * 10 + shops + ["unstated"] * 100 + ["north gate"] * 10
    frame = pd.DataFrame({"shop": cells, "g": np.resize(["A", "B"], len(cells))})
    with prepare(frame, Settings(protected=("g",), chunk_rows=chunk_rows, no_id=True), Run(1)) as prepared:
        words = {name for name in prepared.roles.candidates if "has word" in name}
    assert words == {f"{{shop has word {word}}}" for word in ("shop", "unstated", "north")}


@pytest.mark.parametrize("has_room", [True, False])
def test_columns_that_are_decoded_once_agree_with_memory(rng, tmp_path, monkeypatch, has_room):
    member = rng.random(140_000) < 0.4
    pay = np.where(rng.random(len(member)) < 0.01, np.nan, rng.normal(2 * member).round(7))
    frame = pd.DataFrame({"pay": pay, "g": np.where(member, "A", "B")})
    saved, save = [], pickle.dump

    def saving(cells, file, protocol):
        saved.append(Path(file.name))
        save(cells if has_room else cells[:1], file, protocol)
        if not has_room:
            raise OSError("No space left on device")

    monkeypatch.setattr(pickle, "dump", saving)
    monkeypatch.setattr(stream, "_LEFT_FREE", 0)
    streamed = auditor.discover(frame, "g", chunk_rows=70_000, jobs=1)
    assert streamed.findings and streamed.findings == auditor.discover(frame, "g", jobs=1).findings
    assert (len(saved) == 4) == has_room
    assert not saved[0].parent.exists()
