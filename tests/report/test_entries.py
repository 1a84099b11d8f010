"""Which findings a short list shows, and in what order."""

from auditor.report.build import build_view
from auditor.report.html import to_html


def rows(audit):
    return [tuple(row[:2]) for row in build_view(audit).findings.rows]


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
    assert rows(audit) == [("1", "proxy"), ("5", "giveaway"), ("3", "proxy"), ("2", "weak")]
    assert build_view(audit).findings.rows[0][2] == "job = fitter -> sex = Male (Female: #4)"
    assert revealed(audit) == ["sex = Male, Female: job and town. Weakly, hours."]
    page = to_html(audit)
    assert sorted(range(1, 6), key=lambda n: page.index(f'id="finding-{n}"')) == [1, 4, 5, 3, 2]


def test_of_two_mirrors_that_of_a_clear_minority_is_shown(make):
    audit = make.record(
        make.finding("job = fitter -> sex = Male", (500, 10, 400, 90)),
        make.finding("job = nurse -> sex = Female", (50, 90, 50, 810), "concentrated"),
    )
    assert rows(audit) == [("2", "concentrated")]
    assert "where job is nurse are Female" in build_view(audit).answers[1].lines[0].text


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
    shown = [number for number, _ in rows(audit)]
    assert shown == ["1", "32", *"23456", "31"]
    assert revealed(audit)[1:3] == ["race = C: for a few members, c0.", "race = B: weakly, c0."]


def test_a_weak_finding_follows_the_giveaway_of_its_column(make):
    audit = make.record(
        make.finding("job = fitter -> sex = Male", verdict="weak"),
        make.finding("job = monk -> sex = Male", verdict="giveaway"),
    )
    assert rows(audit) == [("2", "giveaway"), ("1", "weak")]
    assert to_html(audit).count('id="finding-') == 2


def test_the_papers_findings_keep_their_order(make):
    found = [
        make.finding(rule) for rule in ("a = x -> sex = Male", "b = x -> sex = Male", "a = y -> sex = Female")
    ]
    assert [number for number, _ in rows(make.record(*found, settings={"paper": True}))] == ["1", "2", "3"]
