import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference

from auditor.stats import area_under_curve
from auditor.training import metrics
from auditor.training.metrics import change_interval, figure, has_collapsed, spread


@pytest.mark.parametrize("groups", [2, 3, 6])
def test_the_distances_equal_fairlearns(groups):
    random = np.random.default_rng(groups)
    group, y = random.integers(groups, size=900), random.integers(2, size=900)
    said = random.random(900) < 0.2 + 0.3 * y + 0.4 * random.random(groups)[group]
    counts = metrics.Tested(y, group, groups, np.arange(900)).counts(said)
    assert figure("accuracy", counts) == np.mean(said == y)
    assert figure("dp_gap", counts) == pytest.approx(
        demographic_parity_difference(y, said, sensitive_features=group)
    )
    assert figure("eo_gap", counts) == pytest.approx(
        equalized_odds_difference(y, said, sensitive_features=group, agg="mean")
    )


def test_a_group_that_lacks_a_label_leaves_equalized_odds_undefined():
    y = np.array([0, 1, 1, 1])
    counts = metrics.Tested(y, np.array([0, 0, 1, 1]), 2, np.arange(4)).counts(y)
    assert np.isnan(figure("eo_gap", counts))
    assert figure("dp_gap", counts) == 0.5
    assert spread([0.2, figure("eo_gap", counts)]).model_dump() == {
        "mean": None,
        "sd": None,
        "values": (0.2, None),
    }


def test_absent_groups_and_rows_without_a_group_are_in_no_distance():
    y, said = np.array([0, 1, 0, 1, 0]), np.array([0, 1, 0, 1, 1])
    counts = metrics.Tested(y, np.array([0, 0, 2, 2, 3]), 3, np.arange(5)).counts(said)
    assert [figure(name, counts) for name in ("accuracy", "dp_gap", "eo_gap")] == [0.8, 0, 0]
    assert np.isnan(figure("dp_gap", metrics.Tested(y, np.zeros(5), 3, np.arange(5)).counts(said)))


@pytest.mark.parametrize("copies", [1, 12])
def test_the_interval_of_a_change_matches_the_normal_approximation_for_the_people(copies):
    people = np.arange(2000).repeat(copies)
    y = people % 2
    seed = metrics.Tested(y, np.zeros(len(y)), 1, people), y ^ (people < 400), y ^ (people < 200)
    margin = 1.96 * np.sqrt(0.1 * 0.9 / 2000)
    for seeds in (1, 5):
        assert change_interval("accuracy", [seed] * seeds) == pytest.approx(
            (0.1 - margin, 0.1 + margin), abs=0.002
        )


@pytest.mark.parametrize("copies", [1, 5])
def test_the_interval_of_a_change_in_auc_matches_a_bootstrap_of_the_people(copies):
    random = np.random.default_rng(0)
    y = (random.random(800) < 0.15).astype(int)
    first = y + random.normal(size=800)
    second = (first + random.normal(size=800)).round()
    draws = [random.integers(800, size=800) for _ in range(400)]
    changes = [
        area_under_curve(y[at] == 1, second[at]) - area_under_curve(y[at] == 1, first[at]) for at in draws
    ]
    people = np.arange(800).repeat(copies)
    seed = metrics.Tested(y[people], np.zeros(len(people)), 1, people), first[people], second[people]
    assert metrics.auc_change_interval([seed]) == pytest.approx(
        np.quantile(changes, [0.025, 0.975]), abs=0.008
    )


def test_a_collapse_is_one_answer_or_logits_near_zero():
    y = np.arange(1000) % 2
    assert not has_collapsed(2.0 * y - 1, y)
    assert has_collapsed(0.001 * (2.0 * y - 1), y)
    assert has_collapsed(1.0 + y, y)
    rare = (np.arange(1000) < 10).astype(int)
    assert not has_collapsed(12.0 * rare - 6, rare)
