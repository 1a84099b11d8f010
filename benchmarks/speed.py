"""The speed and memory of the search and of the whole audit."""

import gzip
import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import AUDITOR, paper_tables, process, seconds, show

import auditor

KDD = {"protected": "sex", "label": "income", "ignore": "race"}
ADULT = Path(__file__).parents[1] / "datasets" / "adult.csv.gz"


def both_spaces(frame, repeats=3, **options):
    """Seconds on the plain space, and with every kind of rule."""
    return [seconds(partial(auditor.discover, frame, plain=own, **options), repeats) for own in (True, False)]


def plain_conditions(frame, protected):
    """The conditions of two-column rules: cuts at 32 quantiles, and values that can reach the recall."""
    found = []
    for name, cells in frame.drop(columns=protected).items():
        shares = cells.groupby(frame[protected]).value_counts(normalize=True)
        found += [(name, "=", value) for value in shares[shares > 0.15].index.unique(level=1).tolist()]
        if cells.dtype.kind in "if":
            ordered = np.sort(cells)
            cuts = np.unique(ordered if cells.nunique() <= 32 else ordered[np.arange(32) * len(cells) // 32])
            found += [(name, op, cut) for cut in cuts.tolist() for op in "<>"]
    return found


def against_pysubgroup(python):
    for name, times in (("Adult-sex", 30), ("BankMarketing-marital", 30)):
        path = paper_tables() / f"{name}.csv.gz"
        frame = pd.read_csv(path)
        protected = frame.columns[-1]
        command = [python, Path(__file__).with_name("rival.py"), path, protected]
        theirs = float(
            subprocess.check_output(command, input=json.dumps(plain_conditions(frame, protected)).encode())
        )
        plain, rich = both_spaces(frame, 5, protected=protected)
        detail = f"{theirs / plain:.0f} times faster than {theirs:.3g} s; every kind of rule: {rich:.3g} s"
        show(f"discover, {name}", plain, round(theirs / times, 3), "s", detail)


def against_the_read(scratch):
    path = scratch / "KDD.csv"
    path.write_bytes(gzip.decompress((paper_tables() / "KDD.csv.gz").read_bytes()))
    read, frame = seconds(partial(pd.read_csv, path)), pd.read_csv(path)
    for length, reads in ((2, 2), (3, 30)):
        plain, rich = both_spaces(frame, max_columns=length, **KDD)
        detail = f"{rich:.3g} s against a read of {read:.3g} s; plain: {plain:.3g} s"
        show(f"discover, KDD, {length} columns", rich / read, reads, "reads", detail)
    script = f"import auditor; auditor.discover({str(path)!r}, ['sex', 'race'], label='income')"
    elapsed, peak = process(sys.executable, "-c", script)
    show("discover, KDD from its file, new process", elapsed, 5, "s", "sex and race")
    show("  its memory", peak, 1.5, "GB")
    credit = pd.read_csv(paper_tables() / "CreditCard-marriage.csv.gz")
    show(
        "discover, CreditCard, 3 columns",
        both_spaces(credit, 1, protected="MARRIAGE", max_columns=3)[1],
        20,
        "s",
    )
    tenfold = pd.concat([frame] * 10, ignore_index=True)
    small, large = (seconds(partial(auditor.discover, own, **KDD)) for own in (frame, tenfold))
    show(
        "discover, KDD repeated 10 times", large / small, 11, "times", f"{large:.3g} s against {small:.3g} s"
    )


def commands(scratch):
    adult = auditor.datasets.load_adult()
    show(
        "discover, Adult, sex and race",
        both_spaces(adult, protected=["sex", "race"], label="income")[1],
        0.3,
        "s",
    )
    show("auditor --help", min(process(AUDITOR, "--help")[0] for _ in range(3)), 0.5, "s")
    tables = ((ADULT, ["sex"], ">50K"), (paper_tables() / "KDD.csv.gz", ["sex", "race"], "50000+."))
    for path, protected, positive in tables:
        roles = [word for name in protected for word in ("--protected", name)]
        roles += ["--label", "income", "--positive", positive]
        audit = (AUDITOR, "audit", path, *roles, "--html", scratch / "a.html", "--json", scratch / "a.json")
        read = (sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})")
        ours, theirs = np.min([[process(*own)[0] for own in (audit, read)] for _ in range(3)], axis=0)
        detail = f"{ours:.3g} s against {theirs:.3g} s for a new Python that reads it with pandas"
        show(f"auditor audit, {path.name}, with its report", ours / theirs, 5, "times", detail)
        show("  the report", (scratch / "a.html").stat().st_size / 1e6, 1, "MB")
        gate = (AUDITOR, "monitor", path, "--baseline", scratch / "a.json")
        gated = min(process(*gate)[0] for _ in range(3))
        show("  auditor monitor, against that audit", gated / ours, 0.5, "times", f"{gated:.3g} s")


def wide(scratch):
    """Continuous columns on one scale: the most cut points and comparisons that 300 columns can have."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100_000, 300))).add_prefix("c")
    frame["s"] = np.where((frame.c1 + frame.c2 > 1) ^ (rng.random(100_000) < 0.05), "a", "b")
    frame.to_parquet(scratch / "wide.parquet")
    audit = (AUDITOR, "audit", scratch / "wide.parquet", "--protected", "s")
    elapsed, peak = process(*audit)
    show("auditor audit, 100,000 x 300", elapsed, 20, "s", f"plain: {process(*audit, '--plain')[0]:.3g} s")
    show("  its memory", peak, 2, "GB")
    show(
        "  overrun of --timeout 8", process(*audit, "--timeout", 8, status=3)[0] - 8, 2, "s", "with start-up"
    )
