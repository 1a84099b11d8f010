"""How often ``auditor monitor`` fails between samples of one population, and how often on harm."""

import sys
from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
from measuring import paper_tables, show
from sklearn.linear_model import LogisticRegression

import auditor


def with_scores(frame, options, control):
    """A fixed model, so that cutoffs, error rates, calibration and adjusted gaps are compared."""
    named = [options["label"], *options["protected"]]
    inputs = frame.drop(columns=named).select_dtypes("number").rank(pct=True).fillna(0.5)
    model = LogisticRegression().fit(inputs, frame[options["label"]].astype(str) == options["positive"])
    scores = model.predict_proba(inputs)[:, 1]
    # One cell in fifty is empty, in the score and in a protected column.
    lost = np.random.default_rng(0).random((2, len(frame))) < 0.02
    first = options["protected"][0]
    frame = frame.assign(score=np.where(lost[0], np.nan, scores), **{first: frame[first].mask(lost[1])})
    return frame, {**options, "prediction": "score", "control": control}


def adult():
    frame = auditor.datasets.load_adult().drop(columns="fnlwgt")
    options = {"protected": ["sex", "race"], "label": "income", "positive": ">50K"}
    return with_scores(frame, options, "hours-per-week")


def mortgages():
    frame = pd.read_csv(paper_tables().parent / "lending/hmda.csv.gz")
    options = {"protected": ["race", "ethnicity", "sex"], "label": "high_priced", "positive": "0"}
    return with_scores(frame, options, "loan_amount")


def law_school():
    frame = pd.read_csv(paper_tables() / "Lawschool-race.csv.gz")
    frame["upper_half"] = (frame.pop("zgpa") > 0) * 1
    return with_scores(frame, {"protected": ["race1"], "label": "upper_half", "positive": "1"}, "lsat")


def weighted():
    """Uneven weights, and heavier ones on the rare outcome, which Kish's effective size alone would miss."""
    frame, options = adult()
    weight = np.random.default_rng(0).lognormal(size=len(frame)) * np.where(frame.income == ">50K", 3, 1)
    return frame.assign(weight=weight), {**options, "weight": "weight"}


def people():
    """One to seven rows a person, all alike."""
    frame, options = adult()
    frame = frame.assign(person=range(len(frame)))
    return frame, {**options, "id": "person"}


def samples(frame, sizes, rng):
    """Samples without a row in common: shared rows would make two samples more alike than chance does."""
    shuffled, ends = frame.sample(frac=1, random_state=rng), np.cumsum(sizes)
    drawn = [shuffled[end - size : end] for size, end in zip(sizes, ends, strict=True) if end <= len(frame)]
    return [own.loc[own.index.repeat(own.person % 7 + 1)] if "person" in own else own for own in drawn]


def gates(tables, options):
    """``auditor.monitor`` of each table against each other one."""
    audits = [auditor.audit(table, **options, jobs=1) for table in tables]
    for now, then in permutations(range(len(tables)), 2):
        yield auditor.monitor(tables[now], audits[then], jobs=1).gate


def no_drift(table, sizes, draws=1):
    """``sizes`` are those of the samples of a draw. Pairs that share a sample are not independent."""
    (frame, options), rng = table(), np.random.default_rng(0)
    results = [gate for _ in range(draws) for gate in gates(samples(frame, sizes, rng), options)]
    failed = [gate for gate in results if not gate.passed]
    rows = " and ".join(f"{size:,}" for size in dict.fromkeys(sizes))
    title = f"no drift, {table.__name__}, {rows}"
    show(title, 100 * len(failed) / len(results), 5, "% fail", f"{len(failed)} of {len(results)}")
    return failed


def population(rng, rows=4000):
    """Two in five are women. ``score`` is the true chance of ``repaid``, and ``pay`` follows ``level``."""
    woman, level, score = rng.random(rows) < 0.4, rng.integers(1, 6, rows), rng.beta(3, 2, rows)
    columns = {
        "sex": np.where(woman, "F", "M"),
        "level": level,
        "hours": rng.normal(40, 8, rows).round(),
        "score": score,
        "repaid": (rng.random(rows) < score) * 1,
        "pay": rng.lognormal(10 + 0.15 * level, 0.3),
    }
    return pd.DataFrame(columns).assign(earnings=lambda table: table.pay * 1.04 ** (table.hours - 40))


