"""The changes under which a model is refitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np

from auditor.language.condition import Condition
from auditor.language.formula import sources_of
from auditor.model.refitted import Merge
from auditor.model.rows import Comparison, Rows
from auditor.record.finding import Finding
from auditor.record.model import LEADING_SHARE, Family, ModelColumn
from auditor.table.column import Array
from auditor.wording import series

_LEADING, _MERGED, _ENVIRONMENT_RULES = 4, 3, 2
_HEAVIEST = 50.0
"""A weight is at most this many times the usual one, so that a handful of rows cannot take over."""


@dataclass(frozen=True)
class Recipe:
    family: Family
    name: str
    columns: tuple[str, ...] = ()
    """Those that it drops or merges."""
    merges: tuple[Merge, ...] = ()
    strength: float = 0
    environments: tuple[Finding, ...] = ()

    @property
    def dropped(self) -> tuple[str, ...]:
        return self.columns if self.family == "drop" else ()

    @property
    def reads_protected(self) -> bool:
        return self.family in ("weights", "costs")


def of_strength(family: Family, strength: float) -> Recipe:
    return Recipe(family, f"{family} of strength {strength:.3g}", strength=strength)


def drops(columns: Sequence[ModelColumn], findings: Sequence[Finding], free: Sequence[str]) -> list[Recipe]:
    """Each leading column with those that replace it; those in turn; the stand-ins; and every proxy.

    ``columns`` are those of one gap, and ``free`` the model's columns that may go.
    """
    leading = [own for own in columns if own.gap_share >= LEADING_SHARE][:_LEADING]
    teams = [{own.column, *own.tested_with} for own in leading]
    sets = [*teams, *(set().union(*teams[:count]) for count in range(2, len(teams) + 1))]
    sets.append(
        {name for own in leading if own.verdict == "stands-in" for name in (own.column, *own.tested_with)}
    )
    blamed = {name for finding in findings if finding.confirmed for name in finding.columns}
    sets.append({name for name in free if blamed.intersection(sources_of([name]))})
    ordered = dict.fromkeys(tuple(name for name in free if name in own) for own in sets)
    return [Recipe("drop", f"drop {_listed(own)}", own) for own in ordered if own and len(own) < len(columns)]


def merges(rows: Rows, findings: Sequence[Finding], names: Sequence[str]) -> list[Recipe]:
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
            recipes.append(Recipe("merge", f"merge values of {name}", (name,), (merge,)))
    recipes = recipes[:_MERGED]
    if len(recipes) > 1:
        columns = tuple(recipe.columns[0] for recipe in recipes)
        together = tuple(recipe.merges[0] for recipe in recipes)
        recipes.append(Recipe("merge", f"merge values of {_listed(columns)}", columns, together))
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
    for condition in sorted(
        (own for own in conditions if own.op in ("=", "in")), key=lambda own: len(own.values)
    ):
        wider = {*named, *cells[condition.mask(rows.table)].dropna().unique()}
        if len(wider) < len(common):
            named = [value for value in common if value in wider]
    if len(named) == 1 and len(common) > 2:
        named.insert(0, next(value for value in common if value != named[0]))
    return Merge(label, tuple(named), named[0]) if len(named) > 1 else None


def invariant(findings: Sequence[Finding]) -> Iterator[Recipe]:
    """IRM, in the environments where the leading findings fire and where they do not."""
    by_columns = {finding.columns: finding for finding in reversed(findings) if finding.confirmed}
    leading = tuple(finding for finding in findings if by_columns.get(finding.columns) is finding)
    if leading and find_spec("torch"):
        yield Recipe("irm", "logistic IRM", environments=leading[:_ENVIRONMENT_RULES])


def answers(recipe: Recipe, rows: Rows, behind: Sequence[Comparison]) -> tuple[Array, Array]:
    """What a model learns for each row, 1 being favourable, and with which weight."""
    truth, weights = rows.truth, np.ones(len(rows))
    if recipe.family == "weights":
        weights = _reweighing(rows, behind) ** recipe.strength
    elif recipe.family == "costs":
        share = np.average(truth, weights=rows.weights)
        worth = truth - share + recipe.strength * _bonus(rows, behind)
        truth, weights = (worth > 0).astype(int), np.abs(worth) / np.where(worth > 0, 1 - share, share)
    weights = rows.weights * weights.clip(1e-6, _HEAVIEST)
    return truth, weights / weights.mean()


def _reweighing(rows: Rows, behind: Sequence[Comparison]) -> Array:
    """Kamiran and Calders' weights, under which these groups and their references have one label rate."""
    weights = np.ones(len(rows))
    for target in dict.fromkeys(pair.target for pair in behind):
        groups = rows.groups[target.name]
        named = {at for pair in behind if pair.target == target for at in (pair.group, pair.reference)}
        counts = np.ones((len(target.groups) + 1, 2))
        np.add.at(counts, (groups, rows.truth), rows.weights * weights)
        overall = counts[sorted(named)].sum(axis=0)
        factors = (overall / overall.sum()) / (counts / counts.sum(axis=1, keepdims=True))
        weights = weights * np.where(np.isin(groups, list(named)), factors[groups, rows.truth], 1)
    return weights


def _bonus(rows: Rows, behind: Sequence[Comparison]) -> Array:
    """What approving a row adds to closing the gaps, as in the reductions of Agarwal and others.

    At strength 1, a model that knew the groups would see no gap in the label, or none of a twentieth.
    """
    bonus = np.zeros(len(rows))
    for pair in behind:
        sides = pair.sides(rows)
        own, reference = (rows.weights[side].sum() for side in sides)
        rates = [np.average(rows.truth[side], weights=rows.weights[side]) for side in sides]
        gap = max(0.05, rates[1] - rates[0])
        bonus += gap * (sides[0] * reference - sides[1] * own) / (own + reference)
    return bonus


def _listed(names: Sequence[str]) -> str:
    return series(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"])
