"""The trainer's speed and results. Name any of adult, partition, mortgages, synthetic, coin, toxicity."""

import itertools
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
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


def partition():
    frame = auditor.datasets.load_adult()
    for l2 in (0.01, 0.001):
        options = {"label": "income", "environments": "partition", "l2": l2, "leakage": False}
        print(f"l2 {l2}:", auditor.train(frame, ["sex", "race"], **options).training.winner.sentence)


def mortgages():
    table = paper_tables().with_name("lending") / "hmda.csv.gz"
    protected = ["race", "ethnicity", "sex", "age"]
    for design in ("shift", "partition"):
        training = auditor.train(
            table, protected, label="high_priced", environments=design, leakage=False
        ).training
        print(f"{design}: Z is {training.proxy.rules[0].rule.phrase}, for {training.proxy.protected}")
        print(f"  {len(training.collapsed)} methods collapsed. {training.leaning.sentence}")
        for result in training.results:
            if result.split == "natural":
                print(f"  {result.method:<20} AUC {result.auc.mean:.3f}, accuracy {result.accuracy.mean:.1%}")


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
    training = auditor.train(frame, ["sex", "race"], label="income", proxy=rule, leakage=False).training
    print(training.leaning.sentence)
    print(f"ERM on the shifted test: {training.result('erm', 'shifted').accuracy.mean:.1%}")


def toxicity():
    """With the embedding reduced, and with all its dimensions."""
    tables = sorted(paper_tables().with_name("toxicity").glob("*.csv.gz"))
    for table, options in itertools.product(tables, ([], ["--text-dimensions", "384"])):
        with tempfile.TemporaryDirectory() as folder:
            process(AUDITOR, "toxicity", table, "--out", folder, *options)
            for path in sorted(Path(folder).glob("*.json")):
                training = auditor.load(path).training
                results = [training.result(method, "shifted") for method in ("erm", "irm", "erm-reweighted")]
                cells = [f"{100 * r.accuracy.mean:.1f} / {100 * r.eo_gap.mean:.1f}" for r in results]
                size, bound = training.environments[-2].cells.rows, 100 * training.upper_bound.accuracy.mean
                collapsed = [collapse.method for collapse in training.collapsed]
                row = [table.name, path.stem, "whole" if options else "reduced", size, *cells, f"{bound:.1f}"]
                print(*row, *collapsed, sep=" | ", flush=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or ["adult", "synthetic", "coin"]:
        {work.__name__: work for work in (adult, partition, mortgages, synthetic, coin, toxicity)}[name]()