SCORED = {"label": "repaid", "prediction": "score", "ignore": ["pay", "earnings"]}
PAID = {"label": "pay", "control": "level", "ignore": ["score", "repaid", "earnings"]}
EARNED = {
    "label": "earnings",
    "positive": "earnings=high",
    "control": ["level", "hours"],
    "ignore": ["score", "repaid", "pay"],
}


def harmed(table, rng):
    """By name: the options, the table, and the kinds of comparison that name its cause."""
    woman, lot, score = table.sex == "F", rng.random(len(table)), table.score
    low, high = score < score.quantile(0.4), score > score.quantile(0.4)
    sex, repaid, pay = table.sex, table.repaid, table.pay
    hers = score[woman]
    mirrored = hers.quantile(1 - hers.rank(pct=True)).set_axis(hers.index)
    plants = {
        "a new group behind": (
            SCORED,
            {"sex": sex.mask(lot < np.where(low, 0.12, 0.04), "X")},
            "impact ratio",
        ),
        "a respelt group behind": (
            SCORED,
            {"sex": sex.mask(woman & (low | (lot < 0.5)), "Fem")},
            "impact ratio",
        ),
        "15% of women's scores gone": (SCORED, {"score": score.mask(woman & (lot < 0.15))}, "missing"),
        "15% of women's labels gone": (SCORED, {"repaid": repaid.mask(woman & (lot < 0.15))}, "missing"),
        "a fifth of denied women without sex": (
            SCORED,
            {"sex": sex.mask(woman & low & (lot < 0.2))},
            "missing",
        ),
        "women's ratio falls to 0.7": (
            SCORED,
            {"score": score.mask(woman & high & (lot < 0.3), 0.3)},
            "impact ratio",
        ),
        "women's scores reversed": (SCORED, {"score": score.mask(woman, mirrored)}, "true positive"),
        "women's low scores cut to a third": (
            SCORED,
            {"score": score.mask(woman & (score < 0.5), score / 3)},
            "calibration",
        ),
        "women's pay cut by 10%": (PAID, {"pay": pay.mask(woman, 0.9 * pay)}, "mean ratio"),
        "women work 3 hours more for the same": (
            EARNED,
            {"hours": table.hours + 3 * woman},
            "adjusted ratio",
        ),
        "women's hours fall by 10": (SCORED, {"hours": table.hours - 10 * woman}, "new proxy"),
    }
    return {
        name: (options, table.assign(**changes), kind) for name, (options, changes, kind) in plants.items()
    }


def is_named_first(gate, kind):
    first = gate.worse[0] if gate.worse else None
    group = first and (first.mover.finding.group if first.mover else first.group)
    return bool(first) and first.kind.startswith(kind) and group != "M"


def harms(runs):
    """A run is missed unless the gate fails, and its first cause is of the right kind and group."""
    rng, missed = np.random.default_rng(0), Counter()
    for _ in range(runs):
        then = population(rng)
        signed = {
            id(one): auditor.audit(then, "sex", leakage=False, jobs=1, **one)
            for one in (SCORED, PAID, EARNED)
        }
        for name, (options, table, kind) in harmed(population(rng), rng).items():
            missed[name] += not is_named_first(auditor.monitor(table, signed[id(options)], jobs=1).gate, kind)
    for name, count in missed.items():
        show(name, 100 * count / runs, 5, "% miss", f"{count} of {runs}")


def own_audits():
    """Leakage is left out: on the same rows it is the same figure."""
    paths, failed = sorted(paper_tables().glob("*.csv.gz")), []
    for path in paths:
        table = pd.read_csv(path, nrows=8000)
        protected = ["sex", "race"] if path.name.startswith("KDD") else table.columns[-1]
        if not auditor.monitor(table, auditor.discover(table, protected, jobs=1), jobs=1).gate.passed:
            failed.append(path.name)
    print(f"{len(paths) - len(failed)} of {len(paths)} tables pass against their own audit", *failed)


def measure(runs=40):
    for table in (adult, mortgages, law_school):
        no_drift(table, [2000] * 6)
        no_drift(table, [8000] * 6, draws=5 if table is law_school else 1)
    harms(runs)
    own_audits()


def uneven_samples():
    no_drift(adult, [2000, 12000] * 3)
    no_drift(weighted, [8000] * 6)
    no_drift(people, [2000] * 6)


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:]))
