"""Every figure by group is gated: what is missing, new groups, cutoffs, errors, calibration and amounts."""

import json
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.report.build import build_view

SCORED = {"label": "repaid", "prediction": "score", "ignore": "pay", "leakage": False}
PAID = {"label": "pay", "control": "level", "ignore": ["score", "repaid"], "leakage": False}


def loans(seed, rows=4000):
    """``score`` is the true chance of ``repaid``, and a little lower for women."""
    rng = np.random.default_rng(seed)
    woman, level = rng.random(rows) < 0.4, rng.integers(1, 6, rows)
    score = rng.beta(np.where(woman, 2.6, 3), 2)
    columns = {"sex": np.where(woman, "F", "M"), "level": level, "hours": rng.normal(40, 8, rows).round()}
    outcomes = {"repaid": (rng.random(rows) < score) * 1, "pay": rng.lognormal(10 + 0.15 * level, 0.3)}
    return pd.DataFrame({**columns, "score": score, **outcomes})


@pytest.fixture(scope="module")
def scored():
    return auditor.audit(loans(0), "sex", **SCORED)


@pytest.fixture(scope="module")
def paid():
    return auditor.audit(loans(0), "sex", **PAID)


@pytest.fixture
def now():
    return loans(1)


def first(result):
    assert not result.gate.passed
    return result.gate.worse[0].kind, result.gate.worse[0].group


def headline(result):
    return build_view(result).headline


def test_a_pass_says_how_large_a_harm_it_could_have_missed(scored, paid, now):
    assert "could have missed a fall of up to 0.0" in headline(auditor.monitor(now, paid))
    result = auditor.monitor(now, scored)
    assert result.gate.passed
    assert {one.kind for one in result.gate.same} >= {"true positive rate", "calibration"}
    ratio = next(one for one in result.gate.same if one.could_miss)
    assert f"fall of up to {ratio.could_miss:.2f} in the impact ratio of sex = F by score" in headline(result)
    denied = (now.sex == "F") & (now.index % 100 < 100 * 1.2 * ratio.could_miss / ratio.after)
    assert not auditor.monitor(now.assign(score=now.score.mask(denied, 0.1)), scored).gate.passed


def test_a_new_group_fails_only_if_it_is_behind(scored, now):
    assert auditor.monitor(now.assign(sex=now.sex.mask(now.index % 20 == 0, "X")), scored).gate.passed
    behind = (now.score < 0.5) & (now.index % 9 == 0)
    result = auditor.monitor(now.assign(sex=now.sex.mask(behind, "X")), scored)
    assert first(result) == ("impact ratio", "X")
    assert headline(result).startswith("The gate failed. The new group sex = X is behind")


@pytest.mark.parametrize(("rows", "passes"), [(14, True), (300, False)])
def test_a_few_skewed_amounts_without_a_large_one_put_no_new_group_behind(rows, passes):
    def incomes(seed, others):
        rng = np.random.default_rng(seed)
        pay = np.r_[rng.lognormal(10, 1.2, 2000), rng.uniform(10_000, 25_000, others)]
        race = ["A", "B"] * 1000 + ["C"] * others
        return pd.DataFrame({"race": race, "pay": pay, "floor": rng.integers(0, 5, len(pay))})

    signed = auditor.audit(incomes(0, 9), "race", label="pay", leakage=False)
    assert auditor.monitor(incomes(1, rows), signed).gate.passed is passes


def test_a_group_that_is_split_into_many_small_ones(scored, now):
    split = (now.sex == "F") & (now.score < 0.3)
    gate = auditor.monitor(
        now.assign(sex=now.sex.mask(split, "F" + (now.index % 30).astype(str))), scored
    ).gate
    assert any(one.fails and "too small to check" in one.text for one in gate.uncompared)


@pytest.mark.parametrize(("column", "group"), [("score", "F"), ("repaid", "F"), ("sex", "not recorded")])
def test_cells_that_went_missing(scored, now, column, group):
    """Too few for a doubt of the audit's own."""
    lost = (now.sex == "F") & (now.index % 100 < 8)
    result = auditor.monitor(now.assign(**{column: now[column].mask(lost)}), scored)
    assert first(result) == ("missing", group)
    assert result.gate.worse[0].after == pytest.approx(
        lost.sum() / (now.sex == "F" if group == "F" else lost | True).sum()
    )


def test_three_missing_cells_in_a_small_group_may_be_chance(now):
    then = loans(0)
    then.loc[:999, "sex"], now.loc[:11, "sex"] = "X", "X"
    then.loc[then.index % 50 == 0, "score"], now.loc[:2, "score"] = None, None
    assert not auditor.monitor(now, auditor.audit(then, "sex", **SCORED)).gate.worse


def test_a_signed_share_of_missing_cells_may_stay_but_not_grow(now):
    def without(table, share):
        return table.assign(score=table.score.mask(table.index % 100 < share))

    signed = auditor.audit(without(loans(0), 12), "sex", **SCORED)
    assert auditor.monitor(without(now, 12), signed).gate.passed
    result = auditor.monitor(without(now, 40), signed)
    assert first(result)[0] == "missing"
    assert "is missing for" not in headline(result)


