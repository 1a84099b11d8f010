"""Thresholds with the shortest number, or date, that selects the same rows."""

import math
from collections.abc import Iterator, Sequence
from decimal import Decimal

import numpy as np

from auditor.language.condition import Condition, Threshold
from auditor.language.literal import span
from auditor.language.rule import Rule
from auditor.runtime import Run
from auditor.table.column import Array, Value, to_value
from auditor.table.dataset import Dataset, union
from auditor.table.table import Table

_DATE_UNITS = ("D", "m", "s", "ms")


def with_short_cuts(rules: Sequence[Rule], dataset: Dataset, run: Run) -> list[Rule]:
    """``pay > 48213.77`` becomes ``pay > 48300`` if no row lies between the two."""
    cuts = list({c for rule in rules for c in rule.conditions if isinstance(c.kind, Threshold)})
    if not cuts:
        return list(rules)

    def merge(left: list[Array], right: list[Array]) -> list[Array]:
        return [_around(cut, union(*both)[0]) for cut, *both in zip(cuts, left, right, strict=True)]

    def neighbours(table: Table) -> list[Array]:
        return [_around(cut, cut.cells(table).values) for cut in cuts]

    found = dataset.parts.reduce(neighbours, run, "Shortening the cuts", merge)
    shorter = {cut: shortened(cut, around) for cut, around in zip(cuts, found, strict=True)}
    return [Rule(tuple(shorter.get(c, c) for c in rule.conditions), rule.head) for rule in rules]


def _around(cut: Condition, values: Array) -> Array:
    """The nearest value on each side of the cut, where there is one."""
    below, up_to = span(values, cut.values[0])
    first_above = below if cut.op == "<" else up_to
    return values[max(0, first_above - 1) : first_above + 1]


def shortened(cut: Condition, around: Array) -> Condition:
    """The shortest cut that parts the two values ``around`` it as this one does."""
    if len(around) < 2:
        return cut
    given, dates = cut.values[0], around.dtype.kind == "M"
    others = (
        _coarser_dates(around[1])
        if dates
        else _rounder_numbers(given, float(np.abs(around.astype(float)).max()))
    )
    wanted = cut.holds_for(around, "date" if dates else "number").tolist()
    same_rows = [
        condition
        for value in (given, *others)
        for condition in [Condition(cut.column, cut.op, value)]
        if condition.holds_for(around, "date" if dates else "number").tolist() == wanted
    ]
    return min(same_rows, key=lambda condition: _length(condition.values[0]))


def _coarser_dates(high: np.datetime64) -> Iterator[Value]:
    for unit in _DATE_UNITS:
        start = high.astype(f"M8[{unit}]")
        yield from (to_value(date.astype("M8[us]")) for date in (start, start - 1))


def _rounder_numbers(cut: Value, largest: float) -> Iterator[Value]:
    """The cut rounded down and up at each digit, the coarsest first."""
    if math.isinf(largest):
        return
    exact = Decimal(str(cut))
    for digit in range(Decimal(largest).adjusted() + 1, int(exact.as_tuple().exponent) - 1, -1):
        for whole in (math.floor(exact.scaleb(-digit)), math.ceil(exact.scaleb(-digit))):
            yield whole * 10**digit if digit >= 0 and largest < 2**64 else float(Decimal(whole).scaleb(digit))


def _length(value: Value) -> tuple[int, int]:
    """Characters, then digits. Two digits are round enough: 25 is no worse than 30."""
    return len(str(value)), max(2, len(str(value).replace(".", "").strip("-0")))
