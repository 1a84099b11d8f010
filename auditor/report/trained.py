"""The tables of a training run."""

from auditor.record.training import METHOD_NAMES, Method, Split, Spread, Training
from auditor.report.sheets import Sheet
from auditor.report.words import points
from auditor.wording import counted, percent

_SPLITS = {
    "in-distribution": "In-distribution test rows, built like the training environments",
    "shifted": "Shifted test rows, where the proxy's link to the label is changed by design",
    "natural": "Natural test rows, as they are in the table",
}


def splits(training: Training) -> list[Split]:
    """The split that decided the winner comes first."""
    present = dict.fromkeys(result.split for result in training.results)
    return sorted(present, key=lambda split: split != training.winner.split)


def method_name(training: Training, method: Method) -> str:
    collapsed = any(collapse.method == method for collapse in training.collapsed)
    return METHOD_NAMES[method] + (" (collapsed)" if collapsed else "")


def results(training: Training) -> list[Sheet]:
    header = ["Method", "Accuracy", "Parity distance", "Equalized-odds distance"]
    return [
        Sheet(
            _SPLITS[split],
            header,
            "lrrr",
            [
                [method_name(training, r.method), *map(_spread, (r.accuracy, r.dp_gap, r.eo_gap))]
                for r in training.results
                if r.split == split
            ],
        )
        for split in splits(training)
    ]


def units(training: Training) -> str:
    spread = f"the mean (standard deviation) over {counted(training.seeds, 'seed')}"
    return (
        f"Figures are in percent, {spread if training.seeds > 1 else 'from one seed'}. "
        f"Distances are between the groups of {training.proxy.protected}; lower is more even."
    )


def _spread(spread: Spread) -> str:
    if spread.mean is None:
        return "undefined"
    return points(spread.mean) + ("" if spread.sd is None else f" ({points(spread.sd)})")


def environments(training: Training) -> Sheet:
    rows = [
        [
            each.name,
            each.use,
            "" if each.switch is None else percent(each.switch),
            *(f"{count:,}" for count in (c.rows, c.z0_y0, c.z0_y1, c.z1_y0, c.z1_y1)),
        ]
        for each in training.environments
        for c in [each.cells]
    ]
    header = [
        "Environment",
        "Use",
        "Z differs from Y",
        "Rows",
        "Z=0, Y=0",
        "Z=0, Y=1",
        "Z=1, Y=0",
        "Z=1, Y=1",
    ]
    return Sheet("Environments", header, "llrrrrrr", rows).filled()


def weights(training: Training) -> Sheet:
    rows = [
        [w.feature + (" (proxy column)" if w.proxy else ""), f"{w.erm:+.2f}", f"{w.irm:+.2f}"]
        for w in training.weights
    ]
    kind = "Log-odds" if training.model == "logistic" else "Mean slope of the log-odds"
    note = f"{kind} for a category, or for one standard deviation of a number."
    return Sheet("Largest weights", ["Feature", "ERM", "IRM"], "lrr", rows, [note])


def hyperparameters(training: Training) -> Sheet:
    chosen = training.selection
    rows = [
        [name, *(f"{x:,g}" for x in (h.learning_rate, h.steps, h.l2, h.penalty, h.anneal_steps))]
        for name, h in (("ERM", chosen.erm), ("IRM", chosen.irm))
    ]
    header = ["Method", "Learning rate", "Steps", "L2", "Penalty", "Steps before penalty"]
    return Sheet("Hyperparameters", header, "lrrrrr", rows, [chosen.sentence])