def test_a_few_missing_cells_are_not_counted_on_the_page(scored, now):
    result = auditor.monitor(now.assign(score=now.score.mask(now.index < 3)), scored)
    exact = next(one.after for one in result.gate.same if one.kind == "missing")
    assert f"{exact:.1%}" not in result.to_html().partition('id="now"')[0]


@pytest.mark.parametrize(
    "late",
    [
        lambda t: t.assign(repaid=None),
        lambda t: t.assign(repaid=0),
        lambda t: t.drop(columns="repaid"),
        lambda t: t.assign(repaid=t.repaid.mask(t.index > 1500)),
    ],
    ids=["empty", "one value", "gone", "in part"],
)
def test_labels_that_have_not_arrived_do_not_stop_the_rest(scored, now, late):
    result = auditor.monitor(late(now), scored)
    assert (result.gate.passed, "repaid" in headline(result)) == (True, True)
    harmed = late(now.assign(score=now.score - 0.2 * (now.sex == "F")))
    assert first(auditor.monitor(harmed, scored)) == ("impact ratio", "F")


def test_one_and_zero_may_become_true_and_false_and_back():
    def table(seed, kind):
        rows = loans(seed)
        woman = rows.sex == "F"
        flags = {"sex": woman, "repaid": rows.repaid, "nurse": woman & (rows.index % 2 == 0)}
        return rows.assign(**{name: cells.astype(kind) for name, cells in flags.items()})

    for then, now in ((int, bool), (bool, int)):
        gate = auditor.monitor(table(1, now), auditor.audit(table(0, then), "sex", **SCORED)).gate
        assert gate.passed
        assert {one.kind for one in gate.same} >= {"signed proxy", "true positive rate"}


@pytest.mark.parametrize("policy", [{}, {"approval_rate": 0.6}])
def test_a_ratio_that_falls_at_the_signed_cutoff_alone(now, policy):
    def apart(table):
        return table.assign(score=table.score - 0.08 * (table.sex == "F")).drop(columns="repaid")

    signed = auditor.audit(
        apart(loans(0)),
        "sex",
        prediction="score",
        positive="score=high",
        leakage=False,
        **(policy or {"cutoff": 0.25}),
    )
    later = apart(now).assign(score=lambda t: t.score - (0.25 if policy else 0.45))
    gate = auditor.monitor(later, signed).gate
    assert [(one.group, one.held) for one in gate.worse] == [("F", "cutoff" if policy else None)]
    rates = (later.score >= signed.outcomes[0].score.cutoff).groupby(later.sex).mean()
    assert gate.worse[0].after == pytest.approx(rates.F / rates.M)


def test_a_ratio_that_falls_at_the_signed_share_alone(scored, now):
    """Everyone is above the signed cutoff."""
    later = now.assign(score=now.score + np.where(now.sex == "F", 1, 1.2)).drop(columns="repaid")
    assert [(one.group, one.held) for one in auditor.monitor(later, scored).gate.worse] == [("F", "share")]


def test_error_rates_at_the_same_approval_rate(scored, now):
    woman = now.sex == "F"
    hers = now.score[woman]
    now.loc[woman, "score"] = hers.quantile(1 - hers.rank(pct=True)).to_numpy()
    assert first(auditor.monitor(now, scored)) == ("true positive rate", "F")


def test_calibration_at_the_same_decisions(scored, now):
    later = now.assign(score=now.score.mask((now.sex == "F") & (now.score < 0.5), now.score / 3))
    assert first(auditor.monitor(later, scored)) == ("calibration", "F")


def test_a_true_chance_stays_calibrated_among_other_applicants(scored):
    many = loans(2, 12_000)
    gate = auditor.monitor(many[np.random.default_rng(0).random(len(many)) > many.score], scored).gate
    assert "calibration" not in {one.kind for one in gate.worse}


def test_amounts_are_compared_between_groups_and_after_adjusting(paid, now):
    woman = now.sex == "F"
    assert auditor.monitor(now.assign(pay=2 * now.pay), paid).gate.passed
    assert first(auditor.monitor(now.assign(pay=now.pay.mask(woman, 0.88 * now.pay)), paid)) == (
        "mean ratio",
        "F",
    )
    assert first(auditor.monitor(now.assign(pay=now.pay.mask(~woman, 0.85 * now.pay)), paid)) == (
        "mean ratio",
        "M",
    )
    promoted = now.assign(level=now.level + (woman & (now.level < 5)))
    assert ("adjusted ratio", "F") in [
        (one.kind, one.group) for one in auditor.monitor(promoted, paid).gate.worse
    ]


