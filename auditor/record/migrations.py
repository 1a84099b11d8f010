"""Bringing the JSON of an earlier format up to the present one. No step loses or changes a figure."""

import re
from collections.abc import Callable
from typing import Any

from auditor.record.behind import marked
from auditor.record.outcomes import Outcomes
from auditor.stats import two_shares_test
from auditor.version import FORMAT

Json = dict[str, Any]
_BAND = re.compile(r"under (.+)|(.+) to under (.+)|(.+) and over")
_NOTATIONS = {
    "number, decimal comma": "comma",
    "date, day first": "day-first",
    "date, month first": "month-first",
    "text, keeping": "digits",
}


def _from_format_1(audit: Json) -> Json:
    """Its verdicts stay as they were given. Strength and rule text follow from what each finding holds."""
    return {**audit, "judged_by": "gain"}


def _from_format_2(audit: Json) -> Json:
    """Its outcomes always had one favourable value. Cuts and notations stood in its words alone."""
    if audit.get("repeats"):  # It warned of people who repeat, and took each row for a person all the same.
        audit = {**audit, "settings": {**audit["settings"], "no_id": True}}
    return {
        **audit,
        "outcomes": marked([_tested(Outcomes.model_validate(one)) for one in audit.get("outcomes", ())]),
        "columns": [_typed_column(column, audit["groups"]) for column in audit.get("columns", ())],
    }


def _tested(outcomes: Outcomes) -> Outcomes:
    """With the p-values that say who is behind. Format 1 compared with the most selected group."""
    shares = {
        row.group: (row.selection_rate.value, row.effective_rows or row.rows)
        for row in outcomes.groups
        if row.selection_rate
    }
    highest = max(shares, key=shares.__getitem__, default="")
    reference = highest if outcomes.reference is None else outcomes.reference
    rows = [
        row.model_copy(update={"p_value": two_shares_test(*shares[row.group], *shares[reference])})
        if row.group != reference and {row.group, reference} <= shares.keys()
        else row
        for row in outcomes.groups
    ]
    return outcomes.model_copy(update={"counted": (outcomes.positive,), "groups": tuple(rows)})


def _typed_column(column: Json, groups: list[Json]) -> Json:
    reading = column["reading"]
    notation = next((one for words, one in _NOTATIONS.items() if reading["read_as"].startswith(words)), None)
    labels = [str(group["group"]) for group in groups if group["protected"] == reading["name"]]
    bands = filter(None, map(_BAND.fullmatch, labels)) if reading["kind"] != "text" else ()
    cuts = dict.fromkeys(edge for band in bands for edge in band.groups() if edge)
    return {**column, "reading": {**reading, "notation": notation}, "cuts": list(cuts)}


_STEPS: dict[int, Callable[[Json], Json]] = {1: _from_format_1, 2: _from_format_2}


def migrated(audit: Json) -> Json:
    for earlier in range(audit["format"], FORMAT):
        audit = _STEPS[earlier](audit)
    return {**audit, "format": FORMAT}
