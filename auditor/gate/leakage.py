"""Whether a model recovers a group better than it did."""

import math
from collections.abc import Sequence

from auditor.gate.baseline import Pair
from auditor.gate.margins import KINDS_OF_TEST, could_miss, result_of
from auditor.record.audit import AuditRecord
from auditor.record.monitor import Comparison
from auditor.record.remedy import Leak
from auditor.stats import Z95, z_limit

LIKE_SIZE = 1.2
"""A model learns more from more rows, so AUCs compare only if one table has at most this many times more."""
_WITH_TRAINING = math.sqrt(2)
"""An AUC's interval is that of one model. Each row also trains the others, which can double the variance."""


def compare_leakage(pair: Pair, leaks: Sequence[Leak], alpha: float, tolerance: float) -> list[Comparison]:
    """``leaks`` were measured on no more rows than the baseline has, give or take ``LIKE_SIZE``."""
    both = [(old, leak) for leak in leaks if (old := pair.signed_leak(leak.protected, leak.group))]
    z, compared = z_limit(len(both), alpha / KINDS_OF_TEST), []
    for old, new in both:
        margin = z * math.hypot(error_of(old), error_of(new))
        rise = new.auc - old.auc
        # Nothing does worse than guessing, so an AUC under 0.5 is bad luck.
        harm = max(0.5, new.auc) - max(0.5, old.auc)
        fewer_rows = rise < 0 and pair.audit.rows * LIKE_SIZE < pair.signed.rows
        result = result_of(harm, abs(harm) > margin and not fewer_rows, tolerance)
        compared.append(
            Comparison(
                kind="leakage",
                result=result,
                protected=new.protected,
                group=new.group,
                columns=_cause(pair, old, new, margin) if result == "worse" else (),
                before=old.auc,
                after=new.auc,
                margin=margin,
                tolerance=tolerance,
                could_miss=round(could_miss(margin, tolerance), 2),
            )
        )
    return compared


def without_mirrors(leaks: Sequence[Leak], audit: AuditRecord) -> list[Leak]:
    """Of just two groups, each has the other's AUC. The smaller one stands for both."""
    mirrors = []
    for protected in {leak.protected for leak in leaks}:
        groups = [group for group in audit.groups if group.protected == protected]
        if len(groups) == 2:
            mirrors.append((protected, max(groups, key=lambda group: group.share).group))
    return [leak for leak in leaks if (leak.protected, leak.group) not in mirrors]


def error_of(leak: Leak) -> float:
    """The interval stops at 1, so its longer half is taken."""
    return _WITH_TRAINING * max(abs(end - leak.auc) for end in leak.interval) / Z95


def _cause(pair: Pair, old: Leak, new: Leak, margin: float) -> tuple[str, ...]:
    """The user's columns that clearly reveal more by themselves, the most first."""
    before, after = _by_source(old), _by_source(new)
    rises = {name: auc - before.get(pair.signed_name(name), 0.5) for name, auc in after.items()}
    return tuple(sorted((name for name in rises if rises[name] > margin), key=lambda name: -rises[name]))


def _by_source(leak: Leak) -> dict[str, float]:
    return {column.column: max(column.auc, 0.5) for column in leak.columns}
