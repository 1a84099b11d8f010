"""Counting every rule of the space, shortest first, and how far that got."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from auditor.errors import OutOfTimeError
from auditor.evidence.survey import Survey
from auditor.evidence.validate import Proposal
from auditor.runtime import Run
from auditor.search.families.base import ActiveSearch, SearchedFamily
from auditor.search.paths import count_along_paths
from auditor.search.screen import Screen
from auditor.settings import Settings
from auditor.wording import counted, series


@dataclass(frozen=True)
class Reach:
    """Which sets of up to ``max_columns`` of so many ``columns`` had all their rules counted."""

    columns: int
    max_columns: int
    length: int = 0
    """Every set of up to this many columns was finished."""
    leading: tuple[str, ...] = ()
    """So was every set one column longer that holds one of these."""

    @property
    def complete(self) -> bool:
        return self.length >= self.max_columns

    @property
    def column_sets(self) -> int:
        return self._sets_up_to(self.max_columns)

    @property
    def finished(self) -> int:
        longer, others = self.length + 1, self.columns - len(self.leading)
        return self._sets_up_to(self.length) + math.comb(self.columns, longer) - math.comb(others, longer)

    @property
    def in_words(self) -> str:
        if not self.length:
            return series(self.leading) or "none"
        done = f"every set of up to {counted(self.length, 'column')}"
        if self.leading:
            done += f", and every set of {self.length + 1} that holds {series(self.leading, 'or')}"
        return done

    def _sets_up_to(self, length: int) -> int:
        return sum(math.comb(self.columns, size) for size in range(1, length + 1))


@dataclass(frozen=True)
class Searched:
    proposals: list[Proposal]
    nearest: list[Proposal]
    """For groups that got no proposal."""
    reach: Reach


def search(survey: Survey, settings: Settings, run: Run, columns: Sequence[str] | None = None) -> Searched:
    """Search the survey's space, or its rules on ``columns`` under the correction for all of it."""
    wanted = survey.roles.candidates + survey.roles.related if columns is None else columns
    columns = [name for name in wanted if name in survey.tallies]
    # A group that cannot pass the test can still be `unconfirmed` if it can reach the coverage.
    groups = [
        group
        for group, rate in enumerate(survey.base_rates)
        if 0 < rate < 1 and (rate > settings.min_coverage or survey.testable(group, settings.alpha))
    ]
    screen, reach = Screen(survey, settings), Reach(len(columns), settings.max_columns)
    with suppress(OutOfTimeError):
        for length, leading in _count(
            ActiveSearch(survey, columns, groups, screen, run), settings.max_columns, set(wanted)
        ):
            reach = replace(reach, length=length, leading=leading)
    nearest = [miss for group, (_, miss) in sorted(screen.nearest.items()) if group not in screen.found]
    return Searched(screen.proposals, nearest, reach)


def _count(search: ActiveSearch, max_columns: int, wanted: set[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """Do the work, and say after each piece how far it has got, as in ``Reach``."""
    families = [family for family in search.survey.space.families if isinstance(family, SearchedFamily)]
    # Made first, so that what is too large is refused at once. Plain rules go last, since only then is a
    # set of columns finished.
    longer = {
        length: [
            family.count_several(search, length) for family in families[::-1] if length in family.lengths
        ]
        for length in range(2, min(max_columns, len(search.columns)) + 1)
    }
    for done, column in enumerate(search.columns, 1):
        search.run.check()
        for family in families:
            if 1 in family.lengths:
                family.count_one(search, column)
        yield 0, tuple(search.columns[:done])
        search.run.report("Rules on 1 column", done, len(search.columns))
    for family in families:
        family.count_inside(search)
    count_along_paths(search, wanted)
    for length, by_family in longer.items():
        yield length - 1, ()
        for work in by_family:
            yield from ((length - 1, leading) for leading in work)
    yield max_columns, ()
