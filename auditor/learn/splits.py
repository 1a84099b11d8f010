"""Splitting rows by person. ``people`` numbers the person of each row, and no split parts the rows of one."""

from dataclasses import dataclass

import numpy as np

from auditor.table.column import Array, Mask


@dataclass(frozen=True, eq=False)
class Fold:
    """The numbers of the rows that a model learns from, and of those that test it."""

    training: Array
    test: Array


def _places(people: Array, random: np.random.Generator, truth: Mask | None = None) -> Array:
    """Every split lines the people up at random, and by their share of yes if ``truth`` is given.

    This is each row's place in that line. StratifiedGroupKFold does much the same in a Python loop over
    people, which takes longer than the models do.
    """
    distinct, person = np.unique(people, return_inverse=True)
    line = random.permutation(len(distinct))
    if truth is not None:
        shares = np.bincount(person, truth) / np.bincount(person)
        line = line[np.argsort(shares[line], kind="stable")]
    return np.asarray(np.argsort(line)[person])


def deal(people: Array, truth: Mask, count: int, seed: int) -> Array:
    """For each row, one of ``count`` parts that hold equally many people, and like shares of yes."""
    return _places(people, np.random.default_rng(seed), truth) % count


def hold_back(people: Array, share: float, random: np.random.Generator) -> Mask:
    """All rows of this share of the people."""
    places = _places(people, random)
    return places < round((int(places.max(initial=-1)) + 1) * share)


def folds_of(rows: Array, parts: Array, count: int) -> list[Fold]:
    """Each part of these rows in turn tests a model that learns from the others."""
    return [Fold(rows[parts != part], rows[parts == part]) for part in range(count)]


def smaller_side(truth: Mask, people: Array) -> int:
    """The people with a yes or those with a no, whichever are fewer."""
    return min(int(np.count_nonzero(np.bincount(people[side]))) for side in (truth, ~truth))
