"""Splitting rows by person. ``people`` numbers the person of each row, and no split parts the rows of one."""

import numpy as np

from auditor.evidence.roles import Roles
from auditor.table.column import Array, Mask
from auditor.table.table import Table


def people_of(table: Table, roles: Roles) -> Array:
    """Without --id, every row is a person."""
    return np.arange(table.rows) if roles.people is None else roles.people.numbers(table)


def deal(people: Array, count: int, random: np.random.Generator) -> Array:
    """For each row, one of ``count`` parts that hold equally many people."""
    distinct, person = np.unique(people, return_inverse=True)
    return np.asarray(random.permutation(len(distinct))[person] % count)


def deal_alike(people: Array, truth: Mask, count: int, seed: int) -> Array:
    """The same, where the parts must have like shares of yes."""
    from sklearn.model_selection import StratifiedKFold

    distinct, person = np.unique(people, return_inverse=True)
    if len(distinct) == len(people):
        parts = np.empty(len(people), dtype=int)
        splitter = StratifiedKFold(count, shuffle=True, random_state=seed)
        for part, (_, rows) in enumerate(splitter.split(people, truth)):
            parts[rows] = part
        return parts
    # People are lined up by their share of yes and dealt out in turn. StratifiedGroupKFold does much
    # the same in a Python loop over people, which takes longer than the models do.
    shares = np.bincount(person, truth) / np.bincount(person)
    line = np.lexsort([np.random.default_rng(seed).random(len(shares)), shares])
    return np.asarray(np.argsort(line)[person] % count)


def hold_back(people: Array, share: float, random: np.random.Generator) -> Mask:
    """All rows of this share of the people."""
    shuffled = random.permutation(np.unique(people))
    return np.isin(people, shuffled[: round(len(shuffled) * share)])


def smaller_side(truth: Mask, people: Array) -> int:
    """The people with a yes or those with a no, whichever are fewer."""
    return min(int(np.count_nonzero(np.bincount(people[side]))) for side in (truth, ~truth))
