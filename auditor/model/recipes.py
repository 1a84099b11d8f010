"""The changes under which a model is refitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from auditor.language.condition import Condition
from auditor.language.formula import formulas_among, sources_of
from auditor.learn.comparing import Contrast
from auditor.learn.weights import reweighing
from auditor.model.rows import Rows
from auditor.pickles import Pickled
from auditor.record.finding import Finding
from auditor.record.model import LEADING_SHARE, Family, ModelColumn
from auditor.table.column import Array
from auditor.wording import series, some

_LEADING, _MERGED = 4, 3
_PENALTIES = (1, 10, 300)
_HEAVIEST = 50.0
"""A weight is at most this many times the usual one, so that a handful of rows cannot take over."""


@dataclass(frozen=True)
class Merge(Pickled):
    """Cells among ``values``, or else those outside ``low`` to ``high``, become one."""

    column: Any
    values: tuple[Any, ...] = ()
    into: Any = None
    low: Any = None
    high: Any = None

    def __str__(self) -> str:
        if self.values:
            return f"{self.column}: {series([str(value) for value in self.values])} become {self.into}."
        bound = f"least {self.low}" if self.high is None else f"most {self.high}"
        return f"{self.column} is made at {bound}."

    def apply(self, cells: pd.Series) -> pd.Series:
        if self.values:
            return cells.mask(cells.isin(self.values), self.into)
        return cells.clip(self.low, self.high)


@dataclass(frozen=True)
class RefitPlan:
    """Within one search, plans of the same family, columns and strength give the same model."""

    family: Family
    name: str = field(compare=False)
    columns: tuple[str, ...] = ()
    """Those that it drops or merges."""
    merges: tuple[Merge, ...] = field(default=(), compare=False)
    strength: float = 0
    behind: Sequence[Contrast] = field(default=(), compare=False)
    """The groups that weights and costs are to lift."""
    proxy: Finding | None = field(default=None, compare=False)
    """The finding that IRM is to let go of."""

    @property
    def dropped(self) -> tuple[str, ...]:
        return self.columns if self.family == "drop" else ()

    @property
    def reads_protected(self) -> bool:
        return self.family in ("weights", "costs")


UNCHANGED = RefitPlan("baseline", "refitted unchanged")


def lifting(behind: Sequence[Contrast], is_amount: bool) -> list[RefitPlan]:
    """The two that can be made stronger or weaker."""
    bonus = "a bonus in training for" if is_amount else "a bonus for approving"
    return [
        RefitPlan("weights", "more weight on good cases of the groups behind", strength=1, behind=behind),
        RefitPlan("costs", f"{bonus} the groups behind", strength=1, behind=behind),
    ]


def drops(
    columns: Sequence[ModelColumn], findings: Sequence[Finding], free: Sequence[str]
) -> list[RefitPlan]:
    """Each leading column with those that replace it; those in turn; the stand-ins; and every proxy.

    ``columns`` are those of one gap, and ``free`` the model's columns that may go.
    """
    leading = [column for column in columns if column.gap_share >= LEADING_SHARE][:_LEADING]
    teams = [{column.column, *column.tested_with} for column in leading]
    stand_ins = [team for team, column in zip(teams, leading, strict=True) if column.verdict == "stands-in"]
    sets = [*teams, *(set().union(*teams[:count]) for count in range(2, len(teams) + 1))]
    sets.append(set().union(*stand_ins))
    blamed = {name for finding in findings if finding.confirmed for name in finding.columns}
    sets.append({name for name in free if blamed.intersection(sources_of([name], formulas_among([name])))})
    ordered = dict.fromkeys(tuple(name for name in free if name in names) for names in sets)
    return [
        RefitPlan("drop", f"drop {some(names, 3)}", names)
        for names in ordered
        if names and len(names) < len(columns or free)
    ]


def merges(rows: Rows, findings: Sequence[Finding], names: Sequence[str]) -> list[RefitPlan]:
    """For each of the first columns that a finding names, and for all of those at once."""
    recipes = []
    for name in names:
        conditions = [
            condition
            for finding in findings
            for condition in finding.conditions
            if finding.confirmed and finding.columns == (name,) and condition.columns == (name,)
        ]
        if merge := _merge(rows, name, conditions):
            recipes.append(RefitPlan("merge", f"merge values of {name}", (name,), (merge,)))
    recipes = recipes[:_MERGED]
    if len(recipes) > 1:
        columns = tuple(recipe.columns[0] for recipe in recipes)
        together = tuple(recipe.merges[0] for recipe in recipes)
        recipes.append(RefitPlan("merge", f"merge values of {some(columns, 3)}", columns, together))
    return recipes


def _merge(rows: Rows, name: str, conditions: Sequence[Condition]) -> Merge | None:
    """Numbers beyond a cut become the last one before it. Named values become the commonest of them."""
    cells, label = rows.cells(name), rows.labels_in_frame[name]
    for cut in conditions[:1]:
        inside = cells[~cut.mask(rows.table)].dropna()
        if cut.op in ("<", ">") and cells.dtype.kind in "iuf" and inside.nunique() > 1:
            return Merge(label, low=inside.min()) if cut.op == "<" else Merge(label, high=inside.max())
    common = list(cells.dropna().astype(object).value_counts().index)
    named: list[object] = []
    # The narrowest first. Values that would leave nothing to tell apart are passed over: that is a drop.
    usable = ("=", "in", "<", ">") if isinstance(cells.dtype, pd.CategoricalDtype) else ("=", "in")
    for condition in sorted(
        (c for c in conditions if c.op in usable), key=lambda c: cells[c.mask(rows.table)].nunique()
    ):
        wider = {*named, *cells[condition.mask(rows.table)].dropna().unique()}
        if len(wider) < len(common):
            named = [value for value in common if value in wider]
    if len(named) == 1 and len(common) > 2:
        named.insert(0, next(value for value in common if value != named[0]))
    return Merge(label, tuple(named), named[0]) if len(named) > 1 else None


def invariant(findings: Sequence[Finding]) -> Iterator[RefitPlan]:
    """IRM at each penalty, in the environments where the leading finding agrees with the label, and not."""
    leading = next((finding for finding in findings if finding.confirmed), None)
    if leading and find_spec("torch"):
        for penalty in _PENALTIES:
            yield RefitPlan("irm", "logistic IRM", strength=penalty, proxy=leading)


def answers(recipe: RefitPlan, rows: Rows) -> tuple[Array, Array]:
    """What a model learns for each row, an amount or 1 for favourable, and with which weight."""
    amounts, weights = rows.amounts, np.ones(len(rows))
    truth = rows.truth if amounts is None else amounts
    if recipe.family == "weights":
        weights = _reweighing(rows, recipe.behind) ** recipe.strength
    elif recipe.family == "costs" and amounts is not None:
        # As a factor, so that no amount changes its sign.
        mean = np.average(amounts, weights=rows.weights)
        truth = amounts * (1 + recipe.strength * _bonus(rows, recipe.behind) / mean).clip(1 / _HEAVIEST)
    elif recipe.family == "costs":
        share = np.average(truth, weights=rows.weights)
        worth = truth - share + recipe.strength * _bonus(rows, recipe.behind)
        truth, weights = (worth > 0).astype(int), np.abs(worth) / np.where(worth > 0, 1 - share, share)
    weights = rows.weights * weights.clip(1e-6, _HEAVIEST)
    return truth * (rows.label.sign if rows.label else 1), weights / weights.mean()


def _reweighing(rows: Rows, behind: Sequence[Contrast]) -> Array:
    """Weights under which these groups and their references have one label rate."""
    weights = np.ones(len(rows))
    for target in dict.fromkeys(contrast.target for contrast in behind):
        compared = [at for c in behind if c.target == target for at in (c.group, c.reference)]
        groups = rows.chances[target].argmax(axis=1) if target in rows.chances else rows.groups[target]
        among = np.isin(groups, compared)
        so_far = (rows.weights * weights)[among]
        weights[among] *= reweighing(groups[among], rows.truth[among], so_far, prior=1)
    return weights


def _bonus(rows: Rows, behind: Sequence[Contrast]) -> Array:
    """What approving a row adds to closing the gaps, as in the reductions of Agarwal and others.

    At strength 1, a model that knew the groups would see no gap in the label, or none of a twentieth.
    """
    bonus = np.zeros(len(rows))
    truth, scale = (rows.truth, 1) if rows.amounts is None else (rows.amounts, rows.amounts.std())
    for contrast in behind:
        difference = contrast.difference(rows)
        gap = max(0.05 * scale, -difference @ truth)
        # Scaled so that a member's bonus and the cost of a row of the reference add up to the gap.
        bonus += gap * difference / rows.weights / (difference**2 / rows.weights).sum()
    return bonus
