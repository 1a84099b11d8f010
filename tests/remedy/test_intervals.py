"""The intervals of an AUC and of a rule's effect, against computations that share no code with them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, rankdata
from sklearn.metrics import roc_auc_score

import auditor
from auditor.stats import area_under_curve, auc_interval


def delong_half_width(truth, scores):
    ranks = rankdata(scores)
    placements = [(ranks[side] - rankdata(scores[side])) / (~side).sum() for side in (truth, ~truth)]
    return 1.96 * np.sqrt(sum(own.var(ddof=1) / len(own) for own in placements))


def test_the_auc_is_the_weighted_share_of_pairs_in_order():
    random = np.random.default_rng(0)
    truth, weights = random.random(200) < 0.3, random.lognormal(size=200)
    scores = random.integers(5, size=200) + truth
    in_order = (np.sign(scores[truth, None] - scores[~truth]) + 1) / 2
    expected = np.average(in_order, weights=np.outer(weights[truth], weights[~truth]))
    assert area_under_curve(truth, scores, weights) == pytest.approx(expected)


@pytest.mark.parametrize(("share", "shift"), [(0.5, 0), (0.5, 1), (0.2, 0.5), (0.8, 0.5), (0.5, 2)])
def test_the_aucs_interval_is_as_wide_as_delongs(share, shift):
    random = np.random.default_rng(0)
    truth = random.random(3000) < share
    scores = random.normal(shift * truth)
    auc = roc_auc_score(truth, scores)
    low, high = auc_interval(auc, truth, np.ones(3000))
    half = delong_half_width(truth, scores)
    assert (auc - low, high - auc) == pytest.approx((half, half), rel=0.12)


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_the_aucs_interval_covers_the_truth_whichever_side_is_small(share):
    random, truth = np.random.default_rng(0), np.arange(1000) < 1000 * share
    aucs = [area_under_curve(truth, random.normal(1.5 * truth)) for _ in range(400)]
    intervals = [auc_interval(auc, truth, np.ones(1000)) for auc in aucs]
    assert np.mean([low < norm.cdf(1.5 / np.sqrt(2)) < high for low, high in intervals]) > 0.94


def test_the_aucs_interval_with_weights_is_as_wide_as_a_bootstraps():
    random = np.random.default_rng(0)
    truth, weights = random.random(1500) < 0.5, random.lognormal(sigma=0.8, size=1500)
    scores = random.normal(truth)
    resampled = [
        roc_auc_score(truth[rows], scores[rows], sample_weight=weights[rows])
        for rows in random.integers(1500, size=(200, 1500))
    ]
    low, high = auc_interval(roc_auc_score(truth, scores, sample_weight=weights), truth, weights)
    assert (high - low) / 2 == pytest.approx(1.96 * np.std(resampled), rel=0.15)


@pytest.mark.parametrize(("rows", "held_out"), [(1800, 1800), (6000, 2000)])
def test_an_audits_leakage_has_the_interval_of_its_held_out_rows(rows, held_out):
    random = np.random.default_rng(0)
    member = random.random(rows) < 0.5
    height = random.normal(member).round()
    leak = auditor.audit(pd.DataFrame({"s": member, "height": height}), "s").leakage[0]
    low, high = leak.interval
    half = delong_half_width(member[:held_out], height[:held_out])
    assert (leak.auc - low, high - leak.auc) == pytest.approx((half, half), rel=0.12)
    assert low < roc_auc_score(member, height) < high


def effect_of_nursing(cells):
    """``cells`` gives the rows and how many of them were paid, by sex and job."""
    people = [(sex, job, at < paid) for (sex, job), (rows, paid) in cells.items() for at in range(rows)]
    frame = pd.DataFrame(people, columns=["sex", "job", "paid"])
    findings = auditor.audit(frame, "sex", label="paid", leakage=False).findings
    return next(finding for finding in findings if finding.rule.body == "job = nurse").effects[0]


def greenland_robins(cells):
    """The Mantel-Haenszel risk difference, and half its 95% interval by Greenland and Robins's variance."""
    n, a = np.array([cells[sex, "nurse"] for sex in "FM"], float).T
    m, b = np.array([cells[sex, "miner"] for sex in "FM"], float).T
    weight = (n * m / (n + m)).sum()
    variance = ((a * (n - a) * m**3 + b * (m - b) * n**3) / (n * m * (n + m) ** 2)).sum() / weight**2
    return ((a * m - b * n) / (n + m)).sum() / weight, 1.96 * np.sqrt(variance)


@pytest.mark.parametrize(("scale", "drives"), [(1, False), (10, True)])
def test_an_effect_has_the_mantel_haenszel_interval(scale, drives):
    """The same difference of 7 points is within chance on 800 rows, and beyond it on 8,000."""
    cells = {
        ("F", "nurse"): (320 * scale, 120 * scale),
        ("F", "miner"): (80 * scale, 24 * scale),
        ("M", "nurse"): (50 * scale, 33 * scale),
        ("M", "miner"): (350 * scale, 210 * scale),
    }
    difference, half = greenland_robins(cells)
    effect = effect_of_nursing(cells)
    assert effect.difference == pytest.approx(difference)
    assert effect.interval == pytest.approx((difference - half, difference + half), abs=0.01 * half)
    assert effect.drives is drives
