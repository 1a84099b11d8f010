"""Bringing the JSON of an earlier format up to the present one. No step loses or changes a figure."""

from collections.abc import Callable
from typing import Any

from auditor.version import FORMAT

Json = dict[str, Any]


def _from_format_1(audit: Json) -> Json:
    """Its verdicts stay as they were given. Strength and rule text follow from what each finding holds."""
    return {**audit, "judged_by": "gain"}


def _from_format_2(audit: Json) -> Json:
    """Its outcomes always had one favourable value."""
    return {**audit, "outcomes": [{"counted": [one["positive"]], **one} for one in audit.get("outcomes", ())]}


_STEPS: dict[int, Callable[[Json], Json]] = {1: _from_format_1, 2: _from_format_2}


def migrated(audit: Json) -> Json:
    for earlier in range(audit["format"], FORMAT):
        audit = _STEPS[earlier](audit)
    return {**audit, "format": FORMAT}
