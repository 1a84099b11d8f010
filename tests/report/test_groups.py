"""Which groups the first screen shows, and in what order."""

import re

import pytest

from auditor.record.outcomes import Outcomes
from auditor.report.build import build_view


def outcomes(protected, ratios):
    def one(name, ratio):
        interval = (1, 1) if ratio == 1 else (ratio - 0.05, ratio + 0.05)
        rate = {"value": ratio / 2, "interval": (0, 1)}
        behind = {"behind": True, "behind_in": ["raw"]} if ratio < 0.95 else {}
        return {"group": name, "rows": 100, "selection_rate": rate, **behind} | {
            "impact_ratio": {"value": ratio, "interval": interval}
        }

    groups = [one(name, ratio) for name, ratio in ratios.items()]
    return Outcomes(protected=protected, column="hired", positive="yes", groups=groups, selection_gap=None)


@pytest.mark.parametrize(
    "natural",
    [
        ["under 25", "25 to 61", "62 or over"],
        ["<25", "25-34", "65-74", ">74", "unknown"],
        ["Less than 25", "25 - 45", "Greater than 45"],
        ["5-9 years", "10-14 years", "100+ years"],
        ["below -5", "-5 to 999", "1,000 to 5,000"],
        ["under 25 & F", "under 25 & M", "25 to 61 & F", "25 to 61 & M"],
        ["F & under 25", "F & 25 to 61", "M & under 25", "M & 25 to 61"],
        ["A9", "B1", "C5"],
    ],
)
def test_ranges_are_shown_in_order_and_saved_as_they_came(make, natural):
    saved = sorted(natural)
    audit = make.record(
        groups=[make.group(name, 100, "age") for name in saved],
        outcomes=[outcomes("age", dict.fromkeys(saved, 0.99))],
    )
    assert re.findall(r"(?m)^age = ([^:]+?)  ", make.screen(audit)) == natural
    assert [row[0] for row in build_view(audit).contents["outcomes"].blocks[1].rows] == natural
    assert [group.group for group in audit.groups] == saved


def test_a_short_table_keeps_a_group_that_is_behind_before_its_reference(make):
    ratios = {"race": {"A": 0.7, "B": 0.98, "C": 1}, "origin": {"X": 0.85, "Y": 1}}
    sizes = {"A": 100, "B": 50, "C": 850, "X": 100, "Y": 900}
    audit = make.record(
        make.finding("job = nurse -> origin = Y", verdict="weak"),
        groups=[make.group(name, sizes[name], column) for column, own in ratios.items() for name in own],
        outcomes=[outcomes(*own) for own in ratios.items()],
    )
    shown = [row.name for row in build_view(audit).groups.leading(3)]
    assert shown == ["race = A", "race = C", "origin = X"]
