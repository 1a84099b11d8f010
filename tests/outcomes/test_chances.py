"""Groups that are known only as chances, or truly for some rows."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.record.masking import masked
from auditor.report.build import build_view

CHANCES = {"probabilities": {"race": "p_"}, "leakage": False, "jobs": 1}


def planted(rows=4000, seed=0, rates=(0.7, 0.35), leak=0.0):
    """With ``leak``, the outcome follows the chances too, which misleads the regression."""
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.5, 1.5, rows).round(3)
    is_black = rng.random(rows) < chance
    return pd.DataFrame(
        {
            "p_black": chance,
            "p_white": (1 - chance).round(3),
            "score": rng.normal(size=rows).round(1),
            "office": rng.choice(["east", "west"], rows),
            "race": np.where(is_black, "Black", "White"),
            "approved": (rng.random(rows) < np.array(rates)[is_black * 1] + leak * chance) * 1,
            "salary": (rng.lognormal(10, 0.3, rows) * np.where(is_black, 0.8, 1)).round(),
        }
    )


def audit(frame, **options):
    return auditor.audit(frame, **{"label": "approved", **CHANCES, **options})


def row(result, group="black", way="groups"):
    return next(one for one in getattr(result.outcomes[0], way) if one.group.lower() == group)


def holds(figure, truth):
    return figure.interval[0] < truth < figure.interval[1]


def partly(frame, known):
    return frame.assign(race=frame.race.where(frame.index < known))


def headline(result):
    return build_view(masked(result)).headline


def test_the_regression_finds_the_gap_that_weighting_loses():
    frame = planted().drop(columns="race")
    result = audit(frame)
    chances, approved = frame[["p_black", "p_white"]].to_numpy(), frame.approved.to_numpy()
    fitted, weighted = np.linalg.lstsq(chances, approved)[0], approved @ chances / chances.sum(axis=0)
    assert row(result).impact_ratio.value == pytest.approx(fitted[0] / fitted[1])
    assert row(result, way="by_weights").impact_ratio.value == pytest.approx(weighted[0] / weighted[1])
    assert holds(row(result).impact_ratio, 0.5) and row(result).behind
    assert "estimates" in headline(result)
    assert "only find the address" in result.to_html()
    assert {c.reading.name for c in result.columns if c.role == "chances"} == {"p_black", "p_white"}


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.drop(columns="p_white"),
        lambda frame: frame.assign(p_black=frame.p_black * 100, p_white=frame.p_white * 100),
        lambda frame: frame.drop(columns="p_white").assign(p_black=frame.p_black.map("{:.1%}".format)),
        lambda frame: frame.assign(race=None),
    ],
)
def test_percents_a_single_column_and_an_empty_group_column_give_the_same(change):
    frame = planted().drop(columns="race")
    assert row(audit(change(frame))).impact_ratio.interval == pytest.approx(
        row(audit(frame)).impact_ratio.interval
    )


def test_a_streamed_file_gives_the_same(tmp_path):
    frame = partly(planted(), 1000)
    frame.to_csv(path := tmp_path / "loans.csv", index=False)
    whole, streamed = (audit(path, control="score", chunk_rows=rows) for rows in (None, 700))
    assert (streamed.outcomes, streamed.chances) == (whole.outcomes, whole.chances)


@pytest.mark.parametrize("label", ["approved", "salary"])
def test_chances_of_0_and_1_give_the_figures_of_a_column(label):
    frame = planted(1500).assign(weight=np.arange(1500) % 3 + 1)
    frame = frame.assign(race=frame.race.str.lower(), p_black=(frame.race == "Black") * 1).drop(
        columns="p_white"
    )
    frame = frame.assign(p_white=1 - frame.p_black)
    options = {"label": label, "control": "score", "by": "office", "weight": "weight"}
    counted = auditor.audit(frame.drop(columns=["p_black", "p_white"]), "race", leakage=False, **options)
    without_rules = {"groups": {"__all__": {"carried_by", "unexplained"}}}
    ours = audit(frame.drop(columns="race"), **options).outcomes[0]
    assert ours.model_dump(exclude=without_rules) == counted.outcomes[0].model_dump(exclude=without_rules)


def test_chances_next_to_0_and_1_give_next_to_those_figures():
    frame = planted(1500)
    near = frame.assign(p_black=np.where(frame.race == "Black", 1 - 1e-7, 1e-7)).drop(
        columns=["race", "p_white"]
    )
    estimated = row(audit(near, control="score"))
    counted = row(auditor.audit(frame, "race", label="approved", control="score", leakage=False))
    assert estimated.estimated_by == "regression"
    for name in ("selection_rate", "impact_ratio", "adjusted_ratio"):
        assert getattr(estimated, name).interval == pytest.approx(getattr(counted, name).interval, rel=1e-4)


def test_amounts_controls_segments_and_error_rates_are_estimated():
    frame = planted(8000).drop(columns="race")
    paid = audit(frame, label="salary", control="score", by="office")
    assert holds(row(paid).mean_ratio, 0.8) and holds(row(paid).adjusted_ratio, 0.8)
    assert row(paid, way="by_weights").adjusted_ratio.value > 0.9
    assert all(segment.groups[0].behind for segment in paid.outcomes[0].segments)
    hired = frame.approved & (np.random.default_rng(1).random(8000) < 0.8)
    assert holds(row(audit(frame.assign(hired=hired), prediction="hired")).true_positive_rate, 0.8)


def test_no_limit_passes_on_chances():
    frame = planted(rates=(0.6, 0.6))
    for table in (frame.drop(columns="race"), partly(frame, 2000)):
        result = audit(table, min_impact_ratio=0.5)
        assert not result.gate.passed and not result.gate.breaches
        assert [doubt.kind for doubt in result.gate.doubts] == ["chances"]
    assert not audit(frame.drop(columns="race"), fail_on_proxy=True).gate.passed
    assert audit(partly(frame, 3700), min_impact_ratio=0.5).gate.passed


def test_known_rows_correct_a_regression_that_is_misled():
    frame = planted(12_000, rates=(0.5, 0.2), leak=0.3)
    truth = frame.groupby("race").approved.mean()
    result = audit(partly(frame, 2000))
    assert row(result).estimated_by == "known rows"
    assert holds(row(result).impact_ratio, truth.Black / truth.White) and row(result).behind
    assert row(result, way="by_regression").impact_ratio.value > 0.9
    assert not result.outcomes[0].unlike_in
    bands = result.chances[0].calibration
    assert sum(band.rows for band in bands if band.group == "Black") == 2000
    assert all(abs(band.share - band.mean_chance) < 0.1 for band in bands)
    assert all(10 <= round(band.share * band.rows) <= band.rows - 10 for band in bands)


def test_known_rows_that_are_unlike_the_rest_are_named():
    frame = planted()
    result = audit(
        frame.assign(
            race=frame.race.where((frame.approved == 1) & (frame.index < 2000) | (frame.index < 300))
        )
    )
    assert "approved" in result.outcomes[0].unlike_in
    assert "plainly unlike the rest in approved" in headline(result)


def test_known_rows_that_were_all_approved_correct_nothing():
    frame = planted()
    result = audit(frame.assign(race=frame.race.where(frame.approved == 1)))
    assert row(result).estimated_by == "regression" and holds(row(result).impact_ratio, 0.5)


def test_the_search_runs_on_known_rows_and_beside_other_columns():
    frame = planted()
    frame = frame.assign(
        club=frame.race.map({"Black": "a", "White": "b"}), sex=np.where(frame.office == "east", "F", "M")
    )
    result = audit(partly(frame, 500), protected="sex", ignore="salary")
    assert {(f.protected, f.columns) for f in result.findings.confirmed} == {
        ("race", ("club",)),
        ("sex", ("office",)),
    }
    assert sum(group.rows for group in result.groups if group.protected == "race") == 500
    alone = audit(frame, protected="sex", ignore="race", leakage=True)
    assert {finding.protected for finding in alone.findings} == {"sex"}
    assert [(one.protected, one.groups[0].estimated_by) for one in alone.outcomes] == [
        ("sex", None),
        ("race", "regression"),
    ]
    assert "No proxies of race were sought" in alone.to_html()


def test_a_few_known_rows_hide_no_group():
    frame = planted()
    few = frame.index.isin(
        [*frame.index[frame.race == "Black"][:4], *frame.index[frame.race == "White"][:200]]
    )
    assert row(masked(audit(frame.assign(race=frame.race.where(few))))).behind


def test_rows_without_usable_chances_are_counted():
    frame = planted().drop(columns="race")
    frame.loc[:499, "p_black"], frame.loc[500:539, "p_white"], frame.loc[540:542, "p_black"] = None, 7, -1
    result = audit(frame)
    assert (result.chances[0].missing, result.chances[0].invalid, result.left_out) == (500, 43, {"race": 543})
    assert result.outcomes[0].without_group.rows == 543
    assert any("14% of the rows have no race" in doubt.text for doubt in result.doubts)
    assert row(result).impact_ratio.value == pytest.approx(row(audit(frame[543:])).impact_ratio.value)


def test_a_figure_is_withheld_where_chances_hardly_vary_or_it_is_impossible():
    frame = planted().drop(columns="race")
    flat = audit(frame.assign(p_black=frame.p_black * 0.98, p_white=frame.p_white * 0.98, p_other=0.02))
    assert (row(flat, "other").no_estimate, row(flat, "other").selection_rate) == (
        "chances hardly vary",
        None,
    )
    assert row(flat).behind
    steep = audit(frame.assign(approved=(frame.p_black < 0.4) * 1))
    assert (row(steep).no_estimate, row(steep).impact_ratio) == ("impossible", None)
    assert "no figure for race = black" in headline(steep)


def test_pools_join_columns_of_chances():
    frame = planted().drop(columns="race")
    split = frame.assign(p_black=frame.p_black / 2, p_mixed=frame.p_black / 2)
    pooled = row(audit(split, pool="race=black,mixed"), "black or mixed")
    assert pooled.impact_ratio.value == pytest.approx(row(audit(frame)).impact_ratio.value)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"probabilities": "race"}, "as in race=p_"),
        ({}, {"probabilities": "race=q_"}, "no column that starts with"),
        ({"p_default": 0.4}, {}, "do not add up"),
        ({"p_note": "none given"}, {}, "is not numbers"),
        ({"race": ["White", "Black", "Maori", "White"] * 1000}, {}, "'Maori' of 'race' is none of those"),
    ],
)
def test_columns_that_cannot_be_chances_are_refused(change, options, message):
    with pytest.raises(auditor.InputError, match=message):
        audit(planted().assign(**change), **options)


@pytest.mark.slow
@pytest.mark.parametrize("rates", [(0.7, 0.35), (0.6, 0.6)])
def test_intervals_hold_the_truth_and_no_gap_is_invented(rates):
    options = {"reference": "white", "ignore": ["race", "salary", "office"]}
    rows = [row(audit(planted(2000, seed, rates), **options)) for seed in range(200)]
    assert 0.91 <= np.mean([holds(one.impact_ratio, rates[1] / rates[0]) for one in rows]) <= 0.99
    assert rates[0] != rates[1] or np.mean([one.behind for one in rows]) <= 0.05


@pytest.mark.parametrize(
    ("label", "value", "figures"),
    [("party", "dem", (1.61, 1.23)), ("party", "rep", (0.81, 0.91)), ("licence", "yes", (0.88, 0.95))],
)
def test_the_voters(reference, label, value, figures):
    voters = reference / "outcomes" / "voters.csv.gz"
    result = audit(voters, label=label, positive=value, reference="white", ignore="race")
    ratios = [row(result, way=way).impact_ratio.value for way in ("groups", "by_weights")]
    assert ratios == pytest.approx(figures, abs=0.005)
