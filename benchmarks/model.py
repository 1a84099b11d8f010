"""``audit_model`` beside Fairlearn, and its false calls. Or name some sections."""

import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.reductions import DemographicParity, ExponentiatedGradient, GridSearch
from measuring import AUDITOR, paper_tables, process, show
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import auditor
from auditor.evidence.roles import Attribute, Roles, Target
from auditor.language.group import Membership
from auditor.model.rows import Rows
from auditor.model.signal import Signals
from auditor.outcomes.kinds import Decision
from auditor.reading.read import read_table
from auditor.runtime import Run
from auditor.settings import ReadSettings

MAX_LOSS = 0.01
# Fairlearn knows no limit on the loss, so its settings are placed around that limit for each table.
FOR_ADULT = {"grid_limit": 0.5, "bounds": (0.04, 0.05)}
FOR_MORTGAGES = {"grid_limit": 0.1, "bounds": (0.002,)}
ADULT = Path(auditor.datasets.__file__).with_name("adult.csv.gz")


def speed():
    roles = ["--protected", "sex", "--protected", "race", "--label", "income", "--approval-rate", "25%"]
    roles += ["--positive", ">50K"]
    elapsed, peak = process(AUDITOR, "model", ADULT, *roles)
    show("auditor model, Adult, sex and race", elapsed, 60, "s", f"{peak:.2f} GB")


def adult():
    frame = auditor.datasets.load_adult().drop(columns="race")
    frame["income"] = (frame.income == ">50K").astype(int)
    before, after, _ = compare(frame, "income", "sex", "Female", "Male", 0.25, FOR_ADULT)
    show("Adult: points of impact ratio short of 1", 100 * (1 - after), 48, "points", f"from {before:.3f}")


def mortgages():
    frame = pd.read_csv(paper_tables().with_name("lending") / "hmda.csv.gz")
    frame["priced_well"] = 1 - frame.pop("high_priced")
    frame = frame.drop(columns=["sex", "age", "ethnicity"])
    before, after, result = compare(frame, "priced_well", "race", "Black", "White", 0.8, FOR_MORTGAGES)
    show("Mortgages: impact ratio to gain, over that gained", 0.02 / max(after - before, 1e-9), 1, "")
    for own in [own for own in result.model.columns if own.group == "Black"][:3]:
        print(f"  {own.column} {own.gap_share:.0%} {own.verdict}")


def compare(frame, label, protected, group, reference, rate, fairlearn):
    """Each method gets 70% of the rows, and is measured on the rest."""
    inputs = [name for name in frame if name not in (label, protected)]
    frame = frame.astype(dict.fromkeys(frame[inputs].select_dtypes(exclude="number"), "category"))
    seen, fresh = train_test_split(frame, test_size=0.3, random_state=0)

    def trees():
        return HistGradientBoostingClassifier(early_stopping=False, random_state=0)

    def figures(*models, weights=None):
        scores = np.average([own.predict_proba(fresh[inputs])[:, 1] for own in models], 0, weights)
        approved = pd.Series(scores >= np.quantile(scores, 1 - rate), fresh.index)
        rates = approved.groupby(fresh[protected]).mean()
        return roc_auc_score(fresh[label], scores), rates[group] / rates[reference]

    def report(name, candidates, start):
        """Fairlearn's best is picked on the very rows that measure it, which can only flatter it."""
        within = [own for own in candidates if own[0] >= auc - MAX_LOSS]
        best = max(within, key=lambda own: own[1]) if within else max(candidates)
        spent = time.process_time() - start
        print(f"  {name:<44}AUC {best[0]:.4f}  ratio {best[1]:.3f}  {spent:.0f} CPU s", flush=True)

    def reduced(method, **settings):
        return method(trees(), **settings).fit(seen[inputs], seen[label], sensitive_features=members)

    # The grid takes two groups, so all others count as one.
    members = seen[protected] == group
    with threadpool_limits(1, "openmp"):
        start, model = time.process_time(), trees().fit(seen[inputs], seen[label])
        auc, ratio = figures(model)
        report("as it is", [(auc, ratio)], start)

        start = time.process_time()
        options = {"label": label, "positive": 1, "reference": {protected: reference}, "approval_rate": rate}
        result = auditor.audit_model(seen, protected, model=model, **options)
        search, ours = result.model.search, figures(result.recommended or model)
        name = search.alternatives[search.chosen].name if result.recommended else search.conclusion
        report(f"audit_model: {name}", [ours], start)

        start, limit = time.process_time(), fairlearn["grid_limit"]
        grid = reduced(GridSearch, constraints=DemographicParity(), grid_size=21, grid_limit=limit)
        # A constant model has no chances to rank by.
        ranking = [own for own in grid.predictors_ if len(own.classes_) == 2]
        report("GridSearch, the best of 21", list(map(figures, ranking)), start)

        for bound in fairlearn["bounds"]:
            start = time.process_time()
            mixed = reduced(ExponentiatedGradient, constraints=DemographicParity(difference_bound=bound))
            used = mixed.weights_[mixed.weights_ > 0]
            mixture = figures(*mixed.predictors_[used.index], weights=used)
            report(f"ExponentiatedGradient, bound {bound}", [mixture], start)
    return ratio, ours[1], result


def verdicts(runs=60):
    """A tract's value follows income and the group. With a slope of 0 it adds nothing. Both are skewed."""
    target = Target.of(Attribute("group", tuple(Membership("group", name) for name in "AB")))
    label, columns = Decision("repaid", True, ("yes",)), ["income", "tract"]
    for size, slope in ((6000, 0), (3000, 0), (3000, 0.3)):
        calls = Counter()
        for seed in range(runs):
            rng = np.random.default_rng([size, seed])
            member = rng.random(size) < 0.4
            income = rng.normal(size=size) - 0.5 * member
            tract = income + 0.5 * rng.normal(size=size) - member
            repaid = rng.random(size) < expit(income + slope * tract - 0.8 * member + 0.5)
            frame = np.exp(pd.DataFrame({"income": income, "tract": tract}) / 2)
            frame = frame.assign(group=np.where(member, "B", "A"), repaid=np.where(repaid, "yes", "no"))
            table, _ = read_table(frame, ReadSettings())
            rows = Rows.of(frame, list(frame), table, Roles((target,), ()), label, seed)
            signals = Signals(rows, target, columns, seed, Run())
            calls.update(f"{name} {signals.verdict(name)[0]}" for name in columns)
        wrong = calls["tract stands-in" if slope else "tract own-signal"] + calls["income stands-in"]
        work = f"wrong verdicts, {size} rows, slope {slope}"
        show(work, wrong, runs / 20, "runs", f"of {runs}: {dict(sorted(calls.items()))}")


def shuffled(runs=40):
    rng = np.random.default_rng(0)
    frame = auditor.datasets.load_adult().sample(6000, random_state=0)
    numbers = frame.select_dtypes("number")
    numbers = (numbers - numbers.mean()) / numbers.std()
    model = LogisticRegression().fit(numbers, frame.income)
    for protected in ("sex", "race"):
        changes = 0
        for seed in range(runs):
            table = numbers.assign(income=frame.income, group=rng.permutation(frame[protected]))
            result = auditor.audit_model(
                table, "group", model=model, label="income", positive=">50K", seed=seed
            )
            changes += result.recommended is not None
        show(f"changes advised, {protected} shuffled", changes, runs / 20, "runs", f"of {runs}")


def main(names=()):
    sections = {own.__name__: own for own in (speed, adult, mortgages, verdicts, shuffled)}
    for name in names or sections:
        sections[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
