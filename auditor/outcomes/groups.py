"""Each group's outcomes against those of its reference."""

from collections.abc import Sequence

from auditor.errors import InputError
from auditor.evidence.block import ROWS, Block
from auditor.evidence.roles import Roles, Target
from auditor.language.literal import as_number, as_text
from auditor.outcomes.kinds import Outcome, Sums
from auditor.outcomes.shares import Share
from auditor.record.behind import marked
from auditor.record.outcomes import NOT_RECORDED, GroupOutcome, Outcomes
from auditor.runtime import Run
from auditor.table.column import fold
from auditor.table.dataset import Parts
from auditor.table.table import split_entry

LEAST_ROWS = 30
"""With fewer, a group's rate says little: its interval can span a third of the scale."""
_LEAST_SHARE, _ALWAYS_ENOUGH = 0.02, 500
_GROUPS_NAMED = 12


def by_group(
    outcomes: Sequence[Outcome], blocks: Parts[Block], roles: Roles, references: Sequence[str], run: Run
) -> list[Outcomes]:
    """``outcomes`` are the prediction and then the label. ``references`` are the entries of --reference."""
    label = outcomes[1] if len(outcomes) == 2 else None

    def count(block: Block) -> list[Sums]:
        return [
            outcome.count(block, groups, len(target.groups) + 1, None if outcome is label else label)
            for outcome in outcomes
            for target, groups in zip(roles.targets, block.labels, strict=True)
        ]

    counted, named = iter(blocks.reduce(count, run, "Counting outcomes")), named_references(roles, references)
    return marked(
        [
            _compared(outcome, target, next(counted), named.get(target.name))
            for outcome in outcomes
            for target in roles.targets
        ]
    )


def _compared(outcome: Outcome, target: Target, counted: Sums, named: int | None) -> Outcomes:
    *groups, unknown = (
        {name: sums[..., at] for name, sums in counted.items()} for at in range(len(target.groups) + 1)
    )
    chosen = best_treated([outcome.standing(sums) for sums in groups]) if named is None else named
    reference = groups[chosen] if outcome.directed else None
    without_group = None
    if unknown["answers"][ROWS].any():
        without_group = GroupOutcome(group=NOT_RECORDED, **outcome.figures(unknown, reference))
    return Outcomes(
        protected=target.name,
        column=outcome.column,
        positive=outcome.positive if outcome.directed else None,
        reference=target.groups[chosen].label if outcome.directed else None,
        reference_is="best" if named is None else "named",
        groups=tuple(
            GroupOutcome(group=group.label, **outcome.figures(sums, reference))
            for group, sums in zip(target.groups, groups, strict=True)
        ),
        without_group=without_group,
        **outcome.description(),
        **outcome.gaps(groups),
    )


def best_treated(shares: Sequence[Share]) -> int:
    """The position of the highest share among the groups that are large enough to measure."""
    sizes = [share.size for share in shares]
    enough = min(max(LEAST_ROWS, _LEAST_SHARE * sum(sizes)), _ALWAYS_ENOUGH, max(sizes) / 2)
    large = [at for at, size in enumerate(sizes) if size >= enough]
    return max(large, key=lambda at: (shares[at].value, sizes[at]))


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
