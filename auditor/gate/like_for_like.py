"""Leakage as the signed audit would have measured it.

A model learns more from more rows, so a table that merely grew would seem to leak more.
"""

from functools import cache

import numpy as np

from auditor.evidence.counts import ratio
from auditor.evidence.roles import Roles
from auditor.gate.baseline import Pair
from auditor.gate.leakage import LIKE_SIZE, without_mirrors
from auditor.language.group import Group
from auditor.leakage.recovery import Leakage
from auditor.learn.sample import POOL_ROWS, SAMPLE_ROWS, Pool
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.remedy import Leak
from auditor.runtime import Run
from auditor.table.dataset import Dataset


def leaks_like_the_signed(
    pair: Pair, dataset: Dataset, roles: Roles, seed: int, run: Run, has_more: bool
) -> list[Leak]:
    """The audit's own where it had no more to learn from; else measured again, on as much as was signed.

    ``has_more``: the audit's own were measured with formulas that ``roles`` lacks.
    """
    measured = {
        (leak.protected, leak.group): leak for leak in without_mirrors(pair.audit.leakage or (), pair.audit)
    }
    columns = roles.candidates
    pool = cache(lambda: Pool(dataset.sample(POOL_ROWS, seed, run), roles, seed))
    leaks: list[Leak] = []
    searched = (group for group in pair.audit.groups if not (group.estimated or group.left_out))
    for group, record in zip(roles.groups, searched, strict=True):
        leak = measured.get((record.protected, record.group))
        old = pair.signed_group(record.protected, record.group)
        signed = pair.signed_leak(record.protected, record.group)
        if not (columns and leak and old and signed):
            continue
        sides = list(zip(_sides(pair.signed, old), _sides(pair.audit, record), strict=True))
        grew = leak.rows > LIKE_SIZE * signed.rows or any(
            min(now, SAMPLE_ROWS / 2) > LIKE_SIZE * then for then, now in sides
        )
        if grew or (has_more and leak.auc > signed.auc):
            kept = [ratio(then, now) if grew else 1 for then, now in sides]
            leaks += Leakage(_thinned(pool(), group, *kept), run).measure([group], columns)
        else:
            leaks.append(leak)
    return leaks


def _sides(audit: AuditRecord, group: GroupRecord) -> tuple[float, float]:
    """The members and the others in the rows that an audit's models draw from. Under --id, people."""

    def size(group: GroupRecord) -> float:
        people = group.effective_rows if audit.settings.get("id") or audit.repeats else None
        return (people or group.rows) * min(1, POOL_ROWS / audit.rows)

    peers = (other for other in audit.groups if other.protected == group.protected and not other.left_out)
    return size(group), sum(map(size, peers)) - size(group)


def _thinned(pool: Pool, group: Group, members: float, others: float) -> Pool:
    """With these shares of the people on each side. A person's rows stay together."""
    kept, inside = [], group.mask(pool.table)
    for side, share in ((inside, members), (~inside, others)):
        rows = pool.shuffled(side & group.known(pool.table))
        _, first, person = np.unique(pool.people[rows], return_index=True, return_inverse=True)
        # Lots go by the shuffled order, which the order of the table's rows cannot change. The shuffle's own
        # seed would undo it, and keep rows by their cells.
        lots = np.random.default_rng([pool.seed, 1]).permutation(len(first))[np.argsort(np.argsort(first))]
        kept.append(rows[lots[person] < share * len(first)])
    return Pool(pool.table.take(np.concatenate(kept)), pool.roles, pool.seed)
