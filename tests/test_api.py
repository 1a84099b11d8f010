import inspect
import runpy
import warnings
from pathlib import Path
from threading import Barrier, Event

import pandas as pd
import pytest

import auditor
from auditor.api.keywords import UNSET
from auditor.api.training import AllSettings
from auditor.runtime import Run
from auditor.settings import Settings
from auditor.settings.gate import AuditSettings


def test_findings_filter_sort_and_become_a_frame(staff):
    findings = auditor.discover(staff, "sex", label="paid").findings
    assert [f.rule.body for f in findings.filter(group="Female").sort("recall", descending=False)] == [
        *("shift = early", "job = nurse")
    ]
    assert findings.filter(column="shift", verdict="proxy", engine="complete") == findings[2:].confirmed
    assert findings.to_frame().rule.tolist() == [str(finding.rule) for finding in findings]
    assert findings[:0].to_frame().columns.equals(findings.to_frame().columns)


def test_the_rows_of_a_finding(staff):
    frame = staff.set_axis([f"r{n}" for n in range(600)])
    finding = auditor.check(frame, "job = clerk -> sex = Female").findings[0]
    clerk, female = frame.job == "clerk", frame.sex == "Female"
    pd.testing.assert_frame_equal(finding.hits(frame), frame[clerk & female])
    pd.testing.assert_frame_equal(finding.misses(frame), frame[~clerk & female])
    pd.testing.assert_frame_equal(finding.errors(frame), frame[clerk & ~female])
    assert finding.verdict is None


def test_check_agrees_with_the_audit(adult):
    found = auditor.discover(adult[:3000], ["sex", "race"]).findings.filter(
        lambda finding: not finding.held_out
    )
    checked = auditor.check(adult[:3000], found, protected=["sex", "race"]).findings
    assert (
        [(f.tp, f.p_value, f.verdict) for f in checked] == [(f.tp, f.p_value, f.verdict) for f in found] != []
    )


def test_check_takes_the_tables_spelling(staff):
    result = auditor.check(staff, "JOB in {NURSE, Clerk} -> Sex = female")
    assert str(result.findings[0].rule) == "job in {clerk, nurse} -> sex = Female"


def test_an_audit_reopens_whole_and_repeats_to_the_byte(staff, tmp_path):
    before = staff.copy()
    result = auditor.audit(staff, "sex", label="paid", sweep=True)
    text = result.to_json(tmp_path / "a.json")
    assert auditor.load(tmp_path / "a.json") == result
    assert auditor.audit(staff, "sex", label="paid", sweep=True, jobs=1).to_json() == text
    pd.testing.assert_frame_equal(staff, before)


def test_the_hash_follows_the_cells(staff):
    first, shuffled, changed = (
        auditor.audit(own, "sex", leakage=False).source.sha256
        for own in (staff, staff[::-1], staff.assign(age=staff.age + 1))
    )
    assert first == shuffled != changed


def test_the_same_rows_through_another_column_are_grouped(staff):
    findings = auditor.audit(staff.assign(title=staff.job + "s"), "sex", leakage=False).findings
    copies = {f.rule.body: findings[f.same_rows_as].rule.body for f in findings if f.same_rows_as is not None}
    assert copies == {"title = miners": "job = miner", "title = nurses": "job = nurse"}


def test_an_unknown_option_gets_the_nearest_name(staff):
    with pytest.raises(auditor.InputError, match="Did you mean 'min_recall'"):
        auditor.discover(staff, "sex", min_recal=0.1)


@pytest.mark.parametrize("name", ["discover", "audit", "check", "inspect", "encode", "train"])
def test_each_keyword_in_a_signature_reaches_its_setting(staff, name):
    function = getattr(auditor, name)
    keywords = [own.name for own in inspect.signature(function).parameters.values() if own.default is UNSET]
    settings = {"train": AllSettings, "audit": AuditSettings}.get(name, Settings).declared()
    assert keywords
    assert set(keywords) <= set(settings)
    rules = ["job = nurse -> sex = Female"] if name == "check" else []
    for keyword in keywords:
        # A text setting takes anything; every other refuses [None].
        if settings[keyword].type not in (str, str | None):
            with pytest.raises(auditor.InputError, match=f"{settings[keyword].flag} cannot be"):
                function(staff, *rules, **{keyword: [None]})


