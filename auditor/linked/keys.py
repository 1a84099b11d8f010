"""Matching the keys of two tables, and the paths that such links make."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auditor.errors import InputError
from auditor.linked.schema import MOST_STEPS, Link
from auditor.reading.cells import ALWAYS_MISSING, MARKERS
from auditor.settings import Settings
from auditor.table.column import HOLDS, Array, Column, Mask, comparable, fold
from auditor.table.links import MAIN, Path, Step, whole
from auditor.table.table import RARE, Doubt, LinkInfo, Table, find
from auditor.wording import counted, percent

_FEW_MATCH = 0.5
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[\W_])id($|[\W_]))|[a-z](Id|ID)$")
MOST_JOINED_ROWS = 50_000_000
"""Over all paths. A joined row takes up to 16 bytes, and several times that while it is counted."""
MOST_PATHS = 200


@dataclass(frozen=True, eq=False)
class Match:
    """For each side of a link, its rows' keys, numbered as in ``Step``."""

    link: Link
    keys: tuple[Array, Array]
    size: int
    orphans: tuple[int, int] = (0, 0)
    """On each side, the rows that a declared key should match and does not."""

    @classmethod
    def of(cls, link: Link, near: Table, far: Table, settings: Settings) -> "Match":
        """By the cells as they were read."""
        missing = {fold(word) for entry in settings.missing for word in entry.rpartition("=")[2].split(",")}
        numbers: Array = np.zeros(near.rows + far.rows, dtype=np.int64)
        known: Mask = np.ones(len(numbers), dtype=bool)
        for left, right in zip(link[0].names, link[1].names, strict=True):
            ranks = _ranks(near[left], far[right], missing | MARKERS | ALWAYS_MISSING)
            known &= ranks >= 0
            if numbers.any():
                ranks = np.unique(numbers * (ranks.max() + 2) + ranks, return_inverse=True)[1]
            numbers = ranks
        near_keys, far_keys = np.split(np.where(known, numbers + 1, 0), [near.rows])
        match = cls.of_numbers(link, near_keys, far_keys)
        if not match.size:
            raise InputError(
                f"No value of {link[0]} is a value of {link[1]}. Check that the link names the right "
                "columns, and that both tables write the key alike."
            )
        return match

    @classmethod
    def of_numbers(cls, link: Link, near: Array, far: Array) -> "Match":
        """Equal keys share a number above 0. No key is 0, and an orphan's is below."""
        orphans = int((near < 0).sum()), int((far < 0).sum())
        near, far, most = near.clip(min=0), far.clip(min=0), max(near.max(), far.max(), 0)
        shared = np.logical_and(*(np.bincount(side, minlength=most + 1) for side in (near, far)))
        shared[0] = False
        size = int(shared.sum())
        renumbered = np.where(shared, shared.cumsum() - 1, size).astype(np.int32)
        return cls(link, (renumbered[near], renumbered[far]), size, orphans)

    def repeats(self, side: int) -> bool:
        return int((self.keys[side] < self.size).sum()) > self.size

    def step(self, backwards: bool, name: str) -> Step:
        start, end = (1, 0) if backwards else (0, 1)
        source, target = self.link[start], self.link[end]
        sound = max(self.orphans) < RARE
        return Step(name, source.table, target.table, self.keys[start], self.keys[end], self.size, sound)

    @property
    def info(self) -> LinkInfo:
        near, far = self.link
        return LinkInfo(
            tables=(None if near.table == MAIN else near.table, far.table),
            keys=(near.names, far.names),
            cardinality="-to-".join("many" if self.repeats(side) else "one" for side in (0, 1)),
            rows=(len(self.keys[0]), len(self.keys[1])),
            unmatched=(int((self.keys[0] == self.size).sum()), int((self.keys[1] == self.size).sum())),
        )


def doubts_of_orphans(match: Match) -> Iterator[Doubt]:
    near, far = match.link
    for child, parent, rows in zip((near, far), (far, near), match.orphans, strict=True):
        if rows:
            yield Doubt(
                text=f"the declared key {child} matches no {parent} in {counted(rows, 'row')}",
                kind="table",
                way_out=f"mend the keys, or pass --link {near}={far} if such rows belong to nothing",
            )


