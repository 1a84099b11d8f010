"""Matching the keys of two tables, and refusing keys that cannot be meant."""

import re
from dataclasses import dataclass

import numpy as np

from auditor.errors import InputError
from auditor.reading.related.schema import Link
from auditor.table.column import Array, Column, Mask
from auditor.table.compare import comparable
from auditor.table.links import MAIN, Step
from auditor.table.table import LinkInfo, Table

_HOLDS = {"text": "text", "number": "numbers", "date": "dates"}
_NAME_OF_AN_ID = re.compile(r"(?i:(^|[\W_])id($|[\W_]))|[a-z](Id|ID)$")


@dataclass(frozen=True, eq=False)
class Match:
    """For each side of a link, its rows' keys, numbered as in ``Step``."""

    link: Link
    keys: tuple[Array, Array]
    size: int

    @classmethod
    def of(cls, link: Link, near: Table, far: Table) -> "Match":
        numbers: Array = np.zeros(near.rows + far.rows, dtype=np.int64)
        known: Mask = np.ones(len(numbers), dtype=bool)
        for left, right in zip(link[0].names, link[1].names, strict=True):
            ranks = _ranks(near[left], far[right])
            known &= ~np.append(near[left].missing, far[right].missing)
            if numbers.any():
                ranks = np.unique(numbers * (ranks.max() + 1) + ranks, return_inverse=True)[1]
            numbers = ranks
        sides = np.split(np.where(known, numbers + 1, 0), [near.rows])
        shared = np.logical_and(*(np.bincount(side, minlength=numbers.max() + 2) for side in sides))
        shared[0] = False
        size = int(shared.sum())
        if not size:
            raise InputError(
                f"No value of {link[0]} is a value of {link[1]}. Check that the link names the right "
                "columns, and that both tables write the key alike."
            )
        renumbered = np.where(shared, shared.cumsum() - 1, size).astype(np.int32)
        return cls(link, (renumbered[sides[0]], renumbered[sides[1]]), size)

    def repeats(self, side: int) -> bool:
        return int((self.keys[side] < self.size).sum()) > self.size

    def step(self, backwards: bool, name: str) -> Step:
        start, end = (1, 0) if backwards else (0, 1)
        source, target = self.link[start], self.link[end]
        return Step(name, source.table, target.table, self.keys[start], self.keys[end], self.size)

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


def is_named_like_an_id(column: str) -> bool:
    return _NAME_OF_AN_ID.search(column) is not None


def _ranks(left: Column, right: Column) -> Array:
    """For the rows of both columns in turn, a number that equal cells share. Letter case tells keys apart."""
    if left.kind != right.kind and len(left.values) and len(right.values):
        text, other = (left, right) if left.kind == "text" else (right, left)
        raise InputError(
            f"The key {text.name} holds {_HOLDS[text.kind]} and {other.name} holds {_HOLDS[other.kind]}, so "
            f"they cannot match. If 007 is the same key as 7, pass --numeric {text.name}; "
            f"if not, pass --categorical {other.name}."
        )
    if left.kind == right.kind != "text":
        return np.concatenate(comparable(left, right)).astype(np.int64)
    numbers: dict[object, int] = {}
    ranks = [
        own.spread(np.array([numbers.setdefault(cell, len(numbers)) for cell in own.values], np.int64), 0)
        for own in (left, right)
    ]
    return np.concatenate(ranks)
