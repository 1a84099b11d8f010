"""How often a protected column that nothing can reveal gets a confirmed finding."""

import numpy as np
from measuring import show

import auditor


def false_alarms(runs=100):
    adult, german = auditor.datasets.load_adult(), auditor.datasets.load_german()
    cases = [("Adult", adult, "sex"), ("Adult", adult, "race")]
    cases += [("German Credit", german, name) for name in ("sex", "age", "foreign_worker")]
    for name, frame, protected in cases:
        rng, ours, papers = np.random.default_rng(0), 0, 0
        for _ in range(runs):
            shuffled = frame.assign(**{protected: rng.permutation(frame[protected])})
            ours += bool(auditor.discover(shuffled, protected).findings.confirmed)
            papers += bool(auditor.discover(shuffled, protected, paper=True, plain=True).findings)
        detail = f"of {runs}; by the paper's thresholds alone: {papers}"
        show(f"false alarms, {name}, {protected}", ours, runs // 20, "runs", detail)


def repeated_people(runs=100):
    """300 people of Adult with 12 rows each, in which only the hours differ."""
    adult, rng, by_person, by_row = auditor.datasets.load_adult(), np.random.default_rng(0), 0, 0
    for _ in range(runs):
        people = adult.sample(300, random_state=rng).reset_index(drop=True)
        people = people.assign(sex=rng.permutation(people.sex), person=range(300))
        rows = people.loc[people.index.repeat(12)].assign(**{"hours-per-week": rng.integers(20, 60, 3600)})
        by_person += bool(auditor.discover(rows, "sex").findings.confirmed)
        by_row += bool(auditor.discover(rows, "sex", ignore="person", no_id=True).findings.confirmed)
    show("false alarms, repeated people", by_person, runs // 20, "runs", f"of {runs}; --no-id: {by_row}")
