"""Groups and rules as sentences name them, and the order in which groups are read."""

import re
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from auditor.language.condition import Condition
from auditor.language.formulas.aggregates import Total
from auditor.language.literal import as_text
from auditor.record.audit import AuditRecord, GroupRecord
from auditor.record.finding import Finding
from auditor.record.outcomes import Carrier, GroupOutcome
from auditor.record.remedy import Leak
from auditor.record.text import group_name as group_name
from auditor.table.column import Value
from auditor.table.table import RARE
from auditor.wording import series

G = TypeVar("G", bound=Finding | GroupRecord | GroupOutcome | Leak)
_GROUPS = 5
_SUBJECT = re.compile(
    "(person|people|client|customer|applicant|borrower|candidate|student|patient|employee|member|user"
    "|household|account|application|loan|claim)s?[ _-]?(id|no|number|key|info)?"
)
_NUMBER = re.compile(r"(?<![\w.])-?\d+(,\d{3})*(\.\d+)?(e[+-]?\d+)?")
_BELOW = re.compile("<|\N{LESS-THAN OR EQUAL TO}|under|below|less|younger|up to")
_ABOVE = re.compile(">|over|above|more|older|greater")
_WORDS = re.compile(f"{_BELOW.pattern}|{_ABOVE.pattern}|plus|than|up|to|or|and|aged?|years?|yrs")
_VALUES_LISTED, _VALUES_NAMED = 4, 2


class AboutAGroup(Protocol):
    @property
    def protected(self) -> str: ...
    @property
    def group(self) -> Value: ...


def group_of(item: AboutAGroup) -> str:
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
    """race = Black, Other and sex = Female. Each is named once."""
    groups = list({group_of(one): one for one in groups}.values())
    shown = groups if len(groups) <= _GROUPS + 1 else groups[:_GROUPS]
    values: dict[str, list[str]] = {}
    for one in _ranges_in_order(shown, lambda one: one.protected):
        values.setdefault(one.protected, []).append(as_text(one.group))
    names = [group_name(column, ", ".join(labels)) for column, labels in values.items()]
    if len(shown) < len(groups):
        names.append(f"{len(groups) - len(shown):,} more groups")
    return series(names)


def in_reading_order(record: AuditRecord) -> AuditRecord:
    """A copy for the views. Text sorts "<25" after "65-74", and the record keeps that order."""
    outcomes = tuple(
        one.model_copy(update={"groups": _ranges_in_order(one.groups, lambda _: "")})
        for one in record.outcomes
    )
    groups = _ranges_in_order(record.groups, lambda group: group.protected)
    return record.model_copy(update={"groups": groups, "outcomes": outcomes})


def _ranges_in_order(groups: Sequence[G], column_of: Callable[[G], str]) -> tuple[G, ...]:
    """Within each protected column, ranges come first. All else stays in the order in which it came."""
    came: dict[tuple[str, ...], int] = {}

    def place(*names: str) -> int:
        return came.setdefault(names, len(came))

    def key(group: G) -> tuple[object, ...]:
        column, parts = column_of(group), as_text(group.group).split(" & ")
        return place(column), *(
            (0, *start) if (start := _start(part)) else (1, place(column, *parts[: at + 1]))
            for at, part in enumerate(parts)
        )

    return tuple(sorted(groups, key=key))


def _start(label: str) -> tuple[float, int] | None:
    """A range's first number, and the side of it on which the range lies. None for other text."""
    text = label.lower()
    number = _NUMBER.search(text)
    if not number or not all(map(_WORDS.fullmatch, re.findall(r"[^\W\d_]+", _NUMBER.sub(" ", text)))):
        return None
    before = text[: number.start()]
    side = -1 if _BELOW.search(before) else 1 if _ABOVE.search(before) else 0
    return float(number[0].replace(",", "")), side


def short_rule(finding: Finding) -> str:
    return f"{short_body(finding)} -> {finding.rule.head}"


def short_body(finding: Finding) -> str:
    """The conditions as rule text, with a long set of values given by its size."""
    text = " and ".join(
        f"{c.subject} in {{{len(c.values):,} values}}" if len(c.values) > _VALUES_LISTED else str(c)
        for c in finding.conditions
    )
    for formula in finding.rule.formulas:
        text = text.replace(formula.name, formula.short_name)
    return text


def short_phrase(finding: Finding | Carrier) -> str:
    """The conditions in plain words. A long set is given by the values that most members have."""
    rule, spreads = finding.rule, finding.distributions if isinstance(finding, Finding) else ()

    def phrase(condition: Condition) -> str:
        is_alone = sum(other.column == condition.column for other in rule.conditions) == 1
        if isinstance(total := condition.formula, Total) and is_alone:
            return total.share_phrase(condition)
        if len(condition.values) <= _VALUES_NAMED + 1:
            return condition.phrase
        bins = [b for spread in spreads if spread.column == condition.column for b in spread.bins]
        members = {b.label: b.members for b in bins if b.fires}
        values = sorted(map(as_text, condition.values), key=lambda value: -members.get(value, 0))
        more = len(values) - _VALUES_NAMED
        return f"{condition.subject_phrase} is {', '.join(values[:_VALUES_NAMED])} or {more:,} more"

    return rule.phrase_from(list(map(phrase, rule.conditions)))
