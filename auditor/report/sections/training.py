"""The comparison of training methods."""

from collections.abc import Iterator

from auditor.language.literal import as_text
from auditor.record.training import (
    METHOD_NAMES,
    ORDINARY,
    SPLIT_NAMES,
    Environment,
    Method,
    Proxy,
    Split,
    Spread,
    Training,
)
from auditor.report.blocks import Heading, Meter, Paragraph, TextTable, ViewBlock, bold, code, paragraph
from auditor.report.card import Card, Cards
from auditor.report.context import Context
from auditor.report.figures import points
from auditor.report.names import group_of
from auditor.report.view import Answer, Section, answer
from auditor.wording import Bound, amount, counted, percent, series

_RESULTS = {
    "natural": "On your own test rows, as they are in the table",
    "shifted": "On the shifted test rows, where the proxy's link to the label is changed by design",
    "in-distribution": "On test rows that are built like the training environments",
}
_BY_AGREEMENT = (
    "Here it is opposite: Z predicts Y perfectly in one, and wrongly in every row of the other, so no use "
    "of Z suits both. IRM first weights the rows so that Z and Y are each half and half."
)
_TERMS = paragraph(
    bold("ERM"),
    " is empirical, and ",
    bold("IRM"),
    " invariant, risk minimisation. An ",
    bold("environment"),
    " is a set of training rows; “ordinary” models are trained on the rows as they are. ",
    bold("AUC"),
    " is the chance that a positive row scores above a negative one: 0.5 is guessing. The ",
    bold("gap in approvals"),
    " (parity distance) is the largest between groups in the share predicted positive. The ",
    bold("gap in error rates"),
    " (equalized-odds distance) is the mean of the largest in true and in false positive rate.",
)


def section(context: Context) -> Section | None:
    training = context.record.training
    if training is None:
        return None
    notes = [_units(training)]
    if training.upper_bound:
        notes.append(training.upper_bound.sentence)
    blocks = [
        _TERMS,
        *(_results(training, split) for split in _splits(training)),
        paragraph(" ".join(notes), look="note"),
        *_proxy(training, context),
        *_models(training),
    ]
    return Section("training", "Training", blocks, _answers(training))


def in_one_clause(training: Training) -> str:
    winner, leans = training.winner, training.leaning.leans
    leaning = {
        True: "an ordinary model leans on the proxy",
        False: "an ordinary model does not clearly lean on the proxy",
        None: "it cannot be told whether an ordinary model leans on the proxy",
    }
    if training.irm:
        return f"{leaning[leans]}; {_irm_in_short(training)}"
    best = {"accuracy": "best accuracy", "dp_gap": "most even approvals", "eo_gap": "most even errors"}
    gaps = {
        result.method: result.dp_gap.mean
        for result in training.results
        if result.split == winner.split and result.dp_gap.mean is not None
    }
    worst = winner.method in gaps and min(gaps.values()) < gaps[winner.method] == max(gaps.values())
    return (
        f"{leaning[leans]}; on {SPLIT_NAMES[winner.split]} {METHOD_NAMES[winner.method]} "
        f"{'ties for' if winner.tied else 'has'} the {best[winner.figure]}"
        f"{' but the worst parity' if worst else ''}"
    )


def _irm_in_short(training: Training) -> str:
    if _has_collapsed(training, "irm"):
        return "IRM collapsed"
    assert training.irm
    low, high = training.irm.dp_interval or (0, 0)
    verb = "narrows" if high < 0 else "widens" if low > 0 else "does not clearly change"
    parity = f"the gap in approvals by {training.proxy.protected}{_against_erm(training, 'irm', 'dp_gap')}"
    trained = "the stress test's IRM" if training.design == "shift" else "IRM"
    auc = _against_erm(training, "irm", "auc")
    cost = "lowers" if (training.irm.auc_change or 0) < 0 else "raises"
    return f"on your own rows {trained} {verb} {parity}" + (auc and f" and {cost} AUC{auc}")