@pytest.mark.parametrize(
    ("end", "shift", "kind"), [("low", 0, "mean ratio"), ("high", 10**5, "mean difference")]
)
def test_an_amount_that_is_better_low_or_lies_below_zero(now, end, shift, kind):
    then, now = (table.assign(pay=table.pay - shift) for table in (loans(0), now))
    signed = auditor.audit(then, "sex", positive=f"pay={end}", **PAID)
    assert auditor.monitor(now, signed).gate.passed
    now.loc[now.sex == "F", "pay"] += 5000 if end == "low" else -5000
    assert first(auditor.monitor(now, signed)) == (kind, "F")


def test_a_predicted_amount_stays_one_while_its_label_is_late(now):
    then, now = (table.assign(offer=table.pay * (1 + table.hours / 400)) for table in (loans(0), now))
    signed = auditor.audit(then, "sex", prediction="offer", **PAID)
    now = now.assign(pay=None, offer=now.offer.mask(now.sex == "F", 0.85 * now.offer))
    assert first(auditor.monitor(now, signed)) == ("mean ratio", "F")


@pytest.mark.parametrize("change", ["a stray amount", "a signed stray amount", "thousands"])
def test_a_cut_in_pay_shows_through_one_huge_amount_or_a_new_unit(now, change):
    then = loans(0)
    if change == "thousands":
        now["pay"] /= 1000
    else:
        (then if "signed" in change else now).loc[0, "pay"] = 9_999_999
    signed = auditor.audit(then, "sex", **PAID | {"control": ()})
    assert auditor.monitor(now, signed).gate.passed
    cut = auditor.monitor(now.assign(pay=now.pay.mask(now.sex == "F", now.pay * 0.85)), signed)
    assert first(cut) == ("mean ratio" if change == "thousands" else "capped mean ratio", "F")
    assert cut.gate.worse[0].after == pytest.approx(0.85, abs=0.03)


def test_a_gap_within_one_segment(now):
    then, now = (table.assign(site=np.where(table.index % 2, "a", "b")) for table in (loans(0), now))
    signed = auditor.audit(then, "sex", by="site", **PAID)
    assert auditor.monitor(now, signed).gate.passed
    now.loc[now.sex == "F", "pay"] *= now.site.map({"a": 0.85, "b": 1.15})
    assert "where site is a" in headline(auditor.monitor(now, signed))


@pytest.mark.parametrize(("group", "hours"), [("F", -12), ("M", 12)])
@pytest.mark.parametrize("signed_gap", [0, 8])
def test_the_cause_names_the_group_that_moved(now, group, hours, signed_gap):
    then, now = (t.assign(hours=t.hours + signed_gap * (t.sex == "M")) for t in (loans(0), now))
    now.loc[now.sex == group, "hours"] += hours
    result = auditor.monitor(now, auditor.audit(then, "sex", **SCORED))
    mover = result.gate.worse[0].mover
    assert f"sex = {group} moved" in headline(result)
    shares = [mover.finding.rule.mask(t)[t.sex == group].mean() for t in (then, now)]
    assert [mover.before, mover.finding.recall] == pytest.approx(shares, abs=1e-4)


def test_a_models_audit_is_monitored_by_scoring_the_table(now, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    then, now = (
        table[["sex", "score", "repaid"]].rename(columns={"score": "merit"}) for table in (loans(0), now)
    )
    for name, strength in (("model.joblib", 1), ("other.joblib", 2)):
        joblib.dump(LogisticRegression(C=strength).fit(then[["merit"]], then.repaid), name)
    auditor.audit_model(then, "sex", label="repaid", estimator="model.joblib", alternatives=False).to_json(
        "s.json"
    )
    now.to_csv("now.csv", index=False)
    done = command("monitor", "now.csv", "--baseline", "s.json")
    assert (done.status, "--estimator" in done.err) == (2, True)
    done = command(
        "monitor", "now.csv", "--baseline", "s.json", "--estimator", "model.joblib", "--json", "n.json"
    )
    assert (done.status, "SHA-256" in done.out) == (0, False)
    other = auditor.monitor(now.drop(columns="repaid"), "n.json", estimator="other.joblib")
    assert other.gate.passed
    assert other.model.sha256[:12] in headline(other)
    result = auditor.monitor(now, "s.json", model=lambda rows: rows.merit)
    assert "<lambda>" in headline(result)
    now.loc[(now.sex == "F") & (now.index % 3 == 0), "merit"] = 0.2
    worse = auditor.monitor(now, "s.json", estimator="model.joblib").gate.worse
    assert ("impact ratio", ("score",), "F") in [(one.kind, one.columns, one.group) for one in worse]


def test_a_baseline_without_calibration_says_so(scored, now, tmp_path):
    saved = json.loads(scored.to_json())
    for row in saved["outcomes"][0]["groups"]:
        del row["calibration"]
    Path(path := tmp_path / "signed.json").write_text(json.dumps(saved))
    result = auditor.monitor(now, path)
    assert result.gate.passed
    assert "the baseline lacks them: calibration" in str(result)


def test_a_small_table_passes_against_its_own_audit_and_a_tiny_one_cannot():
    for rows, passes in ((120, True), (30, False)):
        table = loans(0, rows)
        assert auditor.monitor(table, auditor.audit(table, "sex", **SCORED)).gate.passed is passes
