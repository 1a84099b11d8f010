import numpy as np
import pytest

from auditor.learn.weights import balanced, reweighing
from auditor.training.trainer import threshold

CLUB = "club = rugby -> sex = Male"


@pytest.fixture(scope="module")
def seldom(make_people):
    """About 8% are hired, and hardly anyone is more likely hired than not."""
    people = make_people(6000)
    chance = 1 / (1 + np.exp(3 - 0.8 * people.skill - 0.7 * (people.club == "rugby")))
    return people.assign(hired=np.where(np.random.default_rng(1).random(len(people)) < chance, "yes", "no"))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"environments": "shift"},
        {"positive": "no"},
        {"environments": "partition", "split_by": "site"},
        {"environments": "partition", "split_by": "site", "model": "mlp"},
    ],
)
def test_a_rare_label_is_learnt_and_answered_as_often_as_it_is_true(train, seldom, options):
    result = train(seldom, proxy=CLUB, seeds=1, **options)
    training = result.training
    assert not training.collapsed
    assert training.result("erm-natural", "natural").auc.mean > 0.68
    assert any("judge by AUC" in caveat for caveat in training.caveats)
    said = result.models["erm-natural"].predict(seldom) == "yes"
    assert said.mean() == pytest.approx((seldom.hired == "yes").mean(), abs=0.015)


def test_a_rare_label_that_is_noise_still_counts_as_collapsed(train, seldom):
    noise = seldom.assign(hired=np.random.default_rng(2).permutation(seldom.hired))
    training = train(noise, proxy=CLUB, seeds=1, environments="partition").training
    assert len(training.collapsed) == 6
    assert training.leaning.leans is None


def test_a_loss_of_auc_counts_as_leaning(train, seldom):
    unrelated = seldom.assign(sex=np.random.default_rng(3).permutation(seldom.sex))
    leaning = train(
        unrelated, proxy=CLUB, seeds=1, proxy_column="skill", environments="partition"
    ).training.leaning
    assert leaning.auc_interval[0] < leaning.auc_change < leaning.auc_interval[1] < 0
    assert leaning.leans


def test_balancing_keeps_z_and_the_label_independent():
    random = np.random.default_rng(0)
    z = random.random(1000) < 0.3
    y = (random.random(1000) < np.where(z, 0.2, 0.05)).astype(int)
    weights = balanced(y, reweighing(z, y))
    assert [np.average(y[side], weights=weights[side]) for side in (z, ~z)] == pytest.approx([0.5, 0.5])


def test_the_cut_off_lies_between_scores_and_leaves_both_answers():
    assert threshold(np.arange(100.0), 0.1) == 89.5
    assert threshold(np.repeat([0.0, 1.0], 50), 0.1) == 0.5
    assert 0 - threshold(np.zeros(10), 0.1) == pytest.approx(np.log(0.1 / 0.9))