def doubts_of_spelling(match: Match, near: Table, far: Table, settings: Settings) -> Iterator[Doubt]:
    """Where only the cells say which keys match, a row that seems to have no partner may well have one."""
    link = "=".join(map(str, match.link))
    shares = [lost / rows for lost, rows in zip(match.info.unmatched, match.info.rows, strict=True)]
    # Many clients have no loan, and many loans may be of other clients. Both at once suggests a fault.
    if min(shares) > _FEW_MATCH:
        yield Doubt(
            text=f"{percent(shares[0])} of {match.link[0]} and {percent(shares[1])} of {match.link[1]} match "
            "nothing on the other side",
            kind="table",
            way_out="write the key alike in both tables, take out the rows that belong to nobody, or pass "
            f"--ignore '{whole(match.link[1].table)}'",
        )
    for names in zip(match.link[0].names, match.link[1].names, strict=True):
        left, right = near[names[0]], far[names[1]]
        if not settings.keep_case and (_differ_in_case(left, right) or _differ_in_case(right, left)):
            yield Doubt(
                text=f"some keys of {link} differ only in letter case, and were not matched",
                kind="table",
                way_out="write them alike, or pass --keep-case if they are different keys",
                asks=True,
            )
        fractions = left.values.dtype.kind == "f" and np.any(left.values != np.floor(left.values))
        if fractions and not any(find(name, names) for name in settings.numeric):
            yield Doubt(
                text=f"the keys of {link} were matched as numbers, so that 1.1 is 1.10",
                kind="table",
                way_out=f"pass --categorical {names[0]} --categorical {names[1]}, or --numeric {names[0]}",
                asks=True,
            )


def _differ_in_case(ours: Column, theirs: Column) -> bool:
    """One of our keys has no partner but for its case. If they have both ab and AB, case is meant."""
    if not ours.kind == theirs.kind == "text":
        return False
    lone = set(map(fold, set(ours.values) - set(theirs.values)))
    folded = set(map(fold, theirs.values)) if lone else set()
    return len(folded) == len(theirs.values) and bool(lone & folded)


def is_named_like_an_id(column: str) -> bool:
    return _NAME_OF_AN_ID.search(column) is not None


def _ranks(left: Column, right: Column, missing: Collection[str]) -> Array:
    """For the rows of both columns in turn, a number that equal cells share, or -1. Letter case matters."""
    if left.kind != right.kind and len(left.values) and len(right.values):
        text, other = (left, right) if left.kind == "text" else (right, left)
        raise InputError(
            f"The key {text.name} holds {HOLDS[text.kind]} and {other.name} holds {HOLDS[other.kind]}, so "
            f"they cannot match. If 007 is the same key as 7, pass --numeric {text.name}; "
            f"if not, pass --categorical {other.name}."
        )
    numbers: dict[object, int] = {}

    def numbered(column: Column) -> Array:
        return column.spread(np.array([numbers.setdefault(v, len(numbers)) for v in column.values], int), -1)

    if left.kind == "text" or right.kind == "text":
        return np.concatenate([numbered(left), numbered(right)])
    ranks = np.concatenate(comparable(left, right)).astype(np.int64)
    # An X20 among numbers is read as missing, and is a key all the same.
    words = np.concatenate([numbered(left.as_written), numbered(right.as_written)])
    is_key = np.array([*(fold(str(word)) not in missing for word in numbers), False])[words]
    gaps = np.append(left.missing, right.missing)
    return np.where(gaps, np.where(is_key, ranks.max() + 1 + words, -1), ranks)


def paths_along(matches: Sequence[Match]) -> list[Path]:
    """Every path from the main table, the shortest first. No path comes to a table twice."""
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
        rarest = min(match.link, key=uses.__getitem__)
        key = (
            f"[{'+'.join(rarest.columns).replace('/', '_')}]"
            if between[frozenset((near.table, far.table))] > 1
            else ""
        )
        steps.append(match.step(False, far.table + key))
        if near.table != MAIN:
            steps.append(match.step(True, near.table + key))
    return steps
