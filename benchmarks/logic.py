"""The logic engines, validation included: a whole `auditor audit --no-leakage` at default settings."""

import tempfile
from pathlib import Path

from measuring import AUDITOR, paper_tables, process, show

import auditor

TABLES = {"Adult-sex": "sex", "Ricci-race": "Race"}


def measure(popper_pythons):
    engines = [("clingo", ["--engine", "clingo"], 10)]
    for number, python in enumerate(popper_pythons, 1):
        engines.append(
            (f"Popper, interpreter {number}", ["--engine", "popper", "--popper-python", python], 60)
        )
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "audit.json")
        for name, protected in TABLES.items():
            audit = (AUDITOR, "audit", paper_tables() / f"{name}.csv.gz", "--protected", protected)
            for engine, options, limit in engines:
                elapsed, _ = process(*audit, "--no-leakage", "--json", saved, *options)
                best = auditor.load(saved).findings[0]
                show(f"{name}, {engine}", elapsed, limit, "s", f"{best.rule} ({best.verdict})")
