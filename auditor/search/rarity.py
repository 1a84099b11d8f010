"""The text in rules that too few people have to be shown outside the data team."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from auditor.evidence.block import ROWS, Block
from auditor.evidence.counts import effective_rows
from auditor.evidence.roles import Roles
from auditor.evidence.survey import Survey
from auditor.language.condition import Condition
from auditor.language.formula import Question
from auditor.language.literal import among
from auditor.language.rule import Rule
from auditor.runtime import Run
from auditor.table.dataset import Parts
from auditor.table.table import RARE


def rare_values(survey: Survey, rules: Sequence[Rule], run: Run) -> list[tuple[str, ...]]:
    """For each rule: among its text values, and among the cells in the names of its formulas."""
    conditions = list(dict.fromkeys(condition for rule in rules for condition in rule.conditions))
    few = few_rows(survey.blocks, survey.roles, run)
    rare = {
        condition: _rare_in_tally(survey, condition, few)
        for condition in conditions
        if condition.column in survey.tallies
    }
    # No tally has counted the cells in a name, or the values of a formula that is no candidate.
    others = [condition for condition in conditions if condition not in rare or _quoted(condition)]
    if others:
        counts = survey.blocks.reduce(partial(_rows_with_each, others), run, "Finding rare values")
        for other, rows in zip(others, counts, strict=True):
            named = zip([*_quoted(other), *_texts(other)], rows, strict=True)
            rare[other] = rare.get(other, set()) | {text for text, count in named if count <= few}
    return [tuple(sorted({text for other in rule.conditions for text in rare[other]})) for rule in rules]


def few_rows(blocks: Parts[Block], roles: Roles, run: Run) -> int:
    """The most rows that under 10 people fill. More rows than this are surely 10 people's."""
    if not roles.people:
        return RARE - 1
    persons = blocks.reduce(lambda block: block.persons, run, "Counting people", np.append)
    return int(np.sort(np.bincount(persons))[1 - RARE :].sum())


def _quoted(condition: Condition) -> list[str]:
    return [cell for formula in condition.formulas for cell in formula.quoted]


def _texts(condition: Condition) -> list[str]:
    return (
        [] if isinstance(condition.formula, Question) else [v for v in condition.values if isinstance(v, str)]
    )


def _rare_in_tally(survey: Survey, condition: Condition, few: int) -> set[str]:
    tally = survey.tallies[condition.column]
    if tally.tracked.dtype != object:
        return set()
    counts = [tally.at_tracked[:, :, peers].sum(axis=2) for peers in survey.targets]
    common = np.any([(rows[ROWS] > few) | (effective_rows(rows) >= RARE) for rows in counts], axis=0)
    texts = _texts(condition)
    return set(texts) - set(tally.tracked[among(tally.tracked, texts) & common])


def _rows_with_each(conditions: Iterable[Condition], block: Block) -> list[list[int]]:
    table, counts = block.table, []
    for condition in conditions:
        rows = [count for formula in condition.formulas for count in formula.rows_with_quoted(table)]
        if texts := _texts(condition):
            column = condition.cells(table)
            rows += [column.counts[:-1][among(column.values, [text])].sum() for text in texts]
        counts.append(rows)
    return counts
