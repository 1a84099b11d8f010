"""Clocks and printing for the benchmarks."""

import os
import subprocess
import sys
import time
from pathlib import Path

AUDITOR = str(Path(sys.executable).with_name("auditor"))


def paper_tables():
    folder = os.environ.get("AUDITOR_REFERENCE_DATA")
    if not folder:
        sys.exit("Set AUDITOR_REFERENCE_DATA to the folder of reference tables (see docs/benchmarks.md).")
    return Path(folder) / "paper"


def seconds(work, repeats=3):
    """The best of a few runs, which is the one least disturbed by other work on the machine."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*command, status=0):
    """Seconds and peak gigabytes of a command, start-up included."""
    # A small go-between measures it: a child of this process would inherit this process's peak.
    watcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "code = subprocess.run(sys.argv[1:], capture_output=True).returncode;"
        "print(code, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    code, elapsed, peak = subprocess.check_output([sys.executable, "-c", watcher, *map(str, command)]).split()
    if int(code) != status:
        sys.exit(f"{command} exited with {int(code)}")
    return float(elapsed), int(peak) / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def show(work, figure, limit, unit, detail=""):
    """One line: the figure, and its ratio to the limit that it should stay under."""
    ratio = figure / limit
    verdict = "met" if ratio <= 1 else "MISSED"
    print(f"{work:<50}{figure:>8.3g} {unit:<6} {ratio:>5.2f} of {limit:<5g}{verdict:<7}{detail}", flush=True)