def _against_erm(training: Training, method: Method, figure: str) -> str:
    before, after = (getattr(training.result(one, "natural"), figure) for one in ("erm-natural", method))
    if before is None or before.mean is None or after.mean is None:
        return ""
    form = ".3f" if figure == "auc" else ".1%"
    return f" ({before.mean:{form}} to {after.mean:{form}})"


def next_step(training: Training) -> Paragraph:
    """What to do with one's own rows."""
    if training.design == "shift":
        return paragraph(
            bold("Train on your own rows"),
            " with ",
            code("--environments partition"),
            ": this stress test shows how methods cope, not which model to use.",
        )
    winner, irm = training.winner, training.irm
    keep = (" against what it costs. ", code("--save-models DIR"), " keeps each model.")
    if winner.figure != "accuracy" and "erm" not in (winner.method, *winner.tied):
        named = series((METHOD_NAMES[method] for method in (winner.method, *winner.tied)), "or")
        return paragraph(bold(f"Weigh {named},"), " for its more even errors,", *keep)
    if irm and irm.dp_interval and irm.dp_interval[1] < 0 and not _has_collapsed(training, "irm"):
        return paragraph(bold("Weigh IRM,"), " for its more even approvals,", *keep)
    if training.leaning.leans and _has_collapsed(training, "erm-dropped"):
        return paragraph(
            bold("Justify the proxy, or find other columns:"), " without it, a model learns next to nothing."
        )
    return paragraph(
        bold("Keep ordinary training:"),
        " no method here has clearly more even errors. ",
        code("auditor model"),
        " searches more widely, on your own model.",
    )


def _answers(training: Training) -> list[Answer]:
    leaning = [f"The proxy tested is {_proxy_name(training.proxy)}.", training.leaning.sentence]
    terms = (
        "ERM is usual training; IRM penalises patterns that differ between sets of training rows; "
        "reweighted ERM weights the rows so that the proxy says nothing about the label."
    )
    irm, won = training.irm, [training.winner.sentence, terms, *training.caveats]
    return [
        answer("training", "Does a model lean on the proxy?", leaning, leads=True),
        answer("training", "What does IRM gain and cost?", [irm.sentence] if irm else [], leads=True),
        answer("training", "Which training method won?", won, leads=True),
    ]


def _proxy(training: Training, context: Context) -> Iterator[ViewBlock]:
    proxy = training.proxy
    yield Heading("The proxy and the environments")
    label = f"{training.label} is {as_text(training.positive)}"
    yield paragraph(f"Below, Z stands for the proxy, and Y is 1 where {label}. {proxy.sentence}")
    if proxy.rules:
        yield Cards([Card(rule, context) for rule in proxy.rules[:20]])
    why = "IRM lets go of Z only as far as its link to Y differs between the training environments."
    by_agreement = training.design == "partition" and training.environments[0].switch is not None
    yield paragraph(f"{why} {_BY_AGREEMENT}" if by_agreement else why)
    yield _environments(training).first(100)


def _models(training: Training) -> list[ViewBlock]:
    model = "a logistic regression" if training.model == "logistic" else "a small neural network"
    protected = "the protected ones among them" if training.explicit else "none of them protected"
    sentences = [f"Each is {model} on {counted(len(training.columns), 'column')}, {protected}."]
    if training.embedding:
        sentences.append(f"Text was turned into numbers by {training.embedding}.")
    sentences.append(
        f"{training.training_rows:,} rows were open to training, "
        f"and {training.test_rows:,} were held back for the tests."
    )
    description = paragraph(" ".join([*sentences, *training.notes]))
    return [Heading("The models"), description, _weights(training), _hyperparameters(training)]


def _results(training: Training, split: Split) -> TextTable:
    rows: list[list[str | Meter]] = [
        [_method_name(training, r.method), _auc(r.auc), *map(_spread, (r.accuracy, r.dp_gap, r.eo_gap))]
        for r in training.results
        # A partition's ordinary models are its ERMs over again.
        if r.split == split and (training.design == "shift" or r.method not in ORDINARY)
    ]
    header = ["Method", "AUC", "Accuracy", "Gap in approvals", "Gap in error rates"]
    return TextTable(_RESULTS[split], header, "lrrrr", rows).without_empty_columns()


