import pytest

from auditor.record.finding import Findings

RULES = [
    '"Home Town" = Ayr -> Race = Black',
    'job = nurse -> Race = "Asian Other"',
    "job = clerk -> band = 2",
    "job = cook -> veteran = True",
    "job = pilot -> code = ab",
    "job = judge -> code = AB",
    'job = baker -> zip = "02134"',
]


@pytest.mark.parametrize(
    ("keywords", "positions"),
    [
        ({"group": "black"}, [0]),
        ({"group": " asian  OTHER"}, [1]),
        ({"protected": "race"}, [0, 1]),
        ({"protected": "RACE", "group": "BLACK", "column": "hometown"}, [0]),
        ({"group": "2.0"}, [2]),
        ({"group": 2}, [2]),
        ({"group": True}, [3]),
        ({"group": "ab"}, [4]),
        ({"group": "AB"}, [5]),
        ({"group": "Ab"}, [4, 5]),
        ({"group": "2134"}, []),
        ({"group": "blac"}, []),
        ({"column": "town"}, []),
        ({"protected": "band", "group": "black"}, []),
    ],
)
def test_names_and_groups_match_exactly_or_else_but_for_case_and_spacing(make, keywords, positions):
    findings = Findings(map(make.finding, RULES))
    assert findings.filter(**keywords) == tuple(findings[at] for at in positions)
