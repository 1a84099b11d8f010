"""What the figures say, in words. A difference counts only if the test rows can tell it from none."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from auditor.record.training import (
    METHOD_NAMES,
    ORDINARY,
    SPLIT_NAMES,
    Changes,
    Collapse,
    Leaning,
    Result,
    Split,
    Winner,
)
from auditor.training.environments import counts
from auditor.training.metrics import FIGURE_NAMES, Change, Figure, SeedFigures
from auditor.training.plan import RARE_LABEL, Plan
from auditor.training.trainer import ROWS_A_FEATURE
from auditor.wording import counted, percent, series

_PARITY_MATTERS, _ACCURACY_MATTERS = 0.02, 0.01
"""The least changes that count as leaning. They shrink with the share of a rare label."""
_AUC_MATTERS = 0.01
"""The least loss of AUC that counts as leaning where the label is rare, since accuracy then hides it."""
_CHANGES: tuple[Figure, ...] = ("dp_gap", "accuracy", "auc")
_FEW_ROWS = 30


def leaning(plan: Plan, figures: SeedFigures) -> Leaning:
    unknown = "Whether an ordinary model leans on the proxy cannot be told"
    if not plan.proxy.columns:
        return Leaning(leans=None, sentence=f"{unknown}: there is no column to drop for the comparison.")
    changes = [figures.change(name, "erm-natural", "erm-natural-dropped") for name in _CHANGES]
    parity, accuracy, auc = changes
    scale = min(1, plan.rarer_share / RARE_LABEL)
    # A model that does better without a column was not leaning on it.
    matters = (
        abs(parity.size) >= _PARITY_MATTERS * scale,
        -accuracy.size >= _ACCURACY_MATTERS * scale,
        plan.rare_label and -auc.size >= _AUC_MATTERS,
    )
    large = [change for change, is_large in zip(changes, matters, strict=True) if is_large]
    facts = (
        f"on {len(plan.test):,} of your own rows, dropping {series(plan.proxy.columns)} "
        f"takes its {_defined(changes)}"
    )
    leans: bool | None
    if figures.collapsed("erm-natural"):
        leans, sentence = None, f"{unknown}: it learnt next to nothing about {plan.outcome.column}."
    elif any(change.sure for change in large):
        leans, sentence = True, f"An ordinary model leans on the proxy: {facts}."
    elif large:
        leans, sentence = None, f"{unknown}: {facts}, which chance could explain."
    else:
        leans, sentence = False, f"An ordinary model does not lean on the proxy: {facts}."
        if (bound := max(map(abs, parity.interval or [0]))) >= _PARITY_MATTERS:
            sentence += f" These rows cannot rule out a change of up to {100 * bound:.1f} points in that gap."
    return Leaning(leans=leans, sentence=sentence, **_fields(changes))


def irm(figures: SeedFigures) -> Changes:
    """What IRM gained and cost against the model that a user would otherwise train."""
    changes = [figures.change(name, "erm-natural", "irm") for name in (*_CHANGES, "eo_gap")]
    kinds: dict[str, list[Change]] = {"It gains:": [], "It costs:": [], "Within chance:": []}
    for change in changes:
        better = (change.size > 0) == (change.name in ("accuracy", "auc"))
        kinds["Within chance:" if not change.sure else "It gains:" if better else "It costs:"].append(change)
    told = " ".join(f"{kind} {text}." for kind, some in kinds.items() if (text := _defined(some)))
    if figures.collapsed("irm"):
        told = f"It collapsed, so nothing is gained by its {_defined(changes)}."
    sentence = f"IRM is set against ordinary ERM on {SPLIT_NAMES['natural']}. {told}"
    return Changes(sentence=sentence, **_fields(changes[: len(_CHANGES)]))


def winner(plan: Plan, figures: SeedFigures) -> Winner:
    """A shift is won by accuracy on the shifted rows; a partition by the evenest errors on natural ones."""
    shift = plan.settings.environments == "shift"
    split: Split = "shifted" if shift else "natural"
    ranked: list[Literal["accuracy", "dp_gap", "eo_gap"]]
    ranked = ["accuracy"] if shift else ["eo_gap", "dp_gap", "accuracy"]
    name = next(name for name in ranked if not np.isnan(figures.mean(name, "erm", split)))
    methods = [method for method in figures.methods if method not in ORDINARY]
    # Giving one answer to all closes every gap, and beats a model that is worse than chance.
    sound = [method for method in methods if not figures.collapsed(method)] or methods
    scores = {method: figures.mean(name, method, split) for method in methods}
    best = (max if name == "accuracy" else min)(sound, key=scores.__getitem__)
    tied = [
        method for method in sound if method != best and not figures.change(name, method, best, split).sure
    ]

    article = "" if name == "accuracy" else "the "
    named, figure = METHOD_NAMES[best], f"{article}{FIGURE_NAMES[name]} on {SPLIT_NAMES[split]}"
    score = f"{scores[best]:.1%}" + ("" if best == "erm" else f" against ERM's {scores['erm']:.1%}")
    if tied:
        others = series(METHOD_NAMES[method] for method in tied)
        text = f"No method won clearly on {figure}: {named} led with {score}, within chance of {others}."
    else:
        text = f"{named[0].upper()}{named[1:]} won on {figure}, with {score}."
    # What IRM costs on the user's own rows has a sentence of its own.
    if best != "erm" and (shift or best != "irm"):
        home: Split = "in-distribution" if shift else "natural"
        costs = [figures.change(each, "erm", best, home) for each in _CHANGES[1:]]
        text += f" On {SPLIT_NAMES[home]} it takes {_defined(costs)}."
    gaps = {method: figures.mean("dp_gap", method, split) for method in sound}
    if not np.isnan(gaps[best]):
        place = 1 + sum(gap < gaps[best] for gap in gaps.values())
        there = f"on {SPLIT_NAMES[split]} " if shift else ""
        text += f" Its gap in approvals {there}is {gaps[best]:.1%}, number {place} of {len(gaps)}."
    if shift and best != "irm":
        change = figures.change(name, "erm", "irm", split)
        verdict = "could not be told from" if not change.sure else "beat" if change.size > 0 else "lost to"
        text += " IRM collapsed." if figures.collapsed("irm") else f" IRM {verdict} ERM, taking {change}."
    if plan.settings.selection == "oracle":
        text += " These figures come from oracle selection."
    return Winner(method=best, split=split, figure=name, tied=tuple(tied), sentence=text)


def caveats(
    plan: Plan, rows: int, features: int, collapsed: Sequence[Collapse], seeds: int
) -> tuple[str, ...]:
    """``rows`` and ``features`` are those from which the models in the environments learn."""
    settings, texts = plan.settings, []
    if settings.environments == "shift":
        *agree, last = (percent(round(1 - switch, 9)) for switch in (*settings.switch, settings.test_switch))
        texts.append(
            f"This is a constructed stress test: the proxy was made to match the label in {series(agree)} of "
            f"the training environments' rows and in {last} of the shifted test's. That makes ERM lean on "
            "any proxy, even a coin flip. Only the ordinary models show what the table itself teaches."
        )
    if settings.selection == "oracle":
        texts.append(
            "Oracle selection: the hyperparameters were chosen on the test rows, so the figures flatter."
        )
    if settings.explicit:
        texts.append("The models read the protected columns, as --explicit asks.")
    if plan.rare_label:
        rate = float(plan.y[plan.training].mean())
        models = "The ordinary models" if settings.environments == "shift" else "All models"
        texts.append(
            f"{rate:.1%} of the training rows are positive, so one answer for all would be "
            f"{max(rate, 1 - rate):.1%} accurate: judge by AUC. {models} weight both classes equally, "
            "and have their cut-off set to answer positive about that often."
        )
    if rows < ROWS_A_FEATURE * features:
        texts.append(
            f"The environments hold {rows:,} training rows for {features:,} features. With so few, IRM can "
            "meet its penalty by fitting noise, so this says little about IRM on more data."
        )
    if collapsed:
        names = series(
            f"{METHOD_NAMES[c.method]} ({len(c.seeds)} of {counted(seeds, 'seed')})" for c in collapsed
        )
        texts.append(
            f"Collapsed: {names}. Such a model gives nearly one answer or knows little more than the base "
            "rate, so small gaps are no merit."
        )
    return tuple(texts)


def notes(plan: Plan, results: Sequence[Result]) -> list[str]:
    texts = []
    if any(result.eo_gap.mean is None for result in results):
        texts.append(
            f"The gap in error rates is undefined where a group of {plan.proxy.protected} lacks a label."
        )
    sizes = np.bincount(plan.groups[plan.test])[: len(plan.target.groups)]
    if ((sizes > 0) & (sizes < _FEW_ROWS)).any():
        texts.append(f"A group has fewer than {_FEW_ROWS} test rows, so the gaps are mostly noise.")
    if plan.settings.environments == "shift":
        texts.append("The environments are half positive, which tilts their models' answers on your rows.")
    if "shifted" not in plan.test_environments:
        return [*texts, "The test rows are too few to build a shifted test from them."]
    if counts(plan.z[plan.test], plan.y[plan.test]).min() < _FEW_ROWS:
        texts.append(f"Under {_FEW_ROWS} test rows share some Z and label, so the shifted figures are rough.")
    return [
        *texts,
        "The shifted test ties the label to Z, so even a perfect model can be far from parity there.",
    ]


def _defined(changes: Sequence[Change]) -> str:
    return series(change for change in changes if change.interval)


def _fields(changes: Sequence[Change]) -> dict[str, Any]:
    """As those of ``Changes``."""
    fields: dict[str, Any] = {}
    for change in changes:
        name = change.name.removesuffix("_gap")
        fields[f"{name}_change"] = round(change.size, 6) if change.interval else None
        fields[f"{name}_interval"] = change.interval
    return fields