def _proxy_name(proxy: Proxy) -> str:
    group = group_of(proxy)
    return f'"{proxy.rules[0].rule.phrase}", for {group}' if proxy.rules else f"the group {group} itself"


def _splits(training: Training) -> list[Split]:
    """The split that decided the winner comes first."""
    present = dict.fromkeys(result.split for result in training.results)
    return sorted(present, key=lambda split: split != training.winner.split)


def _has_collapsed(training: Training, method: Method) -> bool:
    return any(collapse.method == method for collapse in training.collapsed)


def _method_name(training: Training, method: Method) -> str:
    return METHOD_NAMES[method] + (" (collapsed)" if _has_collapsed(training, method) else "")


def _units(training: Training) -> str:
    spread = f"the mean (standard deviation) over {counted(training.seeds, 'seed')}"
    figures = "Figures other than AUC" if training.results[0].auc else "Figures"
    return (
        f"{figures} are in percent, {spread if training.seeds > 1 else 'from one seed'}. "
        f"Gaps are between the groups of {training.proxy.protected}; lower is more even."
    )


def _spread(spread: Spread) -> str | Meter:
    if spread.mean is None:
        return "undefined"
    return Meter(points(spread.mean) + ("" if spread.sd is None else f" ({points(spread.sd)})"), spread.mean)


def _auc(auc: Spread | None) -> str:
    if auc is None:
        return ""
    return "undefined" if auc.mean is None else f"{auc.mean:.3f}"


def _environments(training: Training) -> TextTable:
    rows: list[list[str | Meter]] = [
        [
            "your own rows" if each.use == "natural" else each.name,
            "training" if each.use == "training" else "test",
            *_positive_shares(each),
            *map(amount, dict(each.cells).values()),
        ]
        for each in training.environments
    ]
    shares = ["Y=1 where Z=1", "Y=1 where Z=0"]
    header = ["Environment", "Use", *shares, "Z=0, Y=0", "Z=0, Y=1", "Z=1, Y=0", "Z=1, Y=1"]
    notes = ["The last four columns count rows."]
    if training.irm and len(_splits(training)) > 1:
        notes.append("All tests have the same rows: your own, as they are or weighted.")
    return TextTable("Environments", header, "llrrrrrr", rows, notes)


def _positive_shares(environment: Environment) -> list[str | Meter]:
    cells, switch = environment.cells, environment.switch
    shares: list[str | Meter] = []
    for z, no, yes in ((1, cells.z1_y0, cells.z1_y1), (0, cells.z0_y0, cells.z0_y1)):
        if switch is None and (isinstance(no, Bound) or isinstance(yes, Bound) or not no + yes):
            shares.append("")
        else:
            share = yes / (no + yes) if switch is None else round(abs(z - switch), 9)
            shares.append(Meter(percent(share), share))
    return shares


def _weights(training: Training) -> TextTable:
    rows = [
        [w.feature + (" (proxy column)" if w.proxy else ""), f"{w.erm:+.2f}", f"{w.irm:+.2f}"]
        for w in training.weights
    ]
    kind = "Log-odds" if training.model == "logistic" else "Mean slope of the log-odds"
    note = f"{kind} for a category, or for one standard deviation of a number."
    return TextTable("Largest weights", ["Feature", "ERM", "IRM"], "lrr", rows, [note])


def _hyperparameters(training: Training) -> TextTable:
    chosen = training.selection
    rows = [
        [name, *(f"{x:,g}" for x in (h.learning_rate, h.steps, h.l2, h.penalty, h.anneal_steps))]
        for name, h in (("ERM", chosen.erm), ("IRM", chosen.irm))
    ]
    header = ["Method", "Learning rate", "Steps", "L2", "Penalty", "Steps before penalty"]
    return TextTable("Hyperparameters", header, "lrrrrr", rows, [chosen.sentence])
