"""How much of the boosted model's AUC scorecards reach, and how often noise gets one."""

import numpy as np
import pandas as pd
from measuring import paper_tables, show

import auditor

KDD = {"protected": ["sex", "race"], "ignore": "income", "weight": "instance_weight"}
HMDA = {"protected": ["race", "ethnicity"], "ignore": ["sex", "age", "high_priced"]}


def reach():
    """One line for each group with a boosted AUC of 0.7 or more."""
    for path in [*sorted(paper_tables().glob("*.csv.gz")), paper_tables().parent / "lending/hmda.csv.gz"]:
        name, last = path.name.removesuffix(".csv.gz"), pd.read_csv(path, nrows=0).columns[-1]
        options = {"KDD": KDD, "hmda": HMDA}.get(name, {"protected": last})
        audit = auditor.audit(path, max_columns=1, **options)
        cards = {(card.protected, card.group): card for card in audit.scorecards}
        for leak in audit.leakage:
            if leak.auc >= 0.7:
                card = cards[leak.protected, leak.group]
                lost = 100 * (leak.auc - card.auc) / (leak.auc - 0.5)
                detail = f"boosted {leak.auc:.3f}; {len(card.rules)} rules {card.auc:.3f}"
                show(f"{name}, {leak.protected} = {leak.group}", lost, 20, "% lost", detail)


def on_noise(runs=50):
    german, rng, filled = auditor.datasets.load_german(), np.random.default_rng(0), 0
    for _ in range(runs):
        shuffled = german.assign(sex=rng.permutation(german.sex))
        filled += bool(auditor.audit(shuffled, "sex", max_columns=1).scorecards[0].rules)
    show("scorecards with a rule, German Credit shuffled", filled, runs / 20, "runs", f"of {runs}")