def test_a_keyword_overrides_the_file_and_the_saved_audit_only_if_it_is_given(staff, tmp_path):
    config = tmp_path / "a.toml"
    config.write_text('protected = "sex"\nlabel = "paid"\nmin-recall = 0.3')

    def chosen(audit):
        return [audit.settings[name] for name in ("protected", "label", "min_recall")]

    earlier = auditor.discover(staff, config=config)
    assert chosen(earlier) == chosen(auditor.check(staff, audit=earlier)) == [["sex"], "paid", 0.3]
    defaults = {"label": None, "min_recall": 0.15}
    assert chosen(auditor.discover(staff, config=config, **defaults)) == [["sex"], None, 0.15]
    assert chosen(auditor.check(staff, audit=earlier, **defaults)) == [["sex"], None, 0.15]


def test_every_public_name_exists():
    assert all(getattr(auditor, name) is not None for name in auditor.__all__)


def test_the_example_tables():
    adult, german = auditor.datasets.load_adult(), auditor.datasets.load_german()
    assert (len(adult), len(adult.dropna()), set(adult.income)) == (48842, 45222, {"<=50K", ">50K"})
    assert (german.sex.value_counts().to_dict(), (german.credit_risk == "bad").sum()) == (
        {"male": 690, "female": 310},
        300,
    )


def test_the_example_tables_are_what_the_script_makes(reference):
    script = runpy.run_path(str(Path(__file__).parents[1] / "datasets" / "build.py"))
    for name in ("adult", "german"):
        pd.testing.assert_frame_equal(
            script[name](reference / "uci"), getattr(auditor.datasets, f"load_{name}")()
        )


def test_infinite_values_reopen_as_they_were(staff, tmp_path):
    frame = pd.DataFrame({"x": staff.job.map({"nurse": float("inf"), "miner": 2, "clerk": 1})})
    result = auditor.discover(frame.assign(s=staff.sex.map({"Male": float("-inf"), "Female": 0})), "s")
    result.to_json(tmp_path / "a.json")
    assert "x = Infinity -> s = 0" in [str(finding.rule) for finding in result.findings]
    assert auditor.load(tmp_path / "a.json") == result


def test_leakage_does_not_depend_on_the_order_of_rows_or_columns(staff):
    first, second = (auditor.audit(own, "sex", label="paid") for own in (staff, staff.iloc[::-1, ::-1]))
    assert (first.leakage, first.remedy) == (second.leakage, second.remedy)


def test_small_parts_leave_no_trace_in_the_distributions():
    frame = pd.DataFrame(
        {"x": [n / 7 for n in range(3000)], "s": [n % 5 > 0 and n > 1000 for n in range(3000)]}
    )
    whole, parts = (auditor.discover(frame, "s", chunk_rows=rows).findings for rows in (None, 60))
    assert whole == parts != ()


@pytest.mark.parametrize("chunk_rows", [None, 50])
def test_values_kept_apart_by_case_stay_apart_in_a_part_that_has_only_one(chunk_rows):
    frame = pd.DataFrame({"grade": ["a"] * 100 + ["A"] * 100, "s": ["x"] * 100 + ["X"] * 100})
    findings = auditor.discover(frame, "s", keep_case=True, chunk_rows=chunk_rows).findings
    assert {str(f.rule): (f.tp, f.fp) for f in findings} == {
        "grade = a -> s = x": (100, 0),
        "grade = A -> s = X": (100, 0),
    }
    assert auditor.Rule.parse("grade = a -> s = x").mask(frame[100:], keep_case=True).sum() == 0


def test_work_on_threads_leaves_the_warning_filters_as_they_were():
    before, entered, left = list(warnings.filters), Barrier(2), Event()

    def work(first):
        """The second thread saves the first one's empty filters, and puts them back last."""
        if not first:
            entered.wait()
        with warnings.catch_warnings():
            warnings.resetwarnings()
            if first:
                entered.wait()
            entered.wait()
            if not first:
                left.wait()
        left.set()

    list(Run(jobs=2).map(work, [True, False]))
    assert warnings.filters == before != []
