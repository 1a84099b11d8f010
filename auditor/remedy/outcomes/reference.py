"""The group with which the others are compared."""

from collections.abc import Sequence

from auditor.errors import InputError
from auditor.evidence.outcome import split_entry
from auditor.evidence.roles import Roles, Target
from auditor.language.literal import as_number, as_text
from auditor.table.column import fold

LEAST_ROWS = 30
"""With fewer, a group's rate says little: its interval can span a third of the scale."""
_LEAST_SHARE, _ALWAYS_ENOUGH = 0.02, 500
_GROUPS_NAMED = 12


def named_references(roles: Roles, entries: Sequence[str]) -> dict[str, int]:
    """For each target that --reference speaks of, the position of that group.

    A combination of columns follows their references, unless it has its own.
    """
    targets = {target.name: target for target in roles.targets}
    named: dict[str, int] = {}
    for entry in entries:
        name, wanted = split_entry(entry, list(targets))
        if name is None and len(targets) > 1:
            raise InputError(
                f"--reference takes a protected column and a group, as in {_example(roles)}, not {entry!r}."
            )
        target = targets[name] if name else roles.targets[0]
        position = _position(target, wanted)
        if named.setdefault(target.name, position) != position:
            raise InputError(f"--reference names two groups of {target.name!r}. It takes one.")
    chosen = {
        part
        for name, at in named.items()
        if len(parts := targets[name].groups[at].parts) == 1
        for part in parts
    }
    for target in roles.targets:
        for at, group in enumerate(target.groups):
            if chosen.issuperset(group.parts):
                named.setdefault(target.name, at)
    return named


def best_treated(rates: Sequence[float], sizes: Sequence[float]) -> int:
    """The position of the highest rate among the groups that are large enough to measure."""
    enough = min(max(LEAST_ROWS, _LEAST_SHARE * sum(sizes)), _ALWAYS_ENOUGH, max(sizes) / 2)
    large = [at for at, size in enumerate(sizes) if size >= enough]
    return max(large, key=lambda at: (rates[at], sizes[at]))


def _position(target: Target, wanted: str) -> int:
    labels = [group.label for group in target.groups]
    exact = [at for at, label in enumerate(labels) if label in (wanted, as_number(wanted))]
    alike = [at for at, label in enumerate(labels) if fold(as_text(label)) == fold(wanted)]
    if not exact and not alike:
        more = ", ..." if len(labels) > _GROUPS_NAMED else ""
        shown = ", ".join(map(repr, labels[:_GROUPS_NAMED]))
        raise InputError(
            f"--reference {wanted!r} is not a group of {target.name!r}, which has {shown}{more}."
        )
    return (exact or alike)[0]


def _example(roles: Roles) -> str:
    return f"{roles.groups[0].protected}={roles.groups[0].label}"
