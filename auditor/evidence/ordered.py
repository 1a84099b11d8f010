"""Categories with a declared order. They are cut as numbers are, and a rule lists those that it selects.

``grade in {A, B}`` needs no knowledge of the order to be read, parsed or recounted in Prolog.
"""

from collections.abc import Sequence

from auditor.evidence.space import ColumnSpace
from auditor.language.condition import Condition, OneOf


def as_thresholds(condition: Condition, column: ColumnSpace) -> Sequence[Condition]:
    """The one or two cuts that select a run of neighbouring categories. Any other condition is its own."""
    order = column.fine_cuts  # Every category is a fine cut.
    if column.kind != "text" or not isinstance(condition.kind, OneOf):
        return [condition]
    ranks = [rank for rank, category in enumerate(order) if category in condition.values]
    if len(ranks) != len(condition.values) or ranks[-1] - ranks[0] >= len(ranks):
        return [condition]
    cuts = []
    if ranks[0] > 0:
        cuts.append(Condition(column.name, ">", order[ranks[0] - 1]))
    if ranks[-1] < len(order) - 1:
        cuts.append(Condition(column.name, "<", order[ranks[-1] + 1]))
    return cuts or [condition]
