"""Verdicts in words: what a rule falls short in, and figures that lie close to a threshold."""

import re

import pytest

from auditor.api.result import Audit
from auditor.report.context import Context
from auditor.report.figures import multiple, share
from auditor.report.headline import headline
from auditor.report.html import to_html
from auditor.report.spreadsheet import to_csv

RULE = "job = nurse -> sex = Male"
WEAK, STRONG, SLIM = (300, 80, 300, 320), (300, 40, 300, 360), (60, 1, 540, 399)
HALF = {"tp": 30, "fp": 10, "fn": 270, "tn": 190, "precision": 0.75, "gain": 0.375}


@pytest.mark.parametrize(
    ("counts", "fields", "settings", "expected"),
    [
        (WEAK, {"verdict": "weak"}, {}, ["strength 2.5 is not above 3"]),
        (STRONG, {}, {"min_strength": 8}, ["strength 5.0 is not above 8"]),
        (STRONG, {"p_value": 0.0504}, {}, ["the corrected p-value 0.0504 is not below 0.05"]),
        (STRONG, {"held_out": HALF}, {}, ["held-out strength 2.0 is not", "held-out recall 10.0% is not"]),
        (
            STRONG,
            {"no_better_than": [["a"], ["b"]]},
            {},
            ["it does not clearly beat a simpler rule on a or b"],
        ),
        (STRONG, {}, {"min_gain": 0.8}, ["gain 70.6% is not above 80%"]),
        (WEAK, {}, {"min_lift": 2}, ["strength 2.5", "lift 1.32 is not above 2"]),
        ((60, 10, 540, 390), {}, {}, ["recall 10.0% is not above 15% (a giveaway may reach fewer"]),
        (SLIM, {"p_value": 0.3}, {}, ["the corrected p-value 0.3"]),
        ((9, 0, 91, 900), {}, {}, ["it rests on fewer than the 10 members"]),
        ((12, 0, 1988, 900), {}, {}, ["recall 0.6% is not above 1%"]),
    ],
)
def test_a_rule_falls_short_in_just_what_keeps_it_from_being_confirmed(
    make, counts, fields, settings, expected
):
    finding = make.finding(RULE, counts, **{"verdict": None, **fields})
    missed = Context(make.record(settings=settings)).standard.shortfalls(finding).values()
    assert len(missed) == len(expected)
    assert all(map(str.startswith, missed, expected))


@pytest.mark.parametrize(
    ("write", "figure", "bar", "shown"),
    [
        (multiple, 3.004, 3, "3.004"),
        (multiple, 2.96, 3, "2.96"),
        (multiple, 3, 3, "3.0"),
        (multiple, 20.3, 20, "20.3"),
        (multiple, 3.44, 3.42, "3.44"),
        (multiple, 1564.8, 3, "1,565"),
        (share, 0.1504, 0.15, "15.04%"),
        (share, 0.146, 0.15, "14.6%"),
        (share, 0.07, 0.07, "7.0%"),
        (share, 0.00001, 0.01, "under 0.01%"),
    ],
)
def test_rounding_keeps_a_figure_on_its_side_of_a_threshold(write, figure, bar, shown):
    assert write(figure, [bar]) == shown


def test_strength_is_put_in_words_even_where_no_other_row_matches(make):
    found = [make.finding(RULE, STRONG), make.finding("a = b -> sex = Male", (60, 0, 540, 400), "giveaway")]
    audit = make.record(*found, command="check")
    said = " ".join(make.printed(audit).split())
    assert "Strength 5.0: members match it 5.0 times as often as others." in said
    assert "Strength infinite: only members match it." in said
    assert " gain" not in said
    assert '"Infinity"' in to_csv(audit)


@pytest.mark.parametrize("fields", [{}, {"complete": False}])
def test_weak_findings_alone_are_no_all_clear(make, fields):
    line = headline(Context(make.record(make.finding(RULE, WEAK, "weak"), **fields)))
    assert line.startswith("The column job reveals sex weakly, and no rule is confirmed")
    assert "chance" not in line


def test_the_repr_counts_weak_findings(make):
    audit = Audit.of(make.record(make.finding(RULE, WEAK, "weak")))
    assert repr(audit) == "<Audit of 1,000 rows: 0 confirmed findings, 1 weak, complete>"


def test_a_findings_repr_has_its_strength(make):
    assert repr(make.finding(RULE, WEAK, "weak")).endswith("(strength 2.5, recall 50%, precision 79%)>")


def test_the_headline_names_a_protected_column_that_has_only_weak_findings(make):
    columns = [*make.record().columns, make.column("race", "protected")]
    groups = [*make.record().groups, make.group("Other", 600, "race")]
    weak = make.finding("a = b -> race = Other", WEAK, "weak")
    audit = make.record(make.finding(RULE), weak, columns=columns, groups=groups)
    assert headline(Context(audit)).endswith("and there are weak rules for race.")


def test_check_calls_a_weak_rule_real(make):
    audit = make.record(make.finding(RULE, WEAK, "weak"), command="check")
    assert headline(Context(audit)) == "The rule is not confirmed; it is weak: real, but under the bar."


def test_an_audit_of_format_1_is_explained_by_gain_and_lift(make):
    found = make.finding(RULE, (420, 220, 180, 180), None)
    settings = {"min_gain": 0.25, "min_lift": 2}
    audit = make.record(found, command="check", judged_by="gain", settings=settings)
    said, page = " ".join(make.printed(audit).split()), to_html(audit)
    assert "gain 14.1% is not above 25% and lift 1.09 is not above 2" in said
    assert "saved in format 1" in said
    assert "Strength" not in said + page
    assert "25% of the way from the base rate" in page


def test_the_method_names_the_recall_floors_and_the_person(make):
    page = to_html(make.record(settings={"id": "customer", "min_recall": 0.2}))
    assert "A finding needs recall above 20% (1% for a giveaway)." in page
    assert "Rows with the same customer are one person" in page
    assert "takes rows to be independent" not in page


@pytest.mark.parametrize("verdict", ["narrow", "concentrated"])
def test_readers_see_a_proxy_where_the_data_tells_its_kinds_apart(make, verdict):
    audit = make.record(make.finding(RULE, (200, 100, 200, 1500), verdict))
    page = to_html(audit)
    assert 'data-verdict="proxy"' in page
    assert verdict not in re.findall(r"\w+", page.partition("<main>")[2] + make.printed(audit))
    assert audit.findings[0].verdict == verdict
