"""How often ``auditor monitor`` fails between samples of one population, and how often on harm."""

import sys
from collections import Counter
from itertools import permutations, product

import numpy as np
import pandas as pd
from measuring import paper_tables, show

import auditor
from auditor.gate.decision import Terms
from auditor.gate.inherit import MonitorSettings, settings_after
from auditor.pipeline.audit import audit
from auditor.pipeline.monitor import against
from auditor.pipeline.prepare import prepare
from auditor.runtime import Run

MOST_SAMPLES = 6


def adult():
    frame = auditor.datasets.load_adult().drop(columns="fnlwgt")
    return frame, {"protected": ["sex", "race", "age"], "label": "income", "positive": ">50K"}


def adult_without_age():
    """Far quicker, since each baseline's quartiles of age call for audits of their own."""
    frame, options = adult()
    return frame, {**options, "protected": ["sex", "race"]}


def mortgages():
    frame = pd.read_csv(paper_tables().parent / "lending/hmda.csv.gz")
    return frame, {"protected": ["race", "ethnicity", "sex", "age"], "label": "high_priced", "positive": "0"}


def law_school():
    return pd.read_csv(paper_tables() / "Lawschool-race.csv.gz"), {"protected": "race1"}


def weighted():
    """Uneven weights, and heavier ones on the rare outcome, which Kish's effective size alone would miss."""
    frame, options = adult()
    weight = np.random.default_rng(0).lognormal(size=len(frame)) * np.where(frame.income == ">50K", 3, 1)
    return frame.assign(weight=weight), {**options, "protected": ["sex", "race"], "weight": "weight"}


def people():
    """One to seven rows a person, all alike."""
    frame, options = adult()
    frame = frame.assign(person=range(len(frame)))
    return frame, {**options, "protected": ["sex", "race"], "id": "person"}


TABLES = {own.__name__: own for own in (adult, adult_without_age, mortgages, law_school, weighted, people)}


def samples(frame, sizes, rng):
    """Samples without a row in common: shared rows would make two samples more alike than chance does."""
    shuffled, ends = frame.sample(frac=1, random_state=rng), np.cumsum(sizes)
    drawn = [shuffled[end - size : end] for size, end in zip(sizes, ends, strict=True) if end <= len(frame)]
    return [own.loc[own.index.repeat(own.person % 7 + 1)] if "person" in own else own for own in drawn]


def gates(tables, options):
    """``auditor.monitor`` of each table against each other one. Audits that would be equal are made once."""
    signed, made = [auditor.audit(table, **options) for table in tables], {}
    for now, then in permutations(range(len(tables)), 2):
        settings = settings_after(signed[then], {}, tables[now], MonitorSettings)
        with prepare(tables[now], settings, Run.start(None, None, None)) as prepared:
            if (key := (now, prepared.roles.groups)) not in made:
                same = [(own.protected, own.group) for own in signed[now].groups] == [
                    (own.protected, own.label) for own in prepared.roles.groups
                ]
                made[key] = signed[now] if same else audit(prepared)
            yield against(made[key], prepared, Terms(settings, signed=signed[then])).gate


def no_drift(name, sizes, pairs=30):
    """``sizes`` are those of the samples, in turn. Pairs that share a sample are not independent."""
    (frame, options), rng, results = TABLES[name](), np.random.default_rng(0), []
    while len(results) < pairs:
        results += gates(samples(frame, (sizes * MOST_SAMPLES)[:MOST_SAMPLES], rng), options)
    failed = sum(not gate.passed for gate in results)
    rows = " and ".join(f"{size:,}" for size in sizes)
    show(f"no drift, {name}, {rows}", 100 * failed / len(results), 5, "% fail", f"{failed} of {len(results)}")
    return results


def lower_ratio(table, rng):
    """Black borrowers' favourable share falls to 26/68 of what it was."""
    hit = (table.race == "Black") & (rng.random(len(table)) > 26 / 68)
    return table.assign(high_priced=table.high_priced.mask(hit, 1))


def perfect_occupation(table, rng):
    jobs = np.array(sorted(table.occupation.dropna().unique()))
    drawn = rng.integers(len(jobs) // 2, size=len(table))
    return table.assign(occupation=jobs[2 * drawn + (table.sex == "Female")])


def renamed(table, rng):
    return table.rename(columns={"relationship": "household_role"})


def giveaway(table, rng):
    member = (table.race == "Black") & (rng.random(len(table)) < 0.1)
    return table.assign(club=np.where(member, "c", rng.choice(["a", "b"], len(table))))


HARMS = {
    mortgages: [(lower_ratio, "high_priced", "Black"), (giveaway, "club", "Black")],
    adult: [
        (perfect_occupation, "occupation", None),
        (renamed, "relationship", None),
        (giveaway, "club", "Black"),
    ],
}
RUNS_FOR_A_BASELINE = 5


def is_named_first(gate, column, group):
    causes = [*(one for one in gate.uncompared if one.fails), *gate.worse]
    return bool(causes) and causes[0].columns == (column,) and (group is None or causes[0].group == group)


def harms(table, runs):
    """A run is missed unless the gate fails, and its first cause has the right column and group."""
    (frame, options), rng, missed, done = table(), np.random.default_rng(0), Counter(), 0
    while done < runs:
        then, *later = samples(frame, [8000] * (1 + RUNS_FOR_A_BASELINE), rng)
        signed, done = auditor.audit(then, **options), done + len(later)
        for now, (harm, column, group) in product(later, HARMS[table]):
            gate = auditor.monitor(harm(now, rng), signed).gate
            missed[harm.__name__] += gate.passed or not is_named_first(gate, column, group)
    for name, count in missed.items():
        show(f"{name}, {table.__name__}", 100 * count / done, 5, "% miss", f"{count} of {done}")


def measure(pairs=30, runs=20):
    no_drift("adult", [2000], pairs)
    no_drift("adult_without_age", [8000], 4 * pairs)
    for name in ("mortgages", "law_school"):
        no_drift(name, [2000], 4 * pairs)
        no_drift(name, [8000], pairs)
    for table in HARMS:
        harms(table, runs)


def uneven_samples(pairs=30):
    no_drift("adult", [2000, 12000], pairs)
    no_drift("weighted", [8000], pairs)
    no_drift("people", [2000], pairs)


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:]))
