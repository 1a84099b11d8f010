"""The trainer's speed and results. Name any of adult, reversal, synthetic, coin, toxicity."""

import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import AUDITOR, paper_tables, process, show

import auditor


def adult():
    with tempfile.TemporaryDirectory() as folder:
        table, saved = Path(folder, "adult.csv"), Path(folder, "audit.json")
        auditor.datasets.load_adult().to_csv(table, index=False)
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        roles = ["--protected", "sex", "--protected", "race", "--label", "income"]
        elapsed, peak = process(AUDITOR, "train", table, *roles, "--json", saved)
        cpu = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
        training = auditor.load(saved).training
    show("auditor train, Adult", elapsed, 60, "s", f"{cpu:.0f} CPU s, {peak:.2f} GB")
    for result in training.results:
        figures = (
            f"{100 * x.mean:5.1f} ({100 * x.sd:.1f})" for x in (result.accuracy, result.dp_gap, result.eo_gap)
        )
        print(f"  {result.split:<16}{result.method:<20}", f"{result.auc.mean:.3f}", *figures)


def tables():
    """Each with its roles. The largest are sampled, or get fewer seeds."""
    data = paper_tables().parent
    yield "Adult", auditor.datasets.load_adult(), {"protected": "sex", "label": "income", "ignore": "race"}
    acs = pd.read_csv(data / "outcomes/acs.csv.gz", na_values="N").dropna(subset="PINCP")
    acs["rich"] = acs.PINCP > 50_000
    ignored = ["PINCP", "PINCP_DECILE", "POVPIP", "PWGTP", "WGTP", "RAC1P"]
    yield "ACS", acs, {"protected": "SEX", "label": "rich", "ignore": ignored}
    roles = {"protected": "race", "label": "high_priced", "ignore": ["ethnicity", "sex", "age"]}
    yield "mortgages", data / "lending/hmda.csv.gz", roles | {"seeds": 1}
    kdd = pd.read_csv(data / "paper/KDD.csv.gz").sample(60_000, random_state=0)
    yield (
        "KDD",
        kdd,
        {"protected": "sex", "label": "income", "ignore": ["race", "instance_weight"], "seeds": 1},
    )


def reversal(designs=("partition",), names=None):
    """AUC where the proxy's link is reversed, then AUC and the two distances on natural rows."""
    for name, table, roles in tables():
        for design in designs if names is None or name in names else ():
            options = {"environments": design, "leakage": False, "seeds": 2, "jobs": 1} | roles
            training = auditor.train(table, **options).training
            print(name, design, training.proxy.rules[0].rule, list(training.collapsed), sep=" | ")
            for method in ("erm", "irm", "erm-reweighted", "erm-dropped", "erm-natural"):
                shifted, natural = (training.result(method, split) for split in ("shifted", "natural"))
                figures = (shifted.auc, natural.auc, natural.dp_gap, natural.eo_gap)
                print(f"  {method:<16}", *(f"{one.mean or np.nan:.3f}" for one in figures), flush=True)


def synthetic(seeds=30, rows=2000):
    """One feature agrees with the label in 75% of rows; another in 80%, 90% and, in the test, 10%."""

    def draw(random, switches, noise):
        environments = np.repeat(switches, rows)
        y = random.random(len(environments)) < 0.5
        signals = [y ^ (random.random(len(y)) < p) for p in (0.25, environments)]
        return np.column_stack([*signals, random.normal(size=(len(y), noise))]), y, environments

    for noise in (0, 5):
        erm, irm, flagged = [], [], 0
        for seed in range(seeds):
            random = np.random.default_rng(seed)
            (x, y, environments), test = draw(random, [0.2, 0.1], noise), draw(random, [0.9], noise)[:2]
            model = auditor.IRMClassifier(random_state=seed).fit(x, y, environments=environments)
            erm.append(auditor.ERMClassifier(random_state=seed).fit(x, y).score(*test))
            irm.append(model.score(*test))
            flagged += model.collapsed_
        print(
            f"synthetic, {noise} noise features: median ERM {np.median(erm):.1%}, IRM {np.median(irm):.1%}; "
            f"of {seeds} IRM runs {np.sum(np.array(irm) < 0.55)} are below 55%, {flagged} flagged"
        )


def coin():
    frame = auditor.datasets.load_adult()
    frame["coin"] = np.random.default_rng(0).choice(["heads", "tails"], len(frame))
    rule = "coin = heads -> sex = Male"
    options = {"label": "income", "proxy": rule, "environments": "shift", "leakage": False}
    training = auditor.train(frame, ["sex", "race"], **options).training
    print(training.leaning.sentence)
    print(f"ERM on the shifted test: {training.result('erm', 'shifted').accuracy.mean:.1%}")


def toxicity(seeds=(("civil-comments", 5), ("toxigen", 1), ("hatexplain", 1))):
    """Shifted accuracy and equalized-odds distance of ERM, IRM and reweighting."""
    for name, count in seeds:
        table = paper_tables().with_name("toxicity") / f"{name}.csv.gz"
        with tempfile.TemporaryDirectory() as folder:
            process(AUDITOR, "toxicity", table, "--out", folder, "--seeds", str(count), "--jobs", "1")
            for path in sorted(Path(folder).glob("*.json")):
                training = auditor.load(path).training
                results = [training.result(method, "shifted") for method in ("erm", "irm", "erm-reweighted")]
                cells = [
                    f"{r.accuracy.mean:.1%} ({r.accuracy.sd or 0:.1%}) / {r.eo_gap.mean:.1%}" for r in results
                ]
                size, bound = training.environments[0].cells.rows, 100 * training.upper_bound.accuracy.mean
                collapsed = [collapse.method for collapse in training.collapsed]
                print(name, path.stem, size, *cells, f"{bound:.1f}", *collapsed, sep=" | ", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["adult", "synthetic", "coin"]:
        {work.__name__: work for work in (adult, reversal, synthetic, coin, toxicity)}[name]()
