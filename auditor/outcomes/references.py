"""The group that the others are compared with: the one that the user names, or the best treated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.errors import InputError
from auditor.evidence.roles import Roles, Target
from auditor.language.group import Group
from auditor.language.literal import as_number, as_text
from auditor.outcomes.shares import Share
from auditor.table.column import Array, fold, narrow
from auditor.table.table import Table, split_entry
from auditor.wording import first_few

LEAST_ROWS = 30
"""With fewer, a group's rate says little: its interval can span a third of the scale."""
_LEAST_SHARE, _ALWAYS_ENOUGH = 0.02, 500
_GROUPS_NAMED = 12


@dataclass(frozen=True)
class Reference:
    """A target's group at this position. For an intersection, only its members who are ``also`` in others."""

    position: int
    also: tuple[Group, ...] = ()


def places(labels: Array, target: Target, reference: Reference | None, table: Table) -> Array:
    """The target's ``labels``, where the rest of a narrowed reference comes after those without a group."""
    if reference is None or not reference.also:
        return labels
    inside = np.logical_and.reduce([group.mask(table) for group in reference.also])
    rest = len(target.groups) + 1
    return narrow(np.where((labels == reference.position) & ~inside, rest, labels.astype(int)), rest)


def large_enough(shares: Sequence[Share]) -> list[int]:
    """The positions of the groups that can be a reference."""
    sizes = [share.size for share in shares]
    enough = min(max(LEAST_ROWS, _LEAST_SHARE * sum(sizes)), _ALWAYS_ENOUGH, max(sizes) / 2)
    return [at for at, size in enumerate(sizes) if size >= enough]


def best_treated(shares: Sequence[Share]) -> int:
    return max(large_enough(shares), key=lambda at: (shares[at].value, shares[at].size))


def named_references(roles: Roles, entries: Sequence[str]) -> dict[str, Reference]:
    """For each target that --reference names. A combination without its own follows its columns."""
    targets = {target.name: target for target in roles.compared}
    named: dict[str, Reference] = {}
    for entry in entries:
        positions = [_position(roles, part) for part in parts_of(entry, list(targets))]
        if len(positions) > 1 and any(target.name in dict(positions) for target in roles.chances):
            raise InputError("--reference takes no intersection with groups that are known as chances.")
        groups = [targets[name].groups[at] for name, at in positions]
        for name, at in positions:
            reference = Reference(at, tuple(sorted((g for g in groups if g.protected != name), key=str)))
            if named.setdefault(name, reference) != reference:
                raise InputError(f"--reference names two groups of {name!r}. It takes one.")
    singles = (targets[name].groups[reference.position].parts for name, reference in named.items())
    chosen = {parts[0] for parts in singles if len(parts) == 1}
    for target in roles.compared:
        for at, group in enumerate(target.groups):
            if chosen.issuperset(group.parts):
                named.setdefault(target.name, Reference(at))
    return named


def parts_of(entry: str, protected: Sequence[str]) -> list[str]:
    """Of an intersection, as in ``race=White & ethnicity=Not Hispanic``. A group's name may hold & too."""
    for joint in re.finditer(r"&| and ", entry):
        head, tail = entry[: joint.start()].strip(), entry[joint.end() :].strip()
        if split_entry(head, protected)[0] and split_entry(tail, protected)[0]:
            return [head, *parts_of(tail, protected)]
    return [entry]


def _position(roles: Roles, entry: str) -> tuple[str, int]:
    targets, first = {target.name: target for target in roles.compared}, roles.compared[0]
    name, wanted = split_entry(entry, list(targets))
    if name is None and len(targets) > 1:
        example = f"{first.name}={first.groups[0].label}"
        raise InputError(f"--reference takes a protected column and a group, as in {example}, not {entry!r}.")
    target = targets[name] if name else first
    labels = [group.label for group in target.groups]
    exact = [at for at, label in enumerate(labels) if label in (wanted, as_number(wanted))]
    alike = [at for at, label in enumerate(labels) if fold(as_text(label)) == fold(wanted)]
    if not exact and not alike:
        shown = first_few(labels, _GROUPS_NAMED)
        raise InputError(f"--reference {wanted!r} is not a group of {target.name!r}, which has {shown}.")
    return target.name, (exact or alike)[0]
