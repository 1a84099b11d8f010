"""In memory, streamed and on a cluster, one table has the same cells, account and findings."""

import os
import signal
import tempfile
import time
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from auditor.errors import InputError, OutOfTimeError
from auditor.reading import stream
from auditor.reading.column_types import summary
from auditor.reading.formats import opening, parquet
from auditor.reading.source import open_dataset
from auditor.runtime import Run
from auditor.settings import Settings


@pytest.fixture
def messy(people):
    """No part alone could tell how these columns are to be read."""
    rows = len(people)

    def late(usual, last):
        return [usual[at % len(usual)] for at in range(rows - 1)] + [last]

    return people.assign(
        sex=people.sex.where(people.index > 10, people.sex.str.upper()),
        zip=late(["10001", "2134"], "02134"),
        amount=late(["1,234", "950"], "0,5"),
        count=late(["1", "2", "NA"], "two"),
        day=late(["01/02/2024", "03/04/2024"], "12/31/2024"),
        big=late(["1", "2"], str(2**64 - 1)),
        rare=late([None], 1.5),
        flag=late([True], None),
        id=[f"P{at}" for at in range(rows)],
    )


@pytest.fixture
def paths(messy, tmp_path):
    messy.to_csv(tmp_path / "t.csv", index=False)
    messy.to_parquet(tmp_path / "t.parquet", row_group_size=25)
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "_SUCCESS").touch()
    for at in range(12):
        messy[10 * at : 10 * at + 10].to_parquet(tmp_path / "folder" / f"part.{at}.parquet")
    return {path.name: path for path in tmp_path.iterdir()} | {"frame": messy}


@pytest.fixture
def opened(cells):
    def opened(source, **options):
        with closing(open_dataset(source, Settings(**options), Run())) as dataset:
            whole, sample = (cells(dataset.sample(size, 0, Run())) for size in (1000, 30))
            return dataset.parts.in_memory, (replace(dataset.info, name=None, sha256=None), whole, sample)

    return opened


@pytest.mark.parametrize(
    ("name", "rows"),
    [("t.csv", 13), ("t.csv", 1000), ("t.parquet", 17), ("t.parquet", 60), ("folder", 50), ("frame", 119)],
)
def test_any_chunk_size_equals_memory(paths, opened, findings, name, rows):
    held, expected = opened(paths["frame"])
    assert held
    assert opened(paths[name]) == (True, expected)
    assert opened(paths[name], chunk_rows=rows) == (False, expected)
    assert findings(paths[name], chunk_rows=rows) == findings(paths["frame"])


def test_parts_of_one_row(messy, opened):
    assert opened(messy[-8:], chunk_rows=1)[1] == opened(messy[-8:])[1]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_large_file_is_streamed_unasked_and_leaves_nothing_behind(
    paths, opened, monkeypatch, tmp_path, name
):
    expected = opened(paths[name])[1]
    monkeypatch.setattr(opening, "HELD_BYTES", 1000)
    monkeypatch.setattr(opening, "PART_CELLS", 80 * 14 if name == "t.csv" else 24 * 14)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert opened(paths[name]) == (False, expected)
    assert not list(scratch.iterdir())


def test_folder_names_hold_columns(people, read, tmp_path):
    people.assign(zip=["02134", None] * 60).to_parquet(tmp_path / "d", partition_cols=["zip", "city"])
    found = read(tmp_path / "d").cells
    assert set(found["zip"]) == {"02134", None}
    assert dict(zip(found["pay"], found["city"], strict=True)) == dict(
        zip(*(read(people).cells[name] for name in ("pay", "city")), strict=True)
    )


def test_too_many_values_are_never_gathered(messy, opened, monkeypatch):
    monkeypatch.setattr(summary, "MAX_COUNTED_VALUES", 100)
    monkeypatch.setattr(summary, "MAX_TEXT_VALUES", 100)
    held, streamed = (
        {c.name: c for c in opened(messy, chunk_rows=rows)[1][0].columns} for rows in (None, 40)
    )
    assert (held["pay"].distinct, streamed["pay"].distinct) == (120, None)
    assert held["age"] == streamed["age"]
    assert held["id"] == streamed["id"]
    assert "more than 100" in held["id"].set_aside


def test_a_pass_reads_only_its_columns_and_reports_progress(paths, monkeypatch):
    steps, touched = [], []
    monkeypatch.setattr(stream, "_LEFT_FREE", 1)
    dataset = open_dataset(paths["t.parquet"], Settings(chunk_rows=50), Run())
    read = parquet.RowGroups.read
    monkeypatch.setattr(parquet.RowGroups, "read", lambda block, at: touched.append(at) or read(block, at))
    run = Run(progress=lambda *step: steps.append(step))
    found = dataset.parts.reduce(
        lambda t: np.array([[t.first_row, len(t["age"].codes)]]), run, "Look", np.append
    )
    assert found.tolist() == [0, 50, 50, 50, 100, 20]
    assert touched == [2, 2, 2]
    assert steps == [("Look", done, 3) for done in range(4)]
    with pytest.raises(OutOfTimeError):
        dataset.parts.reduce(lambda table: table.rows, Run(deadline=time.monotonic()), "Look")


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster


def test_a_dask_frame_without_a_cluster(messy, opened):
    dd = pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(messy, npartitions=4)
    first = set(messy.id[:40])
    assert opened(frame[~frame.id.isin(first)]) == (False, opened(messy[40:])[1])
    with pytest.raises(InputError, match="no rows"):
        opened(frame[frame.age < 0])


def test_a_cluster_equals_memory_and_is_let_go(paths, opened, findings, cluster):
    import dask.dataframe as dd

    options = {"scheduler": cluster.scheduler_address}
    assert opened(paths["t.parquet"], chunk_rows=50, **options) == (False, opened(paths["frame"])[1])
    assert findings(dd.from_pandas(paths["frame"], npartitions=3), **options) == findings(paths["frame"])
    wait_until(lambda: set(cluster.scheduler.clients) <= {"fire-and-forget"})


def test_work_runs_on_the_workers_and_stops_at_the_deadline(paths, cluster):
    settings = Settings(scheduler=cluster.scheduler_address)
    with closing(open_dataset(paths["folder"], settings, Run())) as dataset:
        workers = dataset.parts.reduce(lambda table: {os.getpid()}, Run(), "Look", set.union)
        assert workers <= {nanny.pid for nanny in cluster.workers.values()}
        with pytest.raises(OutOfTimeError):
            dataset.parts.reduce(lambda table: time.sleep(0.5) or 0, Run.start(0.2, 1, None), "Wait")


@pytest.mark.slow
def test_killing_a_worker_changes_nothing(paths, findings, cluster):
    killed = []

    def kill_once(step, done, total):
        if not killed and step == "Finding cut points" and done < total:
            wait_until(lambda: any(worker.processing for worker in cluster.scheduler.workers.values()))
            killed.append(cluster.workers[0].pid)
            os.kill(killed[0], signal.SIGKILL)

    found = findings(paths["folder"], scheduler=cluster.scheduler_address, progress=kill_once)
    assert killed
    assert found == findings(paths["frame"])


@pytest.mark.parametrize(("name", "message"), [("t.csv", "needs Parquet"), ("frame", "needs the path")])
def test_a_cluster_takes_only_what_workers_can_read(paths, opened, cluster, name, message):
    with pytest.raises(InputError, match=message):
        opened(paths[name], scheduler=cluster.scheduler_address)


def wait_until(holds):
    deadline = time.monotonic() + 30
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.005)
