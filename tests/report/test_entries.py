"""Which findings a short list shows, and in what order."""

import re

from auditor.report.build import build_view
from auditor.report.entries import by_turns
from auditor.report.html import to_html


def listed(audit):
    return [int(number) for number in re.findall(r'id="finding-(\d+)"', to_html(audit))]


def revealed(audit):
    return [line.text for line in build_view(audit).answers[0].lines]


def test_mirrors_read_as_one_and_a_giveaway_stands_beside_its_column(make):
    audit = make.record(
        make.finding("job = fitter -> sex = Male"),
        make.finding("hours > 40 -> sex = Male", verdict="weak"),
        make.finding("town = Ayr -> sex = Male"),
        make.finding("job = nurse -> sex = Female"),
        make.finding("job = midwife -> sex = Female", verdict="giveaway"),
    )
    assert revealed(audit) == ["sex = Male, Female: job and town. Weakly, hours."]
    assert listed(audit) == [1, 4, 5, 3, 2]


def test_of_two_mirrors_that_of_a_clear_minority_is_shown(make):
    audit = make.record(
        make.finding("job = fitter -> sex = Male", (500, 10, 400, 90)),
        make.finding("job = nurse -> sex = Female", (50, 90, 50, 810), "concentrated"),
    )
    assert listed(audit) == [2, 1]


def test_an_unconfirmed_mirror_does_not_reveal_its_group(make):
    mirror = make.finding("job = nurse -> sex = Female", verdict="unconfirmed")
    assert revealed(make.record(make.finding("job = fitter -> sex = Male"), mirror))[0] == "sex = Male: job."


def test_a_large_group_does_not_crowd_out_the_small_ones(make):
    audit = make.record(
        *(make.finding(f"c{n} = x -> race = A") for n in range(30)),
        make.finding("c0 = y -> race = B", verdict="weak"),
        make.finding("c0 = z -> race = C", verdict="giveaway"),
        groups=[make.group(name, 300, "race") for name in "ABC"],
    )
    assert by_turns(audit)[:4] == [audit.findings[at] for at in (0, 31, 30, 1)]
    assert revealed(audit)[1:3] == ["race = C: for a few members, c0.", "race = B: weakly, c0."]


def test_a_weak_finding_follows_the_giveaway_of_its_column(make):
    audit = make.record(
        make.finding("job = fitter -> sex = Male", verdict="weak"),
        make.finding("job = monk -> sex = Male", verdict="giveaway"),
    )
    assert listed(audit) == [2, 1]


def test_the_papers_findings_keep_their_order(make):
    found = [
        make.finding(rule) for rule in ("a = x -> sex = Male", "b = x -> sex = Male", "a = y -> sex = Female")
    ]
    assert listed(make.record(*found, settings={"paper": True})) == [1, 2, 3]
