"""Half of the rows to choose a rule on, and the other half to test it."""

import numpy as np
import pandas as pd

from auditor.evidence.block import Block
from auditor.language.rule import Rule
from auditor.table.column import Array, Mask


def held_out_rows(block: Block, seed: int) -> Mask:
    """A row's side follows from its candidate cells or its person, never from its place or its group."""
    if people := block.roles.people:
        return people.held_out(block.table, seed)
    return lots(block, seed) < 0.5


def lots(block: Block, seed: int) -> Array:
    """A number from 0 to 1 for each row, as if drawn at random, that follows from its candidate cells."""
    return np.asarray(pd.util.hash_array(block.hashes + np.uint64(seed % 2**64)) / 2**64)


def confusion_with_held_out(rules: list[Rule], seed: int, block: Block) -> Array:
    """By rule, all rows and then the held-out ones, and measure: tp, fp, fn and tn."""
    held_out = held_out_rows(block, seed).view(np.uint8)
    cells = np.zeros((len(rules), 2, len(block.measures), 4))
    for at, rule in enumerate(rules):
        quiet = (~rule.fires(block.table)).view(np.uint8)
        cube = block.cube([held_out, quiet, block.sides(rule.head)], (2, 2, 3), block.measures)
        by_half = cube[..., :2].reshape(-1, 2, 4)
        cells[at] = by_half.sum(axis=1), by_half[:, 1]
    return cells
