"""The rules that carry a group's gap in an outcome."""

from typing import Annotated

from pydantic import PlainSerializer, computed_field

from auditor.language.condition import Condition
from auditor.language.group import Group
from auditor.language.rule import Rule
from auditor.record.base import Record, Summary
from auditor.record.finding import Head, RuleText, without_blanks
from auditor.record.text import GroupLabel, Name, People, Quote, TextKind


class Carrier(Record):
    """A rule and its share of a gap. It points to the group or its reference, whichever matches more."""

    protected: Name
    group: GroupLabel
    head: Head
    columns: tuple[Name, ...]
    """The table's own columns behind the conditions."""
    conditions: tuple[Annotated[Condition, PlainSerializer(without_blanks)], ...]
    share: float
    """``in_group`` less ``in_reference``, times ``effect``, over the gap."""
    interval: tuple[float, float]
    in_group: float
    """The part of the group that matches."""
    in_reference: float
    effect: Annotated[float | None, TextKind.PRIVATE] = None
    """On the rate or the amount, between rows of one group that agree in the other rules."""
    proxy: bool
    """A confirmed finding for the group or its reference rests on no other columns than these."""
    people: People
    """Those who match or those who do not, whichever are fewer."""
    cells: Annotated[tuple[int, int, int, int], TextKind.PRIVATE] = (0, 0, 0, 0)
    """The people who match and who do not: in the group, then in the reference."""
    rare_values: tuple[Quote, ...] = ()
    """As in a finding. The search names no rare value, so it leaves this empty."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def rule(self) -> RuleText:
        return Rule(self.conditions, Group(self.head))


class Unexplained(Summary):
    """The share of a gap that its rules leave."""

    share: float
    interval: tuple[float, float]
    held_out: bool
    """The shares are from rows that did not choose the rules. False where too few could be spared."""
