"""Bands, intersections, weights, gaps in the protected column, and what is said of each group."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.table.column import Column
from auditor.table.sketch import MOST_VALUES, Sketch


def counts(result):
    return {str(f.rule): (f.tp, f.fp, f.fn, f.tn) for f in result.findings}


def test_rows_without_a_protected_value_are_left_out_and_counted(staff):
    gaps = staff.assign(sex=staff.sex.mask(staff.index < 50))
    result = auditor.discover(gaps, "sex")
    assert (result.rows, result.left_out) == (600, {"sex": 50})
    assert result.findings == auditor.discover(staff[50:], "sex").findings


def test_several_protected_columns_share_alpha_and_are_no_candidates(staff):
    alone = auditor.discover(staff, "sex", ignore="town").findings
    both = auditor.discover(staff, ["sex", "town"]).findings
    assert [f.rule for f in both] == [f.rule for f in alone]
    assert both[0].p_value == pytest.approx(alone[0].p_value * 5 / 2, rel=1e-9, abs=0)


def test_bands(staff):
    frame = staff.assign(pension=np.where(staff.age >= 40, "yes", "no"))
    result = auditor.discover(frame, "age", bands={"age": 40})
    assert [group.group for group in result.groups] == ["under 40", "40 and over"]
    old = int((staff.age >= 40).sum())
    assert counts(result)["pension = yes -> age >= 40"] == (old, 0, 0, 600 - old)


def test_quartiles_with_a_notice(staff):
    result = auditor.discover(staff, "age")
    assert [group.share for group in result.groups] == pytest.approx([0.25] * 4, abs=0.04)
    assert any("quartiles" in notice.text for notice in result.notices)


def test_intersections(staff):
    frame = staff.assign(club=np.where((staff.sex == "Female") & (staff.town == "east"), "yes", "no"))
    (finding,) = auditor.discover(frame, ["sex", "town"], intersect=True).findings.filter(
        group="Female & east", verdict="proxy"
    )
    assert (str(finding.rule), finding.protected) == (
        "club = yes -> sex = Female and town = east",
        "sex & town",
    )
    assert (finding.fp, finding.fn) == (0, 0)
    again = auditor.check(frame, "club = yes -> town = east and sex = female").findings[0]
    assert (again.rule, again.tp, again.p_value) == (finding.rule, finding.tp, finding.p_value)


def test_whole_weights_give_the_counts_of_repeated_rows(adult):
    frame = adult[:6000].assign(w=np.random.default_rng(0).integers(0, 4, 6000))
    weighted = auditor.discover(frame, "sex", weight="w", plain=True, max_columns=1)
    repeated = auditor.discover(
        frame.loc[frame.index.repeat(frame.w)], "sex", ignore="w", no_id=True, plain=True, max_columns=1
    )
    assert counts(weighted) == counts(repeated) != {}
    low, high = weighted.findings[1].precision_interval
    assert (
        low < repeated.findings[1].precision_interval[0] < repeated.findings[1].precision_interval[1] < high
    )


def test_scaling_the_weights_adds_no_evidence(staff):
    plain, scaled = (
        auditor.discover(staff, "sex"),
        auditor.discover(staff.assign(w=1000.5), "sex", weight="w"),
    )
    for one, other in zip(plain.findings, scaled.findings, strict=True):
        assert (other.tp, other.p_value) == (one.tp * 1000.5, pytest.approx(one.p_value, rel=1e-9, abs=0))
        assert other.precision_interval == pytest.approx(one.precision_interval)


def test_a_few_heavy_rows_are_not_taken_for_many():
    rng = np.random.default_rng(0)
    sex = np.where(np.arange(5000) < 6, "F", rng.choice(["F", "M"], 5000, p=[0.1, 0.9]))
    frame = pd.DataFrame({"a": np.arange(5000) < 6, "sex": sex, "w": np.where(np.arange(5000) < 6, 20, 1)})
    finding = auditor.check(frame, "a = True -> sex = F", weight="w").findings[0]
    assert finding.tp == 120
    assert finding.precision_interval[0] == pytest.approx(0.61, abs=0.01)


def test_fractional_weights_do_not_depend_on_row_order(staff):
    frame = staff.assign(w=np.random.default_rng(0).lognormal(size=600))
    first, second = (auditor.discover(own, "sex", weight="w").findings for own in (frame, frame[::-1]))
    assert first == second != ()


def test_a_tiny_group_is_not_testable_and_others_get_a_nearest_miss(staff):
    frame = staff.assign(town=staff.town.mask(staff.index == 0, "isle"))
    groups = {group.group: group for group in auditor.discover(frame, "town").groups}
    assert [name for name, group in groups.items() if not group.testable] == ["isle"]
    assert groups["east"].nearest_miss.verdict is None
    assert groups["east"].nearest_miss.recall > 0.15


def test_the_sweep_equals_separate_searches(adult):
    frame = adult[:4000]
    levels = auditor.discover(frame, "race", sweep=True).sweep
    assert [level.thresholds.recall for level in levels] == [0.2, 0.15, 0.1, 0.05]
    loose = {"min_recall": "5%", "min_precision": "80%", "min_coverage": "2.5%"}
    tested = auditor.discover(frame, "race", **loose).findings.confirmed
    assert levels[-1].paper.findings == len(auditor.discover(frame, "race", paper=True, **loose).findings)
    assert (levels[-1].tested.findings, levels[-1].tested.best.recall) == (
        len(tested),
        max(f.recall for f in tested),
    )


def test_distributions_add_up_to_the_counts(adult):
    for finding in auditor.discover(adult, ["sex", "race"], min_recall=0.05).findings:
        for distribution in finding.distributions:
            assert sum(own.members for own in distribution.bins) == finding.tp + finding.fn
            if len(finding.columns) == 1:
                fired = [own for own in distribution.bins if own.fires]
                assert (sum(b.members for b in fired), sum(b.others for b in fired)) == (
                    finding.tp,
                    finding.fp,
                )


@pytest.mark.parametrize("rule", ["x < 0.5", "x > 0.5", "x > -1 and x < 1"])
def test_a_continuous_distribution_is_split_at_the_cut(rule):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=20_000)})
    frame["s"] = auditor.Rule.parse(f"{rule} -> s = True").mask(frame)
    finding = auditor.discover(frame, "s").findings.filter(group="True")[0]
    assert sum(own.members for own in finding.distributions[0].bins if own.fires) == finding.tp


def test_the_sketch_of_parts_is_the_sketch_of_the_whole():
    cells = np.random.default_rng(0).normal(size=3 * MOST_VALUES)
    whole = Sketch.of(Column.of("x", "number", cells))
    first, *rest = (
        Sketch.of(Column.of("x", "number", part)) for part in np.split(cells, [10, 5000, 150_000])
    )
    merged = sum(rest, first)
    assert len(whole.values) <= MOST_VALUES
    assert np.array_equal(merged.values, whole.values)
    assert np.array_equal(merged.rows, whole.rows)
    assert np.isin(whole.cuts(32), cells).all()
    assert np.sort(cells).searchsorted(whole.cuts(32)) / len(cells) == pytest.approx(
        np.arange(32) / 32, abs=5e-4
    )


@pytest.mark.parametrize(
    "weights",
    [
        lambda frame, rng: np.where(frame.s, 5, 1),
        lambda frame, rng: np.where(frame.c0 == 0, 8, 1),
        lambda frame, rng: np.where(frame.s, 4, 1) * np.where(frame.c0 == 0, 1, 0.1),
        lambda frame, rng: rng.lognormal(sigma=1.5, size=len(frame)),
    ],
    ids=["by group", "by column", "by both", "heavy-tailed"],
)
@pytest.mark.parametrize("members", [10, 150])
@pytest.mark.slow
def test_weights_raise_no_false_alarms(weights, members):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(20):
        frame = (
            pd.DataFrame(rng.integers(0, 8, (3000, 5))).add_prefix("c").assign(s=np.arange(3000) < members)
        )
        alarms += bool(
            auditor.discover(frame.assign(w=weights(frame, rng)), "s", weight="w").findings.confirmed
        )
    assert alarms <= 1


def test_rules_that_would_not_fit_in_memory_are_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(2000, 4))).add_prefix("c").assign(s=rng.integers(0, 8, 2000))
    with pytest.raises(auditor.InputError, match=r"GB to count.*Lower --max-columns"):
        auditor.discover(frame, "s", max_columns=4)
