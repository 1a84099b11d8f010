"""Groups and lists of names, as sentences give them."""

from collections.abc import Sequence

from auditor.language.literal import as_text
from auditor.record.audit import GroupRecord
from auditor.record.finding import Finding
from auditor.record.remedy import Leak
from auditor.record.scorecard import Scorecard
from auditor.record.text import group_name as group_name
from auditor.report.order import ranges_in_order
from auditor.table.table import RARE
from auditor.wording import series

_GROUPS = 5


def group_of(item: Finding | GroupRecord | Leak | Scorecard) -> str:
    return group_name(item.protected, item.group)


def size_of(group: GroupRecord) -> str:
    return f"under {RARE} people" if group.withheld else f"{group.rows:,}"


def group_list(groups: Sequence[Finding | GroupRecord | Leak]) -> str:
    """race = Black, Other and sex = Female."""
    shown = groups if len(groups) <= _GROUPS + 1 else groups[:_GROUPS]
    values: dict[str, list[str]] = {}
    for one in ranges_in_order(shown, lambda one: one.protected):
        values.setdefault(one.protected, []).append(as_text(one.group))
    names = [group_name(column, ", ".join(own)) for column, own in values.items()]
    if len(shown) < len(groups):
        names.append(f"{len(groups) - len(shown):,} more groups")
    return series(names)


def some(items: Sequence[str], most: int) -> str:
    """a, b and 3 more."""
    return series(items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more"])
