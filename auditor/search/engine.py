"""Counting every rule of the space, shortest first."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from auditor.errors import OutOfTimeError
from auditor.evidence.survey import Survey
from auditor.evidence.validate import Proposal
from auditor.runtime import Run
from auditor.search.families.base import ActiveSearch, SearchedFamily
from auditor.search.paths import count_along_paths
from auditor.search.reach import Reach
from auditor.search.screen import Screen
from auditor.settings import Settings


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
