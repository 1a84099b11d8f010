from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import auditor
from auditor.drop.cheapest import Prices, cheapest
from auditor.evidence.counts import Counts
from auditor.pipeline.find import confirmed
from auditor.pipeline.prepare import prepare
from auditor.runtime import Run
from auditor.settings import Settings


def finding_on(columns):
    rule = auditor.Rule.parse(" and ".join(f"{column} = 1" for column in columns) + " -> s = F")
    return auditor.Finding.of(rule, Counts(9, 1, 1, 9), verdict="proxy", p_value=0, found_by=())


@pytest.mark.parametrize("seed", range(40))
def test_the_drop_equals_brute_force(seed):
    rng, names = np.random.default_rng(seed), "abcdefg"
    needs = [set(rng.choice(list(names), rng.integers(1, 4), replace=False).tolist()) for _ in range(6)]
    costs = {name: float(rng.choice([0, 0.5, 1, 1, 1, 3])) for name in names} if seed % 2 else {}
    prices = Prices(frozenset(names[: seed % 3]), costs, {name: (name,) for name in names})
    free = sorted(set(names) - prices.keep)
    valid = [
        frozenset(own)
        for size in range(8)
        for own in combinations(free, size)
        if all(need & set(own) or need <= prices.keep for need in needs)
    ]
    price = {own: (sum(map(prices.cost, own)), len(own)) for own in valid}
    drops = cheapest([finding_on(need) for need in needs], prices, Run())
    assert drops.optimal
    assert set(drops.sets) == {own for own in valid if price[own] == min(price.values())}


def test_the_drop_is_checked_and_leakage_falls(staff):
    result = auditor.audit(staff, "sex", label="paid")
    assert (result.remedy.drop, result.remedy.remaining) == (("job", "shift"), 0)
    leak = result.leakage[0]
    assert leak.auc > 0.9
    assert leak.auc_after == pytest.approx(0.5, abs=0.08)
    assert [column.column for column in leak.columns[:2]] == ["job", "shift"]
    assert result.remedy.label_cost.auc_before > result.remedy.label_cost.auc_after + 0.1


@pytest.mark.parametrize("seed", range(6))
def test_a_search_after_the_drop_confirms_nothing(seed):
    """Which is why an audit spares that search."""
    rng = np.random.default_rng(seed)
    member = rng.random(1500) < 0.3
    shifts = rng.choice([0.3, 0.6, 1.2], 7)
    table = pd.DataFrame((rng.normal(size=(1500, 7)) + member[:, None] * shifts).round(1)).add_prefix("c")
    table = table.assign(code=np.where(member & (rng.random(1500) < 0.1), "x1", "y2"), s=member)
    remedy = auditor.audit(table, "s", leakage=False).remedy
    assert remedy.remaining == 0
    with prepare(table, Settings(protected=("s",)), Run()) as prepared:
        kept = [name for name in prepared.roles.candidates if name not in remedy.drop]
        assert kept
        assert confirmed(prepared)
        assert not confirmed(prepared, kept)


def test_keep_names_the_findings_that_remain(staff):
    result = auditor.audit(staff, "sex", label="paid", keep="JOB", leakage=False)
    assert result.remedy.drop == ("shift",)
    assert {result.findings[at].rule.body for at in result.remedy.unavoidable} == {
        "job = nurse",
        "job = miner",
    }
    assert (result.remedy.remaining, result.leakage) == (2, None)


@pytest.fixture
def parity():
    """The group is the parity of two columns, so no one column says anything."""
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (3000, 4)), columns=list("abcd"))
    return frame.assign(s=frame.a ^ frame.b)


def test_alternatives_and_costs(parity):
    remedy = auditor.audit(parity, "s", leakage=False).remedy
    assert sorted([remedy.drop, *remedy.alternatives]) == [("a",), ("b",)]
    remedy = auditor.audit(parity, "s", cost={"a": 2.5, "b": 2}, leakage=False).remedy
    assert (remedy.drop, remedy.cost, remedy.alternatives) == (("b",), 2, ())


def test_leakage_sees_what_no_rule_states(parity):
    result = auditor.audit(parity, "s", max_columns=1)
    assert not result.findings
    assert result.leakage[0].high


def test_random_codes_do_not_leak_and_zip_codes_do():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"zip": rng.integers(0, 1500, 30_000), "name": rng.integers(0, 5000, 30_000).astype(str)}
    )
    frame["name"] = "n" + frame["name"]
    frame["s"] = rng.random(30_000) < np.where(rng.random(1500) < 0.15, 0.92, 0.04)[frame.zip]
    leak = auditor.audit(frame, "s").leakage[0]
    assert leak.auc > 0.85
    assert leak.auc_after == pytest.approx(0.5, abs=0.03)


def test_the_transformer_in_a_routed_pipeline(staff):
    features = staff.drop(columns=["sex", "paid"])
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(
            auditor.ProxyDropper(), OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        )
        model.set_output(transform="pandas").steps.append(("fit", LogisticRegression()))
        model.fit(features, staff.paid, sensitive_features=staff.sex)
        scores = cross_val_score(
            clone(model), features, staff.paid, cv=2, params={"sensitive_features": staff.sex}
        )
    assert model[0].drop_ == ["job", "shift"]
    assert list(model[0].get_feature_names_out()) == ["age", "town"]
    pd.testing.assert_frame_equal(model[0].transform(features), features[["age", "town"]])
    assert np.isfinite(scores).all()


def test_the_transformer_on_named_columns_and_on_arrays(staff, parity):
    frame = staff.drop(columns="paid").assign(empty=None)[["empty", "job", "shift", "age", "sex"]]
    assert list(auditor.ProxyDropper("sex", keep=["shift"]).fit_transform(frame)) == ["empty", "shift", "age"]
    array = parity[list("abcd")].to_numpy()
    kept = auditor.ProxyDropper(cost={"x0": 2}).fit_transform(array, sensitive_features=parity.s.to_numpy())
    assert np.array_equal(kept, array[:, [0, 2, 3]])
    with pytest.raises(auditor.InputError, match="sensitive_features"):
        auditor.ProxyDropper().fit(array)
