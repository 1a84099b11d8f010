"""What a family of rules has to do for a search."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from auditor.evidence.space import ColumnSpace, Family
from auditor.evidence.survey import Survey
from auditor.runtime import Run
from auditor.search.screen import Screen
from auditor.settings import Settings
from auditor.table.sketch import Sketch

T = TypeVar("T")
U = TypeVar("U")

WORK_A_TASK = 2 * 10**7


@dataclass(frozen=True)
class ActiveSearch:
    """One search of some ``columns`` for some ``groups``. Families show its ``screen`` what they count."""

    survey: Survey
    columns: Sequence[str]
    groups: Sequence[int]
    screen: Screen
    run: Run

    def each(self, work: Callable[[T], U], tasks: Iterable[T]) -> Iterator[U]:
        """In memory the tasks run side by side; a streamed pass keeps the cores busy by itself."""

        def in_time(task: T) -> U:
            self.run.check()
            return work(task)

        return self.run.map(in_time, tasks) if self.survey.blocks.in_memory else map(in_time, tasks)


class SearchedFamily(Family):
    """It is made from what the columns hold, before any is counted by group."""

    def __init__(
        self,
        columns: Mapping[str, ColumnSpace],
        sketches: Mapping[str, Sketch],
        groups: int,
        settings: Settings,
    ) -> None:
        self.columns, self.sketches, self.groups, self.settings = columns, sketches, groups, settings
        self.lengths = self.lengths_up_to(min(settings.max_columns, len(columns)))

    @cached_property
    def on_own_columns(self) -> Family:
        plain = {name: column for name, column in self.columns.items() if not column.formula}
        if len(plain) == len(self.columns):
            return self
        return type(self)(plain, {name: self.sketches[name] for name in plain}, self.groups, self.settings)

    def lengths_up_to(self, most: int) -> range:
        return range(0) if self.settings.plain else range(1, min(1, most) + 1)

    def count_one(self, search: ActiveSearch, column: str) -> None:
        """Count its rules on this column alone."""

    def count_inside(self, search: ActiveSearch) -> None:
        """Count its rules on formulas that are no candidates."""

    def count_several(self, search: ActiveSearch, length: int) -> Iterator[tuple[str, ...]]:
        """The work of counting its rules on ``length`` columns, which is done as it is iterated.

        Work that is too large is refused by the call itself. Each item names columns whose sets are finished.
        """
        return iter(())
