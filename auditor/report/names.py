"""Groups and lists of names, as sentences give them."""

import re
from collections.abc import Sequence

from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.finding import Finding
from auditor.record.remedy import Leak
from auditor.record.scorecard import Scorecard
from auditor.record.text import group_name as group_name
from auditor.report.order import ranges_in_order
from auditor.table.table import RARE
from auditor.wording import series

_GROUPS = 5
_SUBJECT = re.compile(
    "(person|people|client|customer|applicant|borrower|candidate|student|patient|employee|member|user"
    "|household|account|application|loan|claim)s?[ _-]?(id|no|number|key|info)?"
)


def group_of(item: Finding | GroupRecord | Leak | Scorecard) -> str:
    return group_name(item.protected, item.group)


def rows_are(record: AuditRecord) -> str:
    """Beside related tables, "rows" could be theirs. The main table's name or key may say what it holds."""
    links = [link for link in record.links if link.tables[0] is None]
    keys = [
        link.keys[0][0] for link in links if len(link.keys[0]) == 1 and link.cardinality.startswith("one")
    ]
    table = record.settings.get("main_table") or (record.source.name or "").partition(".")[0]
    named = [match[1] for name in (table, *keys) if (match := _SUBJECT.fullmatch(name.lower()))]
    # Where one person fills several rows, a count of rows is no count of people.
    if not links or not named or any((group.people or group.rows) < group.rows for group in record.groups):
        return "rows"
    return "people" if named[0] in ("person", "people") else f"{named[0]}s"


def size_of(group: GroupRecord) -> str:
    return f"under {RARE} people" if group.withheld else f"{group.rows:,}"


def group_list(groups: Sequence[Finding | GroupRecord | Leak]) -> str:
    """race = Black, Other and sex = Female."""
    shown = groups if len(groups) <= _GROUPS + 1 else groups[:_GROUPS]
    values: dict[str, list[str]] = {}
    for one in ranges_in_order(shown, lambda one: one.protected):
        values.setdefault(one.protected, []).append(as_text(one.group))
    names = [group_name(column, ", ".join(labels)) for column, labels in values.items()]
    if len(shown) < len(groups):
        names.append(f"{len(groups) - len(shown):,} more groups")
    return series(names)


def some(items: Sequence[str], most: int) -> str:
    """a, b and 3 more."""
    return series(items if len(items) <= most + 1 else [*items[:most], f"{len(items) - most:,} more"])
