"""What the figures say, in words. A difference counts only if the test rows can tell it from none."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from auditor.learn.comparing import Cases
from auditor.record.training import METHOD_NAMES, Collapse, Leaning, Method, Result, Split, Winner
from auditor.training.metrics import Figure, change_interval
from auditor.training.plan import RARE_LABEL, Plan
from auditor.training.reduction import ROWS_A_FEATURE, Reduction
from auditor.training.repeat import Repeat
from auditor.wording import counted, percent, series

_MATTERS: dict[Figure, float] = {"dp_gap": 0.02, "accuracy": 0.01}
"""The least change that counts as leaning. It shrinks with the share of a rare label."""
_CONTENDERS: tuple[Method, ...] = ("erm", "irm", "erm-dropped", "erm-reweighted")
_FIGURE_NAMES = {"accuracy": "accuracy", "dp_gap": "parity distance", "eo_gap": "equalized-odds distance"}
_Ranked = Literal["accuracy", "dp_gap", "eo_gap"]
_FEW_ROWS = 30
_AUC_MATTERS = 0.01
"""The least loss of AUC that counts as leaning where the label is rare, since accuracy then hides it."""


@dataclass(frozen=True)
class Change:
    """A figure of one method, then of another, on the same rows."""

    name: Figure
    before: float
    after: float
    interval: tuple[float, float] | None

    @classmethod
    def of(
        cls, name: Figure, first: Method, second: Method, split: Split, repeats: Sequence[Repeat]
    ) -> "Change":
        seeds = [(one.predictions(first, split), one.predictions(second, split)) for one in repeats]
        interval = change_interval(name, seeds)
        return cls(name, _mean(name, first, split, repeats), _mean(name, second, split, repeats), interval)

    @property
    def size(self) -> float:
        return self.after - self.before

    @property
    def sure(self) -> bool:
        return self.interval is not None and (self.interval[0] > 0 or self.interval[1] < 0)

    @property
    def better(self) -> bool:
        return (self.size > 0) == (self.name in ("accuracy", "auc"))

    def __str__(self) -> str:
        return f"{_FIGURE_NAMES[self.name]} from {self.before:.1%} to {self.after:.1%}"


def leaning(plan: Plan, repeats: Sequence[Repeat]) -> Leaning:
    unknown = "Whether an ordinary model leans on the proxy cannot be told"
    if not plan.proxy.columns:
        return Leaning(leans=None, sentence=f"{unknown}: there is no column to drop for the comparison.")
    parity, accuracy = (
        Change.of(name, "erm-natural", "erm-natural-dropped", "natural", repeats) for name in _MATTERS
    )
    scale = min(1, plan.rarer_share / RARE_LABEL)
    # A model that does better without a column was not leaning on it.
    sizes = [(parity, abs(parity.size)), (accuracy, -accuracy.size)]
    large = [change for change, size in sizes if size >= _MATTERS[change.name] * scale]
    measured = parity.interval is not None
    facts = (
        f"on {counted(len(plan.design.natural), 'natural test row')}, dropping {series(plan.proxy.columns)} "
        f"takes its {f'{parity} and its ' if measured else ''}{accuracy}"
    )
    auc = Change.of("auc", "erm-natural", "erm-natural-dropped", "natural", repeats)
    if auc.interval is not None:
        facts += f" (AUC {auc.before:.3f} to {auc.after:.3f})"
    loses_auc = plan.rare_label and -auc.size >= _AUC_MATTERS
    leans: bool | None
    if _collapsed("erm-natural", repeats):
        leans, sentence = None, f"{unknown}: it learnt next to nothing about {plan.outcome.column}."
    elif (loses_auc and auc.sure) or any(change.sure for change in large):
        leans, sentence = True, f"An ordinary model leans on the proxy: {facts}."
    elif loses_auc or large:
        leans, sentence = None, f"{unknown}: {facts}, which chance could explain."
    else:
        leans, sentence = False, f"An ordinary model does not lean on the proxy: {facts}."
        if parity.interval is not None and max(map(abs, parity.interval)) >= _MATTERS["dp_gap"]:
            bound = 100 * max(map(abs, parity.interval))
            sentence += f" These rows cannot rule out a change of up to {bound:.1f} points in that distance."
    return Leaning(
        leans=leans,
        dp_change=round(parity.size, 6) if measured else None,
        dp_interval=parity.interval,
        accuracy_change=round(accuracy.size, 6),
        accuracy_interval=accuracy.interval,
        auc_change=None if auc.interval is None else round(auc.size, 6),
        auc_interval=auc.interval,
        sentence=sentence,
    )


def winner(plan: Plan, repeats: Sequence[Repeat]) -> Winner:
    """A shift is won by accuracy on the shifted rows; a partition by the evenest errors on natural ones."""
    methods = [method for method in _CONTENDERS if method in repeats[0].networks]
    shift = plan.settings.environments == "shift"
    split: Split = "shifted" if shift else "natural"
    ranked: list[_Ranked] = ["accuracy", "eo_gap", "dp_gap"] if shift else ["eo_gap", "dp_gap", "accuracy"]
    figures = [name for name in ranked if not np.isnan(_mean(name, "erm", split, repeats))]
    name = figures[0]
    # Giving one answer to all closes every gap, and beats a model that is worse than chance.
    sound = [method for method in methods if not _collapsed(method, repeats)] or methods
    sign = -1 if name == "accuracy" else 1
    best = min(sound, key=lambda method: sign * _mean(name, method, split, repeats))
    tied = [m for m in sound if m != best and not Change.of(name, m, best, split, repeats).sure]

    figure = f"{_FIGURE_NAMES[name]} on the {split} test rows"
    score = f"{_mean(name, best, split, repeats):.1%}"
    if best != "erm":
        score += f" against ERM's {_mean(name, 'erm', split, repeats):.1%}"
    if tied:
        text = (
            f"No method won clearly on {figure}: {METHOD_NAMES[best]} led with {score}, "
            f"within chance of {series(METHOD_NAMES[method] for method in tied)}."
        )
    else:
        text = f"{_capital(METHOD_NAMES[best])} won on {figure}, with {score}."
    if best != "erm":
        home: Split = "in-distribution" if shift else "natural"
        cost = Change.of("accuracy", "erm", best, home, repeats)
        price = f"{-100 * cost.size:.1f} points of" if cost.size <= -0.0005 else "no"
        text += f" That cost {price} {home} accuracy ({cost.before:.1%} to {cost.after:.1%})."
    if shift:
        reached, usual = (_mean("accuracy", method, "natural", repeats) for method in (best, "erm-natural"))
        text += f" On natural rows it is {reached:.1%} accurate, and ordinary ERM {usual:.1%}."
    # A partition's ordinary models are its ERMs over again.
    ordinary = [method for method in repeats[0].networks if shift and method not in _CONTENDERS]
    text += _parity(best, [*sound, *(m for m in ordinary if not _collapsed(m, repeats))], split, repeats)
    shown = [name, *(figures[1:2] if shift else [f for f in figures[1:] if f == "accuracy"])]
    changes = [Change.of(each, "erm", "irm", split, repeats) for each in shown]
    verdict = "could not be told from" if not changes[0].sure else "beat" if changes[0].better else "lost to"
    if _collapsed("irm", repeats):
        text += f" IRM collapsed, so it is no gain that it took ERM's {series(changes)}."
    else:
        text += f" IRM {verdict} ERM on the {split} rows, taking {series(changes)}."
    if plan.settings.selection == "oracle":
        text += " These figures come from oracle selection."
    return Winner(method=best, split=split, figure=name, tied=tuple(tied), sentence=text)


def _parity(best: Method, methods: Sequence[Method], split: Split, repeats: Sequence[Repeat]) -> str:
    """Where the winner stands on parity, by which it was not chosen and on which it may come last."""
    splits: list[Split] = [split] if split == "natural" else [split, "natural"]
    standings = []
    for each in splits:
        gaps = {method: _mean("dp_gap", method, each, repeats) for method in methods}
        if not np.isnan(gaps[best]):
            standings.append(f"{gaps[best]:.1%} on the {each} rows{_place(best, gaps)}")
    return f" The parity distance of {METHOD_NAMES[best]} is {series(standings)}." if standings else ""


def _place(method: Method, gaps: dict[Method, float]) -> str:
    evener = sum(gap < gaps[method] for gap in gaps.values())
    less_even = sum(gap > gaps[method] for gap in gaps.values())
    if not evener:
        return f" (the best of {len(gaps)} methods)" if less_even else ""
    place = f"number {evener + 1}" if less_even else "the worst"
    return f" ({place} of {len(gaps)} methods; the best has {min(gaps.values()):.1%})"


def caveats(
    plan: Plan, repeats: Sequence[Repeat], reduction: Reduction | None, collapsed: Sequence[Collapse]
) -> tuple[str, ...]:
    settings, texts = plan.settings, []
    last = percent(round(1 - settings.test_switch, 9))
    if settings.environments == "shift":
        agree = series(percent(round(1 - switch, 9)) for switch in settings.switch)
        texts.append(
            f"This is a constructed stress test: rows were picked so that Z matches the label in {agree} "
            f"of the training environments' rows and in {last} of the shifted test's. That makes ERM lean on "
            "any Z, even a coin flip. Only the ordinary models show what the table itself teaches."
        )
    elif "shifted" in repeats[0].tests:
        texts.append(
            "The shifted test is a constructed stress test: its rows were picked from the natural test rows "
            f"so that Z matches the label in {last} of them."
        )
    if settings.selection == "oracle":
        texts.append(
            "Oracle selection: the hyperparameters were chosen on the test rows, so the figures flatter."
        )
    if settings.explicit:
        texts.append("The models read the protected columns, as --explicit asks.")
    if plan.rare_label:
        texts.append(_rare_label(plan))
    rows = plan.design.training_rows
    features = (
        repeats[0].slopes.shape[1] if reduction is None else reduction.other_features + reduction.kept(rows)
    )
    if rows < ROWS_A_FEATURE * features:
        texts.append(
            f"The environments hold {rows:,} training rows for {features:,} features. With so few, IRM can "
            "meet its penalty by fitting noise, so this says little about IRM on more data."
        )
    if collapsed:
        names = series(
            f"{METHOD_NAMES[c.method]} ({len(c.seeds)} of {counted(len(repeats), 'seed')})" for c in collapsed
        )
        texts.append(
            f"Collapsed: {names}. Such a model gives nearly one answer or knows little more than the base "
            "rate, so small distances are no merit."
        )
    return tuple(texts)


def _rare_label(plan: Plan) -> str:
    rate = float(plan.y[plan.training].mean())
    models = "The ordinary models" if plan.settings.environments == "shift" else "All models"
    return (
        f"{rate:.1%} of the training rows are positive, so one answer for all would be "
        f"{max(rate, 1 - rate):.1%} accurate: judge by AUC. {models} weight both classes equally, "
        "and have their cut-off set to answer positive about that often."
    )


def notes(
    plan: Plan, repeats: Sequence[Repeat], reduction: Reduction | None, results: Sequence[Result]
) -> list[str]:
    texts = []
    if undefined := list(dict.fromkeys(r.split for r in results if r.eo_gap.mean is None)):
        texts.append(
            f"The equalized-odds distance is undefined on the {series(undefined)} rows, "
            f"where a group of {plan.proxy.protected} lacks a label."
        )
    if thin := [split for split, cases in repeats[0].tests.items() if _has_few_rows(cases)]:
        texts.append(
            f"A group has fewer than {_FEW_ROWS} of the {series(thin)} test rows, "
            "so distances there are mostly noise."
        )
    if plan.settings.environments == "shift":
        texts.append("The environments are half positive, which tilts their models' answers on natural rows.")
    if "shifted" in repeats[0].tests:
        texts.append(
            "The shifted rows tie the label to Z, so even a perfect model can be far from parity there."
        )
    if reduction is not None and (kept := reduction.kept(plan.design.training_rows)) < reduction.dimensions:
        texts.append(
            f"In the environments, the models learn from {counted(kept, 'principal component')} of the "
            f"embedding's {reduction.dimensions:,} dimensions, found on the training rows."
        )
    return texts


def _has_few_rows(cases: Cases) -> bool:
    """Whether some group is too small for its rate to mean much."""
    ((target, groups),) = cases.groups.items()
    rows = np.bincount(groups)[: len(target.groups)]
    return bool(((rows > 0) & (rows < _FEW_ROWS)).any())


def _mean(name: Figure, method: Method, split: Split, repeats: Sequence[Repeat]) -> float:
    return float(np.mean([one.figure(name, method, split) for one in repeats]))


def _collapsed(method: Method, repeats: Sequence[Repeat]) -> bool:
    return any(method in one.collapsed for one in repeats)


def _capital(text: str) -> str:
    return text[0].upper() + text[1:]
