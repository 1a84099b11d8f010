"""Peak memory of a streamed audit: python benchmarks/streaming.py [ROWS]

Writes ROWS x 20 columns of Parquet to a temporary folder, audits it in a fresh process, and compares the
counts of a planted proxy with those taken while the file was written.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROW_GROUP = 2**20  # pyarrow's default


def write_table(path: Path, rows: int) -> tuple[int, int]:
    """Seven text columns, eight of integers and five of floats that hardly repeat. Returns TP and FP."""
    rng = np.random.default_rng(0)
    words = pa.array([f"value {at}" for at in range(20_000)])
    tp = fp = 0
    writer = None
    for start in range(0, rows, ROW_GROUP):
        size = min(ROW_GROUP, rows - start)
        female = rng.random(size) < 0.5
        nurse = rng.random(size) < np.where(female, 0.4, 0.02)
        tp, fp = tp + int((nurse & female).sum()), fp + int((nurse & ~female).sum())
        columns = {
            "sex": pa.array(["Male", "Female"]).take(female.view(np.uint8)),
            "job": pa.array(["Nurse", "Chef", "Clerk"]).take(np.where(nurse, 0, rng.integers(1, 3, size))),
        }
        columns |= {f"text{n}": words.take(rng.integers(0, n, size)) for n in (3, 8, 40, 500, 20_000)}
        columns |= {f"count{n}": rng.integers(0, n, size) for n in (2, 5, 12, 30, 90, 365, 5_000, 1_000_000)}
        columns |= {f"amount{at}": rng.normal(size=size) + 0.3 * female for at in range(5)}
        table = pa.table(columns)
        writer = writer or pq.ParquetWriter(path, table.schema)
        writer.write_table(table)
    assert writer is not None
    writer.close()
    return tp, fp


def measure(rows: int = 50_000_000) -> dict[str, float]:
    """Seconds, CPU seconds and peak resident gigabytes of ``auditor audit``."""
    with tempfile.TemporaryDirectory() as folder:
        path, saved = Path(folder) / "table.parquet", Path(folder) / "audit.json"
        # Written by another process, as on Linux a child's peak starts from its parent's.
        writing = [sys.executable, __file__, str(rows), str(path)]
        planted = json.loads(subprocess.run(writing, check=True, capture_output=True).stdout)
        command = ["audit", str(path), "--protected", "sex", "--json", str(saved)]
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, "-c", "from auditor.cli import main; main()", *command],
            stdout=subprocess.DEVNULL,
        )
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            raise SystemExit(f"The audit ended with status {child.returncode}.")
        audit = json.loads(saved.read_text())
    [found] = (f for f in audit["findings"] if (f["columns"], f["group"]) == (["job"], "Female"))
    if [found["tp"], found["fp"], audit["rows"]] != [*planted, rows]:
        raise SystemExit(f"Counted {found['tp']} and {found['fp']}, but {planted} were planted.")
    return {
        "rows": rows,
        "seconds": seconds,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_gb": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
    }


if __name__ == "__main__":
    if len(sys.argv) > 2:
        print(json.dumps(write_table(Path(sys.argv[2]), int(sys.argv[1]))))
    else:
        line = (
            "{rows:,} rows x 20 columns: {seconds:.0f} s, {cpu_seconds:.0f} CPU s, {peak_gb:.2f} GB at peak"
        )
        print(line.format(**measure(*map(int, sys.argv[1:]))) + "; counts exact")
