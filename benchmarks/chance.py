"""How often a shuffled protected column, which nothing can reveal, gets a confirmed finding."""

import numpy as np
from measuring import show

import auditor


def false_alarms(runs=200):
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
