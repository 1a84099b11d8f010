"""What the rows of a group of under 10 people hold changes nothing on the page, and no small count shows."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.record.masking import masked
from auditor.table.table import ColumnInfo, Notice

HASH = re.compile("<code>[0-9a-f]{12,64}</code>")
SMALL = [0, 57, 58, 301]


def staff(rows=400):
    draw = np.random.default_rng(3)
    sex, race = draw.choice(["Female", "Male"], rows), draw.choice(["Black", "White"], rows).astype(object)
    race[SMALL] = "Xyzzy"
    nurse = draw.random(rows) < np.where(sex == "Female", 0.6, 0.08)
    return pd.DataFrame(
        {
            "race": race,
            "sex": sex,
            "job": np.where(nurse, "nurse", draw.choice(["clerk", "cook"], rows)),
            "pay": draw.integers(100, 200, rows) + 40 * (race == "White"),
            "hired": np.where(draw.random(rows) < np.where(race == "White", 0.7, 0.4), "yes", "no"),
            "w": draw.integers(1, 5, rows),
        }
    )


def page_of(command, frame, folder):
    frame.to_csv(path := folder / "staff.csv", index=False)
    return HASH.sub("", command(path).to_html()).splitlines()


BOTH = {"protected": ["race", "sex"], "jobs": 1}
QUICK = {**BOTH, "label": "hired", "leakage": False}
COMMANDS = {
    "audit": lambda path: auditor.audit(path, **QUICK),
    "weighted and streamed": lambda path: auditor.audit(path, weight="w", chunk_rows=150, **QUICK),
    "check": lambda path: auditor.check(path, ["job = nurse -> sex = Female"], label="hired", **BOTH),
    "leakage": lambda path: auditor.audit(path, label="hired", intersect=True, **BOTH),
    "model": lambda path: auditor.audit_model(path, label="hired", alternatives=False, **BOTH),
    "monitor": lambda path: auditor.monitor(
        path, auditor.audit(staff(), **QUICK), min_impact_ratio=0.8, jobs=1
    ),
    "train": lambda path: auditor.train(
        path, label="hired", seeds=1, steps=20, anneal_steps=5, leakage=False, **BOTH
    ),
}
CELLS = st.one_of(
    st.none(), st.integers(-9, 10**7), st.sampled_from(["NURSE", "nurse.", "monk", "12%", "007"])
)
ROW = st.fixed_dictionaries(
    {
        "sex": st.sampled_from(["Female", "Male", "male", None]),
        "job": CELLS,
        "pay": CELLS,
        "hired": st.sampled_from(["yes", "no", "maybe", None]),
        "w": st.integers(1, 10**6),
    }
)


def with_rows(rows):
    frame = staff().astype(object)
    for at, row in zip(SMALL, rows, strict=True):
        frame.loc[at, list(row)] = list(row.values())
    return frame


@pytest.mark.parametrize("name", ["audit", "weighted and streamed", "check"])
def test_the_page_is_independent_of_a_small_groups_rows(name, tmp_path):
    before = page_of(COMMANDS[name], staff(), tmp_path)

    @settings(max_examples=6, deadline=None, derandomize=True, phases=[Phase.generate])
    @given(st.lists(ROW, min_size=4, max_size=4))
    def holds(rows):
        assert page_of(COMMANDS[name], with_rows(rows), tmp_path) == before

    holds()


@pytest.mark.parametrize("name", ["leakage", "model", "monitor", "train"])
def test_so_are_the_pages_that_fit_models(name, tmp_path):
    changed = with_rows([{"sex": "Male", "job": "monk", "pay": "lots", "hired": "no", "w": 99}] * 4)
    page = page_of(COMMANDS[name], changed, tmp_path)
    assert page == page_of(COMMANDS[name], staff(), tmp_path)
    assert "too small to show" in "".join(page).partition("<nav")[0]


def test_a_users_model_is_given_the_rows_that_were_kept():
    frame = staff()
    model = LogisticRegression().fit(frame[["pay"]], frame.hired)
    whole, rest = (
        auditor.audit_model(table, "race", model=model, label="hired", alternatives=False, jobs=1).model
        for table in (frame, frame.drop(index=SMALL))
    )
    assert (whole.auc, whole.gaps) == (rest.auc, rest.gaps)


def test_the_team_still_sees_the_group():
    frame = staff()
    frame.loc[SMALL, "hired"] = "no"
    audit = auditor.audit(frame, **QUICK)
    (group,) = (group for group in audit.groups if group.left_out)
    assert (audit.rows, group.group, group.rows, group.people) == (400, "Xyzzy", 4, 4)
    assert audit.outcomes[0].groups[-1].impact_ratio.value == 0
    assert "4 people, of whom 0% have hired = yes" in audit.to_text()
    assert [(doubt.kind, doubt.column) for doubt in audit.doubts] == [("group", "race")]
    assert not re.search("Xyzzy|no impact ratio is", audit.to_html())
    assert not auditor.audit(frame, pool="race=Xyzzy,Black", **QUICK).doubts


def test_a_findings_rows_agree_with_its_counts(tmp_path):
    frame = with_rows([{"job": "nurse", "pay": "lots"}] * 4)
    audit = auditor.audit(frame, **QUICK)
    audit.to_json(tmp_path / "audit.json")
    assert {finding.protected for finding in audit.findings} == {"race", "sex"}
    for f in auditor.load(tmp_path / "audit.json").findings:
        assert (len(f.hits(frame)), len(f.errors(frame)), len(f.misses(frame))) == (f.tp, f.fp, f.fn)
    checked = auditor.check(frame, [f.rule for f in audit.findings], **BOTH)
    assert {(f.rule, f.tp, f.fp) for f in checked.findings} == {(f.rule, f.tp, f.fp) for f in audit.findings}


def test_the_paper_counts_every_row():
    audit = auditor.audit(staff(), paper=True, **QUICK)
    assert audit.findings
    assert {f.tp + f.fp + f.fn + f.tn for f in audit.findings} == {400}


@pytest.mark.parametrize("paper", [False, True])
def test_one_large_group_beside_a_small_one_gives_a_report_without_rules(paper):
    frame = staff().assign(race=lambda t: t.race.where(t.race == "Xyzzy", "White"))
    frame.loc[SMALL, "job"] = "monk"
    audit = auditor.audit(frame, "race", label="hired", paper=paper, jobs=1)
    assert not audit.problems
    hidden = masked(audit)
    assert all(finding.withheld for finding in hidden.findings)
    assert not hidden.leakage
    assert "too small to show" in audit.to_html()


def patients():
    """The small group is one person of 12 rows, and so is the value HIV among the others."""
    frame = staff().assign(patient=np.arange(400))
    one = frame.iloc[[0] * 12].assign(patient=1000)
    other = frame.iloc[[1] * 12].assign(patient=1001, job="HIV")
    return pd.concat([frame.drop(index=SMALL), one, other], ignore_index=True)


def test_people_are_counted_and_not_rows():
    frame = patients()
    audit = auditor.audit(frame, "race", label="hired", id="patient", jobs=1)
    assert [(group.rows, group.people) for group in audit.groups if group.left_out] == [(12, 1)]
    race = frame.race.iloc[-1]
    rules = [f"job = HIV -> race = {race}", f"job in {{HIV, nurse}} -> race = {race}"]
    checked = auditor.check(frame, rules, id="patient")
    assert sorted(finding.withheld for finding in masked(checked).findings) == [False, True]
    assert not re.search("Xyzzy|HIV", audit.to_html() + checked.to_html())


def with_errors(wrong):
    sex = ["Male"] * 500 + ["Female"] * 500
    job = ["fitter"] * 330 + ["clerk"] * (670 - wrong) + ["fitter"] * wrong
    hired = ["yes", "no"] * 250 + ["yes"] * wrong + ["no"] * (500 - wrong)
    return pd.DataFrame(
        {"sex": sex, "job": job, "hired": hired, "note": [None] * wrong + ["a"] * (1000 - wrong)}
    )


def test_a_count_under_ten_becomes_a_bound_that_does_not_depend_on_it():
    audits = [auditor.audit(with_errors(n), "sex", label="hired", leakage=False, jobs=1) for n in (1, 7)]
    first, second = (
        (str(hidden.findings.filter(group="Male")[0]), repr(hidden.outcomes), repr(hidden.columns))
        for hidden in map(masked, audits)
    )
    assert first == second
    page = audits[0].to_html()
    assert "330 rows where job is fitter are Male, and under 10 other rows match" in page
    assert "under four-fifths for sex = Female (under 0.04" in page
    assert not re.search(r"\b(331|499)\b|<td>1</td>", page)
    assert "66% of them, 0.2% of others" in audits[0].to_text()


def test_related_tables_keep_to_the_rows_that_are_left():
    frame = staff().assign(person=np.arange(400))
    shifts = pd.DataFrame({"person": frame.person[frame.job == "nurse"].repeat(2), "kind": "night"})
    jobs = pd.DataFrame({"job": ["nurse", "clerk", "cook"], "sector": ["care", "office", "office"]})
    options = {"related": {"shifts": shifts, "jobs": jobs}, "link": ["person=shifts.person", "job=jobs.job"]}
    whole, rest = (auditor.discover(t, **BOTH, **options) for t in (frame, frame.drop(index=SMALL)))
    assert {"jobs.sector", "shifts.*"} <= {column for f in whole.findings for column in f.columns}
    assert [(f.rule, f.tp, f.fp) for f in whole.findings] == [(f.rule, f.tp, f.fp) for f in rest.findings]


def test_a_stored_notice_about_a_few_missing_cells_stays_off_the_page(make):
    column = {"role": "protected", "reading": ColumnInfo("sex", "text", 2, 3, "text")}
    notice = Notice("Left out for sex: 3 rows without a value.", "sex")
    page = auditor.Audit.of(make.record(columns=[column], notices=[notice], left_out={"sex": 3})).to_html()
    assert "under 10 rows without sex" in page
    assert not re.search(r"\b3 rows", page)


def test_no_rule_is_sought_for_a_small_combination():
    frame = staff(2000).query("race != 'Xyzzy'")[["race", "sex"]]
    few = frame.index[(frame.race == "Black") & (frame.sex == "Female")]
    frame = frame.drop(few[6:]).assign(
        ward=lambda rows: np.where(rows.index.isin(few), 1, 2 + rows.index % 3)
    )
    audit = auditor.audit(frame, intersect=True, leakage=False, **BOTH)
    assert [group.group for group in audit.groups if not group.testable] == ["Black & Female"]
    assert not [finding for finding in audit.findings if finding.group == "Black & Female"]
    assert "too small to show" in str(audit.doubts)


def test_the_first_sentence_says_when_small_groups_take_many_rows_with_them():
    frame = staff()
    assert "leaves out" not in str(auditor.audit(frame, **QUICK))
    frame.loc[300:, "race"] = [f"nation {at // 4}" for at in range(100)]
    assert "every figure leaves out 26% of the rows" in " ".join(str(auditor.audit(frame, **QUICK)).split())


def test_a_large_group_that_is_left_alone_is_not_called_too_small():
    audit = auditor.audit(staff().replace("Black", "White"), "race", leakage=False, jobs=1)
    assert [doubt.text for doubt in audit.doubts] == ["a group of race is too small to show or to check"]


def test_a_small_group_is_compared_with_the_reference_of_each_outcome():
    row = np.arange(405)
    race = np.where(row < 200, "A", np.where(row < 400, "B", "C"))
    rates = {"hired": np.where(race == "A", 8, 4), "picked": np.where(race == "B", 8, 4)}
    table = pd.DataFrame({name: np.where(row % 10 < rate, "yes", "no") for name, rate in rates.items()})
    table = table.assign(race=race, desk=row % 7)
    audit = auditor.audit(table, "race", label="hired", prediction="picked", positive="yes", leakage=False)
    assert [one.reference for one in audit.outcomes] == ["B", "A"]
    assert [one.groups[-1].impact_ratio.value for one in audit.outcomes] == pytest.approx([1, 1])
