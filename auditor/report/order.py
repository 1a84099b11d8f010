"""Groups that are ranges, in the order of their numbers: "under 25" before "25 to 61"."""

import re
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord
from auditor.table.column import Value

G = TypeVar("G", bound="_Named")
_NUMBER = re.compile(r"(?<![\w.])-?\d+(,\d{3})*(\.\d+)?(e[+-]?\d+)?")
_BELOW = re.compile("<|\N{LESS-THAN OR EQUAL TO}|under|below|less|younger|up to")
_ABOVE = re.compile(">|over|above|more|older|greater")
_WORDS = re.compile(f"{_BELOW.pattern}|{_ABOVE.pattern}|plus|than|up|to|or|and|aged?|years?|yrs")


class _Named(Protocol):
    @property
    def group(self) -> Value: ...


def in_reading_order(record: AuditRecord) -> AuditRecord:
    """A copy for the views. Text sorts "<25" after "65-74", and the record keeps that order."""
    outcomes = tuple(
        one.model_copy(update={"groups": ranges_in_order(one.groups, lambda _: "")})
        for one in record.outcomes
    )
    groups = ranges_in_order(record.groups, lambda group: group.protected)
    return record.model_copy(update={"groups": groups, "outcomes": outcomes})


def ranges_in_order(groups: Sequence[G], column_of: Callable[[G], str]) -> tuple[G, ...]:
    """Within each protected column, ranges come first. All else stays in the order in which it came."""
    came: dict[tuple[str, ...], int] = {}

    def place(*names: str) -> int:
        return came.setdefault(names, len(came))

    def key(group: G) -> tuple[object, ...]:
        column, parts = column_of(group), as_text(group.group).split(" & ")
        return place(column), *(
            (0, *start) if (start := _start(part)) else (1, place(column, *parts[: at + 1]))
            for at, part in enumerate(parts)
        )

    return tuple(sorted(groups, key=key))


def _start(label: str) -> tuple[float, int] | None:
    """A range's first number, and the side of it on which the range lies. None for other text."""
    text = label.lower()
    number = _NUMBER.search(text)
    if not number or not all(map(_WORDS.fullmatch, re.findall(r"[^\W\d_]+", _NUMBER.sub(" ", text)))):
        return None
    before = text[: number.start()]
    return float(number[0].replace(",", "")), -1 if _BELOW.search(before) else int(
        bool(_ABOVE.search(before))
    )
