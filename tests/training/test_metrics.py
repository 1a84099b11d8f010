import numpy as np
import pytest
from fairlearn.metrics import demographic_parity_difference, equalized_odds_difference

from auditor.evidence.roles import Attribute, Target
from auditor.language.group import Membership
from auditor.learn.comparing import Cases, Predictions
from auditor.stats import area_under_curve
from auditor.training.metrics import change_interval, figure, spread
from auditor.training.network import has_collapsed


def predicted(y, scores, group=None, groups=1, people=None):
    target = Target.of(Attribute("g", tuple(Membership("g", at) for at in range(groups))))
    group = np.zeros(len(y), int) if group is None else group
    cases = Cases(y, np.ones(len(y)), np.arange(len(y)) if people is None else people, {target: group})
    return Predictions(cases, scores, (scores > 0).astype(float))


@pytest.mark.parametrize("groups", [2, 3, 6])
def test_the_distances_equal_fairlearns(groups):
    random = np.random.default_rng(groups)
    group, y = random.integers(groups, size=900), random.integers(2, size=900)
    said = random.random(900) < 0.2 + 0.3 * y + 0.4 * random.random(groups)[group]
    model = predicted(y, said, group, groups)
    assert figure("accuracy", model) == np.mean(said == y)
    assert figure("dp_gap", model) == pytest.approx(
        demographic_parity_difference(y, said, sensitive_features=group)
    )
    assert figure("eo_gap", model) == pytest.approx(
        equalized_odds_difference(y, said, sensitive_features=group, agg="mean")
    )


def test_a_group_that_lacks_a_label_leaves_equalized_odds_undefined():
    y = np.array([0, 1, 1, 1])
    model = predicted(y, y, np.array([0, 0, 1, 1]), 2)
    assert np.isnan(figure("eo_gap", model))
    assert figure("dp_gap", model) == 0.5
    assert spread([0.2, figure("eo_gap", model)]).model_dump() == {
        "mean": None,
        "sd": None,
        "values": (0.2, None),
    }


def test_absent_groups_and_rows_without_a_group_are_in_no_distance():
    y, said = np.array([0, 1, 0, 1, 0]), np.array([0, 1, 0, 1, 1])
    model = predicted(y, said, np.array([0, 0, 2, 2, 3]), 3)
    assert [figure(name, model) for name in ("accuracy", "dp_gap", "eo_gap")] == [0.8, 0, 0]
    assert np.isnan(figure("dp_gap", predicted(y, said, groups=3)))


@pytest.mark.parametrize("copies", [1, 12])
def test_the_interval_of_a_change_matches_the_normal_approximation_for_the_people(copies):
    people = np.arange(2000).repeat(copies)
    y = people % 2
    seed = [predicted(y, y ^ (people < wrong), people=people) for wrong in (400, 200)]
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
    seed = [predicted(y[people], scores[people], people=people) for scores in (first, second)]
    assert change_interval("auc", [seed]) == pytest.approx(np.quantile(changes, [0.025, 0.975]), abs=0.008)


@pytest.mark.parametrize("name", ["dp_gap", "eo_gap"])
def test_the_interval_of_a_change_in_a_distance_matches_a_bootstrap(name):
    random = np.random.default_rng(0)
    group, y, noise = random.integers(3, size=1500), random.integers(2, size=1500), random.normal(size=1500)
    models = (y + 0.6 * group + noise - 1, y + 0.3 * group + noise - 0.7)

    def both(rows):
        return [predicted(y[rows], scores[rows], group[rows], 3) for scores in models]

    draws = map(both, random.integers(1500, size=(300, 1500)))
    changes = [figure(name, second) - figure(name, first) for first, second in draws]
    expected = np.quantile(changes, [0.025, 0.975])
    assert change_interval(name, [both(np.arange(1500))]) == pytest.approx(expected, abs=0.008)


def test_a_collapse_is_one_answer_or_logits_near_zero():
    y = np.arange(1000) % 2
    assert not has_collapsed(2.0 * y - 1, y)
    assert has_collapsed(0.001 * (2.0 * y - 1), y)
    assert has_collapsed(1.0 + y, y)
    rare = (np.arange(1000) < 10).astype(int)
    assert not has_collapsed(12.0 * rare - 6, rare)
