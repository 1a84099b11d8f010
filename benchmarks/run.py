"""Print the figures of the manual, each beside the limit that it should stay under. Or name some sections."""

import argparse
import compileall
import tempfile
from pathlib import Path

import cells
import chance
import gate
import linked
import logic
import model
import paper
import scorecards
import speed
import streaming
import training
from measuring import show


def streamed(rows):
    figures = streaming.measure(rows)
    detail = f"{figures['seconds']:.0f} s; counts exact"
    show(f"auditor audit, {rows:,} x 20, Parquet", figures["peak_gb"], 2, "GB", detail)


def main():
    sections = {
        "rival": lambda: speed.against_pysubgroup(given.pysubgroup_python),
        "read": lambda: speed.against_the_read(scratch),
        "commands": lambda: speed.commands(scratch),
        "wide": lambda: speed.wide(scratch),
        "streaming": lambda: streamed(given.rows),
        "logic": lambda: logic.measure(given.popper_python),
        "linked": lambda: linked.measure(scratch),
        "linked-chance": lambda: (linked.false_alarms(), linked.false_alarms_on_skewed_purchases()),
        "model": model.main,
        "training": training.adult,
        "chance": chance.false_alarms,
        "people": chance.repeated_people,
        "scorecards": lambda: (scorecards.reach(), scorecards.on_noise()),
        "text": lambda: cells.long_text(scratch),
        "cells": lambda: (cells.tables_without_such_columns(), cells.false_alarms(), cells.identity_words()),
        "gate": gate.measure,
        "gate-uneven": gate.uneven_samples,
        "paper": paper.compare,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(sections))
    parser.add_argument("--pysubgroup-python", default=".tools/pysubgroup/bin/python")
    parser.add_argument("--popper-python", action="append", default=[], help="repeat for several versions")
    parser.add_argument("--rows", type=int, default=50_000_000, help="of the streamed table")
    given = parser.parse_args()
    if unknown := set(given.sections) - set(sections):
        parser.error(f"no such section: {', '.join(unknown)}")
    # As pip does when it installs a wheel.
    compileall.compile_dir(Path(__file__).parents[1] / "auditor", quiet=1)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in given.sections or sections:
            sections[name]()


if __name__ == "__main__":
    main()
