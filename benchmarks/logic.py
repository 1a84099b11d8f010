"""Time the logic engines, validation included: python benchmarks/logic.py [POPPER_PYTHON]...

Reads Adult-sex and Ricci from the folder in AUDITOR_REFERENCE_DATA. Without arguments it uses the Popper in
AUDITOR_POPPER_PYTHON, if any. Each figure is one whole `auditor audit --no-leakage` at default settings.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

TABLES = {"Adult-sex": "sex", "Ricci-race": "Race"}


def measure(table: Path, protected: str, options: list[str]) -> str:
    command = [sys.executable, "-c", "from auditor.cli import main; main()", "audit", str(table)]
    command += ["--protected", protected, "--no-leakage", "--json", "-", *options]
    start, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, capture_output=True, text=True)
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - used
    if done.returncode:
        return f"exit {done.returncode}: {done.stderr.splitlines()[-1]}"
    findings = json.loads(done.stdout)["findings"]
    best = [
        " and ".join(f"{c['column']} {c['op']} {c.get('value')}" for c in first["conditions"])
        + f" -> {first['group']} ({first['verdict']})"
        for first in findings[:1]
    ]
    return f"{wall:5.1f} s, {cpu:5.1f} s CPU, {len(findings)} findings; {''.join(best)}"


def main() -> None:
    folder = os.environ.get("AUDITOR_REFERENCE_DATA") or sys.exit("Set AUDITOR_REFERENCE_DATA.")
    engines = {"clingo": ["--engine", "clingo"], "complete, --verify": ["--verify"]}
    for python in sys.argv[1:] or filter(None, [os.environ.get("AUDITOR_POPPER_PYTHON")]):
        engines[f"popper in {python}"] = ["--engine", "popper", "--popper-python", python]
    for name, protected in TABLES.items():
        for engine, options in engines.items():
            result = measure(Path(folder, "paper", f"{name}.csv.gz"), protected, options)
            print(f"{name}, {engine}: {result}", flush=True)


if __name__ == "__main__":
    main()
