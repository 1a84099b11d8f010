"""Every path from the main table, within the limits on what following them may cost."""

from collections import Counter
from collections.abc import Sequence

from auditor.errors import InputError
from auditor.reading.related.keys import Match
from auditor.reading.related.schema import MOST_STEPS
from auditor.table.links import MAIN, Path, Step

MOST_JOINED_ROWS = 50_000_000
"""Over all paths. A joined row takes up to 16 bytes, and several times that while it is counted."""
MOST_PATHS = 200


def paths_along(matches: Sequence[Match]) -> list[Path]:
    """The shortest first. No path comes to a table twice."""
    steps = _steps(matches)
    paths: list[Path] = []
    longest: list[tuple[Step, ...]] = [()]
    for _ in range(MOST_STEPS):
        longest = [
            (*path, step)
            for path in longest
            for step in steps
            if step.source == (path[-1].table if path else MAIN) and step.table not in (s.table for s in path)
        ]
        paths += map(Path, longest)
        if len(paths) > MOST_PATHS:
            raise InputError(
                f"The links make more than {MOST_PATHS} paths. Leave tables out, as in "
                f"--ignore '{paths[-1].tables[-1]}.*'."
            )
    sizes = {path: path.rows_by_owner.sum() for path in paths}
    if sum(sizes.values()) > MOST_JOINED_ROWS:
        widest = max(paths, key=sizes.__getitem__)
        raise InputError(
            f"The path {widest.name} fans out to {sizes[widest]:,.0f} joined rows, and the limit is "
            f"{MOST_JOINED_ROWS:,} for all paths together. Check its links, or leave a table out with "
            f"--ignore '{widest.tables[-1]}.*'."
        )
    return paths


def _steps(matches: Sequence[Match]) -> list[Step]:
    """Each link both ways, but never into the main table. Links between the same tables go by their keys."""
    between = Counter(frozenset(side.table for side in match.link) for match in matches)
    uses = Counter(side for match in matches for side in match.link)
    steps = []
    for match in matches:
        near, far = match.link
        own = min(match.link, key=uses.__getitem__)
        key = (
            f"[{'+'.join(own.columns).replace('/', '_')}]"
            if between[frozenset((near.table, far.table))] > 1
            else ""
        )
        steps.append(match.step(False, far.table + key))
        if near.table != MAIN:
            steps.append(match.step(True, near.table + key))
    return steps
